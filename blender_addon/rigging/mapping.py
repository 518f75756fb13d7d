"""An armature's bone map: the one that the user corrected, a saved one, or the one that we find."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import bpy
import numpy as np

from ..core.humanoid.bones import Bones
from ..core.humanoid.maps import BoneMap, IkLimb, check_map, check_posture, find_map
from ..core.reach import LIMBS
from ..core.skeleton import NAMES
from ..folders import user_folder


def maps_folder() -> Path:
    return user_folder("maps")


def rest_bones(armature: bpy.types.Object) -> Bones:
    bones = armature.data.bones
    ends = {name: np.empty(3 * len(bones), np.float32) for name in ("head_local", "tail_local")}
    for name, values in ends.items():
        bones.foreach_get(name, values)
    family = tuple((bone.name, bone.parent.name if bone.parent else "", bone.use_deform) for bone in bones)
    return _bones(family, *(values.tobytes() for values in ends.values()))


@lru_cache(maxsize=16)
def _bones(family: tuple[tuple[str, str, bool], ...], *ends: bytes) -> Bones:
    """The same object for an unchanged armature, so that its map is looked for once."""
    parents = {name: parent for name, parent, _ in family}
    heads, tails = (
        dict(zip(parents, np.frombuffer(raw, np.float32).reshape(-1, 3).astype(float), strict=True))
        for raw in ends
    )
    return Bones(parents, heads, tails, frozenset(name for name, _, deforms in family if deforms))


@lru_cache(maxsize=16)
def _found(bones: Bones, up: tuple[float, ...], saved: tuple[tuple[int, Path], ...]) -> tuple[BoneMap, str]:
    return find_map(bones, np.array(up), [path for _, path in saved])


def map_of(armature: bpy.types.Object, bones: Bones) -> tuple[BoneMap, str]:
    """The map, and what is wrong with it, if anything."""
    up = np.array(armature.matrix_world.to_3x3().normalized())[2].round(1)
    newest_first = sorted(
        ((path.stat().st_mtime_ns, path) for path in maps_folder().glob("*.json")), reverse=True
    )
    bone_map, problem = _found(bones, tuple(up), tuple(newest_first))
    if corrections := armature.motionctrl.bones:
        bone_map = bone_map.corrected({item.name: item.bone for item in corrections if item.bone})
        problem = check_map(bone_map, bones)
    if problem:
        return bone_map, f"{problem}; choose its bones under Bone Map"
    if problem := check_posture(bone_map, bones):
        return (
            bone_map,
            f"{problem}; if it is one, stand it in a T-pose, and use Pose > Apply > Apply Pose as Rest Pose",
        )
    limbs = {
        part: limb
        for part, limb in bone_map.limbs.items()
        if limb.fk_switch in armature.pose.bones[limb.switch_bone]
    }
    return replace(bone_map, limbs=limbs or _own_ik_limbs(armature, bones, bone_map)), ""


def _own_ik_limbs(armature: bpy.types.Object, bones: Bones, bone_map: BoneMap) -> dict[str, IkLimb]:
    """Limbs that a rigger gave an IK constraint, on the shin or the forearm."""
    trunk = {name for bone in bone_map.bones.values() for name in bones.ancestors(bone)}

    def control(target: bpy.types.Object | None, name: str) -> str:
        """The bone itself, or the control that carries it, as over a foot roll."""
        if target != armature or name not in bones.parents:
            return ""
        return [name, *(above for above in bones.ancestors(name) if above not in trunk)][-1]

    limbs = {}
    for part, limb in LIMBS.items():
        for solver in armature.pose.bones[bone_map.bones[NAMES[limb.middle]]].constraints:
            is_on = solver.type == "IK" and solver.enabled and solver.influence > 0.5
            if is_on and (target := control(solver.target, solver.subtarget)):
                pole = control(solver.pole_target, solver.pole_subtarget)
                limbs[part] = IkLimb(target, solver.pole_subtarget if pole == target else pole)
    return limbs
