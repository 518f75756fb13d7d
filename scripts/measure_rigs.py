"""Measure foot slide, sparse keys and the FBX round trip on the sample rigs, and on any glTF or VRM files given."""

import argparse
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
from sandbox import install_addon, leave, running_backend

from motionctrl.core.skeleton import JOINT

WALKS = ("walks forward", "walks in a circle", "walks slowly", "walks backwards")
OTHERS = ("sits down", "waves with the left hand", "dances", "walks in, turns around, then bows")
SECONDS, FPS = 6, 24
TOUCHING = 0.025  # m over its standing height, on a body of SMPL's size
FEET = ("left_ankle", "left_foot", "right_ankle", "right_foot")


def heads(bones: list[str], places: np.ndarray | None = None) -> np.ndarray:
    """Or where the bones carry the points that lie at `places` at rest."""
    import bpy
    from mathutils import Vector

    armature = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    first, found = round(armature.animation_data.action.frame_range[0]), []
    posed = [armature.pose.bones[bone] for bone in bones]
    rests = [each.bone.head_local for each in posed] if places is None else map(Vector, places)
    offsets = [each.bone.matrix_local.inverted() @ rest for each, rest in zip(posed, rests, strict=True)]
    for frame in range(first, first + SECONDS * FPS):
        bpy.context.scene.frame_set(frame)
        found.append(
            [
                armature.matrix_world @ each.matrix @ offset
                for each, offset in zip(posed, offsets, strict=True)
            ]
        )
    bpy.context.scene.frame_set(1)
    return np.array(found)


def slide(feet: np.ndarray) -> float:
    """In cm/s: the speed over the floor of the stillest touching point. Heights are over standing."""
    touching, speeds = feet[..., 1] < TOUCHING, np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1)
    stillest = np.where(touching[1:] & touching[:-1], speeds, np.inf).min(1)
    return 100 * FPS * stillest[np.isfinite(stillest)].mean()


def measure(addon: ModuleType, folder: Path) -> str:
    import bpy

    rig, settings = addon.rigging.rig.Rig(bpy.context.object), bpy.context.scene.motionctrl
    # A rig that has no toes is measured where they would be.
    carriers = {joint: rig.shown[joint.replace("foot", "ankle")] for joint in FEET} | rig.shown
    bones, feet = list(carriers.values()), slice(len(FEET))
    places = np.array(
        [rig.bones.heads[rig.shown[j]] if j in rig.shown else rig.figure.heads[JOINT[j]] for j in carriers]
    )
    standing = rig.figure.from_armature(places[feet]) * [0, 1, 0]
    slides, errors, rates = [], [], []
    for seed, prompt in enumerate((*WALKS, *OTHERS)):
        played: list[np.ndarray] = []
        for style in ("DENSE", "SPARSE"):
            settings.key_style = style
            if played:
                bpy.ops.motionctrl.redo_take(seed=seed)
            else:
                bpy.ops.motionctrl.generate(prompt=prompt, seconds=SECONDS, seed=seed)
            played.append(heads(bones, places))
        slides.append([slide(rig.from_world(points[:, feet]) - standing) for points in played])
        errors.append(np.linalg.norm(played[0] - played[1], axis=-1).max())
        rates += [max(len(curve.keyframe_points) for curve in rig.take.bag.fcurves) / SECONDS] * (
            prompt in WALKS
        )
    deforming = sorted(rig.bones.deforming)
    expected = heads(deforming)
    bpy.ops.motionctrl.export_fbx(filepath=str(folder / "rig.fbx"), overwrite=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(folder / "rig.fbx"))
    dense, sparse = np.mean(slides, axis=0)
    return (
        f"slide {sparse:.2f} cm/s (dense {dense:.2f}); sparse keys within {1000 * max(errors):.1f} mm, "
        f"{np.mean(rates):.1f} a second in walks (most {max(rates):.1f}); "
        f"FBX within {1000 * np.linalg.norm(heads(deforming) - expected, axis=-1).max():.2f} mm"
    )


def import_character(path: Path, folder: Path) -> None:
    import bpy

    bpy.ops.import_scene.gltf(filepath=str(shutil.copyfile(path, folder / "character.glb")))
    bpy.context.view_layer.objects.active = next(item for item in bpy.data.objects if item.type == "ARMATURE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("characters", nargs="*", type=Path)
    files = parser.parse_args().characters
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["MOTIONCTRL_CONNECTION"] = str(folder / "connection.json")
        addon = install_addon(folder)
        import bpy
        from sample_rigs import BUILDERS

        given = {path.name: partial(import_character, path, folder) for path in files}
        with running_backend(folder / "connection.json"):
            for name, add in ({"mannequin": bpy.ops.motionctrl.add_character} | given | BUILDERS).items():
                bpy.ops.wm.read_homefile(use_empty=True)
                add()
                print(f"{name:20}{measure(addon, folder)}", flush=True)


if __name__ == "__main__":
    main()
    leave()
