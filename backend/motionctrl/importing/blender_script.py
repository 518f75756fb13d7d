"""Run by Blender: `-- SOURCE FOLDER` writes an .npz for each take of an FBX or glTF file. Imports nothing of ours."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np

MAX_FRAMES = 500_000


def dump(source: Path, folder: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    (bpy.ops.import_scene.fbx if source.suffix.lower() == ".fbx" else bpy.ops.import_scene.gltf)(
        filepath=str(source)
    )
    bpy.data.batch_remove([item for item in scene.objects if item.type == "MESH" and not item.children])
    for armature in [item for item in scene.objects if item.type == "ARMATURE"]:
        bones, animation = armature.pose.bones, armature.animation_data_create()
        rest, animation.use_nla = [armature.matrix_world @ bone.bone.matrix_local for bone in bones], False
        for action in bpy.data.actions:
            slots = [slot for slot in action.slots if slot.name_display == armature.name] or action.slots[:1]
            bags = [strip.channelbag(slots[0]) for layer in action.layers for strip in layer.strips if slots]
            paths = {
                curve.data_path.rpartition(".")[0] for bag in filter(None, bags) for curve in bag.fcurves
            }
            if not paths & {bone.path_from_id() for bone in bones}:
                continue
            for bone in bones:
                bone.matrix_basis.identity()
            animation.action, animation.action_slot = action, slots[0]
            (first, last), poses = map(round, action.frame_range), [np.array(rest)]
            for frame in range(first, min(last + 1, first + MAX_FRAMES)):
                scene.frame_set(frame)
                poses.append(np.array([armature.matrix_world @ bone.matrix for bone in bones], np.float32))
            np.savez(
                folder / f"{len(list(folder.iterdir())):04}.npz",
                names=[bone.name for bone in bones],
                parents=[bones.find(bone.parent.name) if bone.parent else -1 for bone in bones],
                matrices=poses,
                lengths=[bone.bone.length * armature.matrix_world.median_scale for bone in bones],
                fps=scene.render.fps / scene.render.fps_base,
                title=action.name,
            )


if __name__ == "__main__":
    status = 0
    try:
        dump(*map(Path, sys.argv[sys.argv.index("--") + 1 :]))
    except RuntimeError as error:
        status = 1
        print(str(error).strip().splitlines()[0], flush=True)
    os._exit(status)  # the bpy wheel can hang as it shuts down
