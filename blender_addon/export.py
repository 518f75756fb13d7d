"""Exporting the character and its action as FBX, leaving the scene as it was."""

import math
from pathlib import Path

import bpy

from .core.errors import MotionCtrlError
from .core.files import replacing
from .rig import Rig


def export_fbx(context: bpy.types.Context, rig: Rig, path: Path, overwrite: bool) -> None:
    if rig.action is None:
        raise MotionCtrlError(f"'{rig.object.name}' has no action to export; generate one first.")
    source, (first, last) = context.scene, rig.action.frame_range
    meshes = [item for item in source.objects if item.type == "MESH" and item.find_armature() == rig.object]
    pose = [bone.matrix_basis.copy() for bone in rig.object.pose.bones]
    # The exporter bakes a scene's range and names the take after it, so the character gets a scene of its own.
    stage = bpy.data.scenes.new(rig.action.name)
    try:
        stage.render.fps, stage.render.fps_base = source.render.fps, source.render.fps_base
        stage.unit_settings.system, stage.unit_settings.scale_length = (
            source.unit_settings.system,
            source.unit_settings.scale_length,
        )
        stage.frame_start, stage.frame_end = math.floor(first), math.ceil(last)
        if stage.frame_start > first:
            raise MotionCtrlError(
                f"'{rig.action.name}' starts on frame {first:g}; move its keys to frame 0 or later."
            )
        stage.frame_current = stage.frame_start
        for item in (rig.object, *meshes):
            stage.collection.objects.link(item)
        with (
            replacing(path, overwrite) as scratch,
            context.temp_override(scene=stage, view_layer=stage.view_layers[0]),
        ):
            bpy.ops.export_scene.fbx(
                filepath=str(scratch),
                object_types={"ARMATURE", "MESH"},
                apply_scale_options="FBX_SCALE_ALL",
                add_leaf_bones=False,
                bake_anim_use_all_actions=False,
                bake_anim_use_nla_strips=False,
                bake_anim_simplify_factor=0,
            )
    finally:
        bpy.data.scenes.remove(stage)
        source.frame_set(source.frame_current, subframe=source.frame_subframe)
        for bone, matrix in zip(rig.object.pose.bones, pose, strict=True):
            if bone.matrix_basis != matrix:
                bone.matrix_basis = matrix  # a pose that was not keyed yet
