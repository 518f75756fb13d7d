"""The sections for keys, parts, paths, scenes and edits."""

import bpy

from ..rigging.rig import active_armature
from ..tasks import state
from .common import Section, paragraph


class MOTIONCTRL_PT_keys(Section, bpy.types.Panel):
    bl_label = "Keys and Playback"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.motionctrl
        layout.row().prop(settings, "key_style", expand=True)
        layout.prop(settings, "limbs")
        layout.prop(settings, "show_contacts")
        layout.prop(settings, "play_result")


class MOTIONCTRL_PT_options(Section, bpy.types.Panel):
    bl_label = "Parts, Path and Game Clips"

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        settings = context.scene.motionctrl
        if (
            settings.part_prompts
            or settings.path
            or settings.ends != "OPEN"
            or settings.frame_count
            or settings.use_speed
        ):
            self.layout.label(
                text="", icon="RADIOBUT_ON"
            )  # these shape every Generate, even while folded away

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.motionctrl
        for index, item in enumerate(settings.part_prompts):
            row = layout.row(align=True)
            row.prop(item, "part", text="")
            row.prop(item, "prompt", text="", placeholder="waves")
            row.operator("motionctrl.remove_part_prompt", text="", icon="X").index = index
        layout.operator("motionctrl.add_part_prompt", icon="ADD")
        layout.prop(settings, "path")
        layout.row().prop(settings, "ends", expand=True)
        if settings.ends == "IDLE":
            layout.operator("motionctrl.save_idle", icon="ARMATURE_DATA")
        layout.prop(settings, "frame_count")
        layout.prop(settings, "use_speed")
        if settings.use_speed:
            column = layout.column(align=True)
            column.prop(settings, "speed")
            column.prop(settings, "direction")
        layout.prop(settings, "left_handed")


class MOTIONCTRL_UL_steps(bpy.types.UIList):
    def draw_item(
        self,
        _context: bpy.types.Context,
        layout: bpy.types.UILayout,
        _data: object,
        item: bpy.types.PropertyGroup,
        _icon: int,
        _active: object,
        _property: str,
    ) -> None:
        layout.prop(item, "prompt", text="", emboss=False)
        layout.prop(item, "locked", text="", emboss=False, icon="LOCKED" if item.locked else "UNLOCKED")


class MOTIONCTRL_PT_scene(Section, bpy.types.Panel):
    bl_label = "Scene Steps"

    def draw(self, context: bpy.types.Context) -> None:
        layout, armature = self.layout, active_armature(context)
        if armature is None:
            layout.label(text="Select a character.")
            return
        settings = armature.motionctrl
        layout.operator("motionctrl.split_prompt", icon="LINENUMBERS_ON")
        row = layout.row()
        row.template_list("MOTIONCTRL_UL_steps", "", settings, "steps", settings, "step_index", rows=4)
        column = row.column(align=True)
        for change, icon in (("add", "ADD"), ("remove", "REMOVE"), ("up", "TRIA_UP"), ("down", "TRIA_DOWN")):
            column.operator("motionctrl.change_steps", text="", icon=icon).change = change
        if 0 <= settings.step_index < len(settings.steps):
            item, row = settings.steps[settings.step_index], layout.row(align=True)
            row.prop(item, "seconds", text="Seconds" if item.seconds else "Auto")
            row.prop(item, "seed")
        row = layout.row(align=True)
        row.operator("motionctrl.generate_scene")
        row.operator("motionctrl.redo_step")


class MOTIONCTRL_PT_edit(Section, bpy.types.Panel):
    bl_label = "Edit a Range"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.motionctrl
        row = layout.row(align=True)
        row.prop(settings, "frame_start")
        row.prop(settings, "frame_end")
        layout.prop(settings, "edit_prompt", text="", placeholder="What happens there (optional)")
        # The body as seen from the front.
        body = layout.box().column(align=True)
        for parts, height in (
            (("right_arm", "torso", "left_arm"), 1.6),
            (("", "right_leg", "left_leg", ""), 2.0),
        ):
            row = body.row(align=True)
            row.scale_y = height
            for part in parts:
                row.prop_enum(settings, "parts", part) if part else row.separator(factor=4)
        layout.operator("motionctrl.parts_from_bones", icon="BONE_DATA")
        row = layout.row(align=True)
        row.operator("motionctrl.redo")
        row.operator("motionctrl.fill_between_keys")
        row = layout.row(align=True)
        row.prop(settings, "pin_target", text="")
        row.prop(settings, "pin_object", text="")
        row.operator("motionctrl.pin", text="", icon="PINNED")


class MOTIONCTRL_PT_clips(Section, bpy.types.Panel):
    bl_label = "Join and Describe"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.motionctrl
        layout.prop(settings, "join_action")
        row = layout.row(align=True)
        row.prop(settings, "join_method", text="")
        row.operator("motionctrl.join")
        layout.operator("motionctrl.describe", icon="TEXT")
        for line in state.description:
            paragraph(layout, context, line)


CLASSES = (
    MOTIONCTRL_PT_keys,
    MOTIONCTRL_PT_options,
    MOTIONCTRL_UL_steps,
    MOTIONCTRL_PT_scene,
    MOTIONCTRL_PT_edit,
    MOTIONCTRL_PT_clips,
)
