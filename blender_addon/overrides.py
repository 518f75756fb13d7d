"""Keeping a character's settings on a library override of it."""

import bpy
from bpy.app.handlers import persistent
from bpy.props import CollectionProperty

OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}


def overridable(group: type) -> type:
    """For a property group's class."""
    for declared in group.__annotations__.values():
        is_list = declared.function is CollectionProperty
        declared.keywords["override"] = OVERRIDABLE | {"USE_INSERTION"} if is_list else OVERRIDABLE
    return group


@persistent
def before_saving(*_: object) -> None:
    """Where the linked original has no settings, Blender 5 overrides ours as a whole, and cannot read that back."""
    for armature in bpy.data.objects:
        if armature.type == "ARMATURE" and armature.is_editable and (override := armature.override_library):
            override.reference.motionctrl.steps.values()  # reading them makes them
            for whole in [change for change in override.properties if change.rna_path == "motionctrl"]:
                override.properties.remove(whole)
            override.operations_update()
