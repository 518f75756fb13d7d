"""What the panels share."""

import textwrap

import bpy

PIXELS_PER_CHARACTER = 6.6
PANEL_MARGIN = 70  # pixels


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str = "NONE") -> None:
    """Labels do not wrap by themselves."""
    scale = context.preferences.system.ui_scale or 1
    width = context.region.width / scale if context.region else 300
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(16, int((width - PANEL_MARGIN) / PIXELS_PER_CHARACTER))):
        column.label(text=line, icon=icon, translate=False)
        icon = "NONE" if icon == "NONE" else "BLANK1"


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "MotionCtrl"


class Section(Sidebar):
    bl_parent_id = "MOTIONCTRL_PT_main"
    bl_options = {"DEFAULT_CLOSED"}
