"""A pose bone's animatable properties, as arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import bpy
import numpy as np

from ..core import rotations as rot

QUATERNION, AXIS_ANGLE, EULER = "rotation_quaternion", "rotation_axis_angle", "rotation_euler"
ROTATIONS = (QUATERNION, AXIS_ANGLE, EULER)
LOCATION, SCALE = "location", "scale"


class Channel(NamedTuple):
    bone: str
    name: str  # of a transform, or of a custom property

    @property
    def is_switch(self) -> bool:
        return self.name not in (*ROTATIONS, LOCATION, SCALE)

    @property
    def path(self) -> str:
        escaped = bpy.utils.escape_identifier
        return f'pose.bones["{escaped(self.bone)}"]' + (
            f'["{self.name}"]' if self.is_switch else f".{self.name}"
        )

    def exists_in(self, armature: bpy.types.Object) -> bool:
        bone = armature.pose.bones.get(self.bone)
        return bone is not None and (not self.is_switch or isinstance(bone.get(self.name), int | float))

    def value_in(self, armature: bpy.types.Object) -> np.ndarray:
        bone = armature.pose.bones[self.bone]
        return np.array([bone[self.name]] if self.is_switch else getattr(bone, self.name), float)


Values = dict[Channel, np.ndarray]


def rotation_of(bone: bpy.types.PoseBone) -> Channel:
    return Channel(
        bone.name, {"QUATERNION": QUATERNION, "AXIS_ANGLE": AXIS_ANGLE}.get(bone.rotation_mode, EULER)
    )


def to_mode(matrices: np.ndarray, mode: str) -> np.ndarray:
    """(frames, 3, 3) rotations as a channel's values, with no jump between frames."""
    if mode not in ("QUATERNION", "AXIS_ANGLE"):
        return rot.euler_angles(matrices, mode)
    quaternions = rot.continuous(rot.matrix_to_quaternion(matrices))
    quaternions *= np.copysign(1, quaternions[0, 0])
    if mode == "QUATERNION":
        return quaternions
    angle = 2 * np.arctan2(np.linalg.norm(quaternions[:, 1:], axis=1), quaternions[:, 0])
    return np.column_stack([angle, rot.normalize(quaternions[:, 1:] + [0, rot.TINY, 0])])


def from_mode(values: np.ndarray, mode: str) -> np.ndarray:
    if mode == "QUATERNION":
        return rot.quaternion_to_matrix(rot.normalize(values))
    if mode == "AXIS_ANGLE":
        return rot.axis_angle_to_matrix(rot.normalize(values[..., 1:]) * values[..., :1])
    cos, sin, matrices = np.cos(values), np.sin(values), np.eye(3)
    for axis in map("XYZ".index, mode):
        about, a, b = np.zeros((*values.shape, 3)), (axis + 1) % 3, (axis + 2) % 3
        about[..., axis, axis], about[..., a, b], about[..., b, a] = 1, -sin[..., axis], sin[..., axis]
        about[..., a, a] = about[..., b, b] = cos[..., axis]
        matrices = about @ matrices
    return matrices


def nearest_form(values: np.ndarray, like: np.ndarray, channel: Channel) -> np.ndarray:
    """The same (frames, size) rotations, written so that the first lies near `like`."""
    if channel.name == QUATERNION:
        return values * np.copysign(1, values[0] @ like)
    if channel.name == EULER:
        return values + 2 * np.pi * np.round((like - values[0]) / (2 * np.pi))
    return values


def set_pose(armature: bpy.types.Object, values: Mapping[Channel, np.ndarray]) -> None:
    for channel, value in values.items():
        bone = armature.pose.bones[channel.bone]
        if channel.is_switch:
            bone[channel.name] = type(bone[channel.name])(value[0])
        else:
            setattr(bone, channel.name, value)
    if values:
        armature.update_tag()
