"""Operators for correcting, saving and loading a bone map."""

import bpy
from bpy.props import StringProperty

from .. import tasks
from ..core.humanoid.maps import read_map, write_map
from ..core.names import clean_name
from ..core.skeleton import NAMES
from ..rigging.mapping import map_of, maps_folder, rest_bones
from ..rigging.rig import active_armature, checked
from .base import FileChoosing, FileOpening, Undoable, active_rig, chosen_path


def _fill_fields(armature: bpy.types.Object, bones: dict[str, str]) -> None:
    armature.motionctrl.bones.clear()
    for joint in NAMES:
        item = armature.motionctrl.bones.add()
        item.name, item.bone = joint, bones.get(joint, "")


class CorrectMap(Undoable):
    """Choose this character's bones yourself, starting from those that were found"""

    bl_idname = "motionctrl.correct_map"
    bl_label = "Correct"

    def run(self, context: bpy.types.Context) -> None:
        armature = checked(active_armature(context))
        _fill_fields(armature, map_of(armature, rest_bones(armature))[0].bones)


class ResetMap(Undoable):
    """Drop your choice of bones, and find them automatically"""

    bl_idname = "motionctrl.reset_map"
    bl_label = "Automatic"

    def run(self, context: bpy.types.Context) -> None:
        checked(active_armature(context)).motionctrl.bones.clear()


class SaveMap(FileChoosing):
    """Save this map. One in the add-on's own folder is used for every rig that has its bones"""

    bl_idname = "motionctrl.save_map"
    bl_label = "Save Map"
    suffix = ".json"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggestion(self, context: bpy.types.Context) -> str:
        armature = active_armature(context)
        return str(maps_folder() / clean_name(armature.name if armature else "map"))

    def run(self, context: bpy.types.Context) -> None:
        path = self.path()
        write_map(path.stem, active_rig(context).map.bones, path, self.overwrite or self.confirmed)
        tasks.tell(f"Saved {path}")


class LoadMap(FileOpening):
    """Use a saved map for this character"""

    bl_idname = "motionctrl.load_map"
    bl_label = "Load Map"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        armature = checked(active_armature(context))
        _fill_fields(armature, read_map(chosen_path(self.filepath, "a map"))["bones"])


CLASSES = (CorrectMap, ResetMap, SaveMap, LoadMap)
