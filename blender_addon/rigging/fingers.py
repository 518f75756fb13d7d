"""A relaxed pose for hands, since the model has no fingers."""

import bpy
import numpy as np

from ..core import rotations as rot
from ..core.humanoid.bones import Bones
from ..core.humanoid.figure import UP, Figure
from ..core.humanoid.hands import digits_of
from ..core.humanoid.maps import BoneMap
from ..core.skeleton import joints
from .channels import Values, rotation_of, to_mode

FINGER_CURL, THUMB_CURL = np.radians([14, 26, 16]), np.radians([6, 8, 10])


def relaxed_fingers(armature: bpy.types.Object, bones: Bones, bone_map: BoneMap, figure: Figure) -> Values:
    """One value for each finger bone. A finger that is posed keeps its pose; one modelled curled gets less."""
    values, shown = {}, bone_map.shown()
    for wrist, side in zip(joints("left_wrist", "right_wrist"), ("left_wrist", "right_wrist"), strict=True):
        thumb, fingers = digits_of(bones, shown[side], bone_map.fingers) if side in shown else ([], [])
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
