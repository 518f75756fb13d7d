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

    def draw(self, context: bpy.types.Context) -> None:
        from .panels.backend import draw_backend_settings, draw_backend_status  # which read these preferences

        draw_backend_status(self.layout, context)
        draw_backend_settings(self.layout)


def preferences() -> Preferences:
    return bpy.context.preferences.addons[__package__].preferences
