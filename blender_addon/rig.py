"""An SMPL armature: between clips and the values of its bones' channels."""

from collections.abc import Iterable

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from .core import rotations as rot
from .core.clip import Y_UP_TO_Z_UP, Clip
from .core.errors import MotionCtrlError
from .core.skeleton import NAMES

ROTATION_CHANNELS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def active_armature(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active armature, or that of the active mesh."""
    active = context.view_layer.objects.active
    return active if active is None or active.type == "ARMATURE" else active.find_armature()


def scene_fps(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


class Rig:
    """Clips lie in the armature's own space, so the object may be moved, turned and scaled freely."""

    def __init__(self, armature: bpy.types.Object | None) -> None:
        if armature is None:
            raise MotionCtrlError("Select a character first, or press Add Character.")
        if missing := [name for name in NAMES if name not in armature.pose.bones]:
            raise MotionCtrlError(
                f"'{armature.name}' lacks the SMPL bones {', '.join(missing[:4])}; use Add Character."
            )
        if armature.mode == "EDIT":
            raise MotionCtrlError(f"'{armature.name}' is in Edit Mode; leave it, and try again.")
        if not armature.is_editable:
            raise MotionCtrlError(
                f"'{armature.name}' is linked from another file; make a library override of it."
            )
        if armature.animation_data and armature.animation_data.use_tweak_mode:
            raise MotionCtrlError(
                f"An NLA strip of '{armature.name}' is being tweaked; leave Tweak Mode, and try again."
            )
        self.object = armature
        self.bones = [armature.pose.bones[name] for name in NAMES]
        rests = np.array([bone.bone.matrix_local.to_quaternion() for bone in self.bones])
        # For each joint, the turn from SMPL's axes to its bone's.
        self.to_bone = rot.multiply(rot.invert(rot.normalize(rests)), Y_UP_TO_Z_UP)
        self.rest_pelvis = rot.rotate(rot.invert(Y_UP_TO_Z_UP), np.array(self.bones[0].bone.head_local))

    @property
    def action(self) -> bpy.types.Action:
        """None if it has none."""
        return self.object.animation_data and self.object.animation_data.action

    def channels(self, joints: Iterable[int] = range(len(NAMES))) -> list[tuple[bpy.types.PoseBone, str]]:
        """The properties that hold these joints' motion. The pelvis's location comes last."""
        joints = list(joints)
        turns = [
            (self.bones[j], ROTATION_CHANNELS.get(self.bones[j].rotation_mode, "rotation_euler"))
            for j in joints
        ]
        return turns + [(self.bones[0], "location")] * (0 in joints)

    def values_of(self, clip: Clip, joints: Iterable[int] = range(len(NAMES))) -> list[np.ndarray]:
        """(frames, size) for each of `channels`."""
        joints = list(joints)
        turns = rot.continuous(
            rot.multiply(rot.multiply(self.to_bone, clip.rotations), rot.invert(self.to_bone))
        )
        turns *= np.where(turns[0, :, :1] < 0, -1, 1)
        location = rot.rotate(self.to_bone[0], clip.pelvis - self.rest_pelvis)
        return [_as_mode(turns[:, j], self.bones[j].rotation_mode) for j in joints] + [location] * (
            0 in joints
        )

    def clip_of(self, values: list[np.ndarray], fps: float) -> Clip:
        """The inverse of `values_of`, for all joints."""
        turns = np.stack(
            [_from_mode(value, bone.rotation_mode) for bone, value in zip(self.bones, values, strict=False)],
            axis=1,
        )
        rotations = rot.multiply(rot.multiply(rot.invert(self.to_bone), turns), self.to_bone)
        return Clip(rotations, rot.rotate(rot.invert(self.to_bone[0]), values[-1]) + self.rest_pelvis, fps)

    def pose(self, fps: float) -> Clip:
        """As the character stands now, keyed or not."""
        return self.clip_of([np.array([getattr(bone, name)[:]]) for bone, name in self.channels()], fps)

    def from_world(self, points: np.ndarray) -> np.ndarray:
        """Blender's world positions in the clips' space."""
        matrix = np.array(self.object.matrix_world.inverted_safe())
        return rot.rotate(rot.invert(Y_UP_TO_Z_UP), points @ matrix[:3, :3].T + matrix[:3, 3])


def _as_mode(quaternions: np.ndarray, mode: str) -> np.ndarray:
    if mode == "QUATERNION":
        return quaternions
    if mode == "AXIS_ANGLE":
        angle = 2 * np.arctan2(np.linalg.norm(quaternions[:, 1:], axis=1), quaternions[:, 0])
        return np.column_stack([angle, rot.normalize(quaternions[:, 1:])])
    eulers = [Quaternion(quaternions[0]).to_euler(mode)]
    for quaternion in quaternions[1:]:
        eulers.append(Quaternion(quaternion).to_euler(mode, eulers[-1]))
    return np.array(eulers)


def _from_mode(values: np.ndarray, mode: str) -> np.ndarray:
    if mode == "AXIS_ANGLE":
        return rot.axis_angle_to_quaternion(rot.normalize(values[:, 1:]) * values[:, :1])
    quaternions = (
        values if mode == "QUATERNION" else np.array([Euler(value, mode).to_quaternion() for value in values])
    )
    return np.where(quaternions.any(axis=1, keepdims=True), rot.normalize(quaternions), [1.0, 0, 0, 0])
