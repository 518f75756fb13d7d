"""Fingers, which the model has none of: a relaxed pose, and their mirror image."""

from itertools import permutations

import bpy
import numpy as np

from .. import curves
from ..actions import Take
from ..core import rotations as rot
from ..core.humanoid.bones import Bones
from ..core.humanoid.figure import UP, Figure
from ..core.humanoid.hands import digits_of
from ..core.humanoid.maps import BoneMap
from ..core.skeleton import joints
from .channels import Values, from_mode, rotation_of, to_mode

WRISTS = ("left_wrist", "right_wrist")
FINGER_CURL, THUMB_CURL = np.radians([14, 26, 16]), np.radians([6, 8, 10])


def relaxed_fingers(armature: bpy.types.Object, bones: Bones, bone_map: BoneMap, figure: Figure) -> Values:
    """One value for each finger bone. A finger that is posed keeps its pose; one modelled curled gets less."""
    values, shown = {}, bone_map.shown()
    for wrist, side in zip(joints(*WRISTS), WRISTS, strict=True):
        if side not in shown:
            continue
        thumb, fingers = digits_of(bones, shown[side], bone_map.fingers)
        palm = figure.rest_direction(wrist, -UP)
        for digit in filter(None, (thumb, *fingers)):
            curl = THUMB_CURL if digit is thumb else FINGER_CURL
            posed = [armature.pose.bones[name] for name in digit]
            pointing = rot.normalize(bones.heads[digit[-1]] - bones.heads[digit[-2]])
            lacking = np.clip(1 - np.arcsin(np.clip(pointing @ palm, -1, 1)) / curl[:2].sum(), 0, 1)
            is_posed = any(
                abs(np.array(bone.matrix_basis)[:3, :3] - np.eye(3)).max() > 1e-3 for bone in posed
            )
            for bone, angle in zip(posed, curl * lacking, strict=False):
                axis = rot.normalize(np.cross(pointing, palm)) @ np.array(bone.bone.matrix_local)[:3, :3]
                relaxed = to_mode(rot.axis_angle_to_matrix(angle * axis[None]), bone.rotation_mode)[0]
                values[rotation_of(bone)] = rotation_of(bone).value_in(armature) if is_posed else relaxed
    return values


def swap_fingers(
    armature: bpy.types.Object, bones: Bones, bone_map: BoneMap, figure: Figure, take: Take
) -> None:
    """Give each hand of the take the other's finger poses, mirrored, on the same frames."""
    shown, keyed, (left, _, forward) = bone_map.shown(), take.by_bone(), figure.axes.T
    hands = [digits_of(bones, shown[wrist], bone_map.fingers) for wrist in WRISTS if wrist in shown]
    if len(hands) < 2:
        return
    in_order = [
        [thumb, *sorted(fingers, key=lambda f: bones.heads[f[0]] @ forward)] for thumb, fingers in hands
    ]
    pairs = [pair for digits in zip(*in_order, strict=False) for pair in zip(*digits, strict=False)]
    mirror, swapped = np.eye(3) - 2 * np.outer(left, left), {}
    for pair in (pair for pair in pairs if keyed.keys() & set(pair)):
        frames = take.keyed_frames(set(pair))
        for source, target in permutations(armature.pose.bones[name] for name in pair):
            own, other = (np.array(bone.bone.matrix_local)[:3, :3] for bone in (source, target))
            turns = from_mode(take.played(armature, rotation_of(source), frames), source.rotation_mode)
            across = other.T @ mirror @ own
            swapped[rotation_of(target)] = frames, to_mode(across @ turns @ across.T, target.rotation_mode)
    for channel, (frames, values) in swapped.items():
        for index, column in enumerate(values.T):
            curves.write(take.curve(channel, index), curves.linear_keys(frames, column))
