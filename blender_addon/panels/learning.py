"""The sections for footage, and for teaching the model."""

import bpy

from .. import library
from ..preferences import preferences
from ..service import environment
from ..service.installing import has_capture
from .backend import draw_download
from .common import Section, paragraph

NEEDS_BACKEND = "This runs on your own computer, so it needs the backend installed here."


class MOTIONCTRL_PT_capture(Section, bpy.types.Panel):
    bl_label = "From Video or Photo"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.motionctrl
        if has_capture():
            row = layout.row(align=True)
            row.prop(settings, "person")
            row.prop(settings, "span")
            layout.operator("motionctrl.capture", text="Capture...", icon="FILE_MOVIE")
        elif environment.installed():
            draw_download(layout, "motionctrl.install_capture", "Install Capture")
        else:
            paragraph(layout, context, NEEDS_BACKEND)
            draw_download(layout, "motionctrl.install_backend", "Install Backend")


class MOTIONCTRL_PT_teaching(Section, bpy.types.Panel):
    bl_label = "Your Own Motion"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.motionctrl
        layout.prop(settings, "corpus")
        layout.prop(settings, "caption", placeholder="the action's name")
        row = layout.row(align=True)
        row.operator("motionctrl.add_to_corpus", text="Add Action", icon="ADD")
        row.operator("motionctrl.add_to_corpus", text="Add All").all_actions = True
        row = layout.row(align=True)
        row.operator("motionctrl.report_corpus", icon="TEXT")
        row.operator("motionctrl.teach", icon="SHADERFX")
        if preferences().access_file:
            paragraph(layout, context, "The studio's backend chooses its own model.")
            return
        column = layout.column(align=True)
        for name in ("", *library.model_names()):
            icon = "RADIOBUT_ON" if name == preferences().model else "RADIOBUT_OFF"
            column.operator("motionctrl.choose_model", text=name or "Shipped Model", icon=icon).model = name


CLASSES = (MOTIONCTRL_PT_capture, MOTIONCTRL_PT_teaching)
