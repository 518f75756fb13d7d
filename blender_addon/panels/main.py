"""The prompt, and the takes that come of it."""

import bpy

from ..layers import has_layer, take_of
from ..recipes import PROMPT, SEED, has_recipe
from ..rigging.rig import active_armature
from ..service.supervisor import supervisor
from ..settings import candidates_of
from ..tasks import state
from .backend import draw_backend_status
from .common import Section, Sidebar, paragraph


class MOTIONCTRL_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "MotionCtrl"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, armature = self.layout, context.scene.motionctrl, active_armature(context)
        draw_backend_status(layout, context)
        row = layout.row(align=True)
        if armature:
            row.label(text=armature.name, icon="OUTLINER_OB_ARMATURE", translate=False)
            row.operator("motionctrl.add_character", text="", icon="ADD")
        else:
            paragraph(layout, context, "Select your character's armature, or add a mannequin.")
            layout.operator("motionctrl.add_character", icon="OUTLINER_OB_ARMATURE")

        row = layout.row(align=True)
        row.prop(settings, "prompt", text="", placeholder="walks forward and looks around")
        row.operator("motionctrl.browse_actions", text="", icon="VIEWZOOM")
        column = layout.column(align=True)
        column.prop(settings, "seconds", text="Seconds" if settings.seconds else "Seconds (Auto)")
        row = column.row(align=True)
        row.prop(settings, "seed")
        row.prop(settings, "take_count")
        layout.row().prop(settings, "start_from", expand=True)

        row = layout.row(align=True)
        row.scale_y = 1.5
        if running := state.running:
            row.progress(
                factor=running.progress,
                text="Starting" if supervisor.is_starting else f"{running.progress:.0%}",
            )
            row.operator("motionctrl.cancel", icon="CANCEL")
        else:
            row.operator("motionctrl.generate", icon="PLAY")
        if state.message:
            box = layout.box()
            paragraph(box, context, state.message, "ERROR" if state.failed else "INFO")
            for note in state.notes:
                paragraph(box, context, note, "QUESTION")


class MOTIONCTRL_PT_take(Section, bpy.types.Panel):
    bl_label = "Take"
    bl_options: set[str] = set()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        armature = active_armature(context)
        return bool(armature and armature.animation_data)

    def draw(self, context: bpy.types.Context) -> None:
        layout, armature = self.layout, active_armature(context)
        assert armature
        take, listed = take_of(armature), candidates_of(armature)
        if take and has_layer(armature):
            layout.label(text=take.action.name, icon="ACTION", translate=False)
        else:
            layout.template_ID(armature.animation_data, "action")
        if take and PROMPT in take.action:
            paragraph(layout, context, f'"{take.action[PROMPT][:120]}", seed {take.action.get(SEED)}')
        if len(listed) > 1:
            place = listed.index(take.action) + 1 if take and take.action in listed else "-"
            row = layout.row(align=True)
            row.operator("motionctrl.flip_take", text="", icon="TRIA_LEFT").step = -1
            row.operator("motionctrl.flip_take", text="", icon="TRIA_RIGHT").step = 1
            row.label(text=f" {place} of {len(listed)}")
            row.operator("motionctrl.keep_take", icon="CHECKMARK")
        column = layout.column(align=True)
        column.enabled = take is not None
        row = column.row(align=True)
        redo = row.row(align=True)
        redo.enabled = bool(take and has_recipe(take.action))
        redo.operator("motionctrl.redo_take", icon="FILE_REFRESH")
        row.operator("motionctrl.send_to_nla", icon="NLA_PUSHDOWN")
        row = column.row(align=True)
        row.operator("motionctrl.mirror_take", icon="MOD_MIRROR")
        row.operator("motionctrl.make_in_place", icon="ANCHOR_CENTER")
        if has_layer(armature):
            column.operator("motionctrl.remove_corrections", icon="NLA", depress=True)
        else:
            column.operator("motionctrl.add_corrections", icon="NLA")


CLASSES = (MOTIONCTRL_PT_main, MOTIONCTRL_PT_take)
