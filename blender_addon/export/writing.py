"""Which takes go into which files, and each format's settings."""

import re
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ..actions import Take, take_for
from ..core import rotations as rot
from ..core.clip import Y_UP_TO_Z_UP
from ..core.errors import MotionCtrlError
from ..core.files import check_writable, replacing
from ..core.names import distinct_names
from ..layers import is_correction, take_of
from ..rigging.kinematics import transform
from ..rigging.rig import Rig, scene_fps, scene_unit
from .baking import bake, skeleton_of
from .double import Double, double_of

FBX_PRESETS = {
    "UNITY": {"axis_forward": "-Z", "axis_up": "Y", "apply_scale_options": "FBX_SCALE_ALL"},
    "GODOT": {"axis_forward": "-Z", "axis_up": "Y", "apply_scale_options": "FBX_SCALE_UNITS"},
    "UNREAL": {"axis_forward": "Y", "axis_up": "Z", "apply_scale_options": "FBX_SCALE_NONE"},
}
CENTIMETRES = 100
UNREAL_ARMATURE = "Armature"  # Unreal drops a node of this name, where another would become a second root

# By file: each take's name, and the take, or None for whatever plays now.
Files = dict[Path, dict[str, Take | None]]


@dataclass(frozen=True)
class Options:
    engine: str = "UNITY"
    travel: str = "HIPS"
    overwrite: bool = False


def files_for(rig: Rig, path: Path, actions: str) -> Files:
    if actions == "PRESENT":
        present = take_of(rig.object)
        return {path: {distinct_names([present.action.name if present else rig.object.name])[0]: None}}
    takes = takes_of(rig)
    named: dict[str, Take | None] = dict(
        zip(distinct_names(take.action.name for take in takes), takes, strict=True)
    )
    if actions == "TOGETHER" and path.suffix != ".bvh":  # which holds one take
        return {path: named}
    return {path.with_stem(f"{path.stem}_{name}"): {name: take} for name, take in named.items()}


def takes_of(rig: Rig) -> list[Take]:
    """Those that key its body, and were not made for another armature of the file."""
    others = {item.name for item in bpy.data.objects if item.type == "ARMATURE" and item != rig.object}
    present, body = take_of(rig.object), rig.body_bones()
    takes = [
        present if present and action == present.action else take_for(rig.object, action)
        for action in bpy.data.actions
        if not is_correction(action)
    ]
    takes = [
        t
        for t in takes
        if t == present or (t.slot and t.by_bone().keys() & body and t.slot.name_display not in others)
    ]
    if not takes:
        raise MotionCtrlError(f"'{rig.object.name}' has no action to export; generate one first.")
    return takes


def export(scene: bpy.types.Scene, rig: Rig, files: Files, options: Options) -> None:
    """The files' suffix picks the format."""
    for path in files:
        check_writable(path, options.overwrite)
    suffix = next(iter(files)).suffix.lower()
    for_unreal = suffix == ".fbx" and options.engine == "UNREAL"
    skeleton = skeleton_of(rig, scene_unit(scene), wants_root=for_unreal or options.travel == "ROOT")
    axes = rot.quaternion_to_matrix(Y_UP_TO_Z_UP).T if suffix == ".bvh" else np.eye(3)
    space = transform(axes * (CENTIMETRES if for_unreal or suffix == ".bvh" else 1), np.zeros(3))
    for path, takes in files.items():
        baked = [
            bake(rig, skeleton, name, take, options.travel, scene_fps(scene)) for name, take in takes.items()
        ]
        # Only the bones of a BVH file, and of a skeleton in Unreal, can say where in the scene it stands.
        for take in baked if options.travel == "HIPS" else ():
            take.poses[..., :3, 3] += skeleton.position * (for_unreal or suffix == ".bvh")
        name = UNREAL_ARMATURE if for_unreal else rig.object.name
        with double_of(scene, skeleton, space) as double:
            double.add_bones(rig, without_spaces=suffix == ".bvh")
            if suffix != ".bvh":
                double.add_meshes(rig, scene)
            double.borrow_name(double.armature, name)
            if options.travel == "HIPS" and not for_unreal and suffix != ".bvh":
                double.armature.location = skeleton.position
            for take in baked:
                double.add_take(take)
            double.scene.frame_set(baked[0].first)
            with replacing(path, options.overwrite) as scratch:
                try:
                    WRITERS[suffix](double, scratch, options)
                except RuntimeError as error:  # an exporter's traceback, which ends with the cause
                    causes = re.findall(r"^\w*Error: (?!Python)(.*)", str(error), re.MULTILINE)
                    raise MotionCtrlError(f"Cannot write {path}: {(causes or [str(error)])[-1]}.") from error


def _write_fbx(_: Double, path: Path, options: Options) -> None:
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        object_types={"ARMATURE", "MESH"},
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
        **FBX_PRESETS[options.engine],
    )


def _write_gltf(_: Double, path: Path, __: Options) -> None:
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        export_format="GLB",
        use_active_scene=True,
        export_animation_mode="NLA_TRACKS",
        export_anim_slide_to_zero=True,
    )


def _write_bvh(double: Double, path: Path, _: Options) -> None:
    strip = double.armature.animation_data.nla_tracks[0].strips[0]
    first, last = map(round, strip.action.frame_range)
    bpy.ops.export_anim.bvh(filepath=str(path), frame_start=first, frame_end=last, rotate_mode="ZXY")


WRITERS = {".fbx": _write_fbx, ".glb": _write_gltf, ".bvh": _write_bvh}
