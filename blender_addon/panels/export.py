"""The section for export."""

import bpy

from .common import Section


def draw_export_options(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    settings = context.scene.motionctrl
    layout.row().prop(settings, "engine", expand=True)
    layout.prop(settings, "travel")
    layout.prop(settings, "actions")


class MOTIONCTRL_PT_export(Section, bpy.types.Panel):
    bl_label = "Export"
    bl_options: set[str] = set()

    def draw(self, context: bpy.types.Context) -> None:
        draw_export_options(self.layout, context)
        row = self.layout.row(align=True)
        row.operator("motionctrl.export_fbx", text="FBX", icon="EXPORT")
        row.operator("motionctrl.export_gltf", text="glTF")
        row.operator("motionctrl.export_bvh", text="BVH")


class MOTIONCTRL_PT_batch(Section, bpy.types.Panel):
    bl_label = "From a List of Prompts"
    bl_parent_id = "MOTIONCTRL_PT_export"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.motionctrl, "prompts_file")
        self.layout.prop(context.scene.motionctrl, "batch_folder")
        self.layout.operator("motionctrl.export_prompts", icon="EXPORT")


CLASSES = (MOTIONCTRL_PT_export, MOTIONCTRL_PT_batch)
