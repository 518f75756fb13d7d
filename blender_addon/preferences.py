"""What is set once for a computer, not for a scene."""

import bpy
from bpy.props import BoolProperty, StringProperty


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    use_gpu: BoolProperty(
        name="Use the NVIDIA GPU", description="Install the larger PyTorch that can use it", default=True
    )
    access_file: StringProperty(
        name="Studio Backend",
        description="The access.json of a backend on another machine. Leave it empty to work on this one",
        subtype="FILE_PATH",
    )
    library: StringProperty(
        name="Library",
        description="The folder for your corpora and taught models. If empty, .motionctrl in your home folder",
        subtype="DIR_PATH",
    )
    model: StringProperty(description="A taught model's name. If empty, the shipped model is used")

    def draw(self, context: bpy.types.Context) -> None:
        from .panels.backend import draw_backend_settings, draw_backend_status  # which read these preferences

        draw_backend_status(self.layout, context)
        draw_backend_settings(self.layout)


def preferences() -> Preferences:
    return bpy.context.preferences.addons[__package__].preferences
