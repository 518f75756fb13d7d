"""Curves and empties as points in a rig's space."""

import bpy
import numpy as np

from .core.errors import MotionCtrlError
from .rigging.rig import Rig


def floor_points(rig: Rig, target: bpy.types.Object) -> np.ndarray:
    """(points, 2): along a curve, or the one point of any other object."""
    points = _curve_points(target) if target.type == "CURVE" else np.zeros((1, 3))
    matrix = np.array(target.matrix_world)
    return rig.from_world(points @ matrix[:3, :3].T + matrix[:3, 3])[:, ::2]


def positions(rig: Rig, target: bpy.types.Object, scene: bpy.types.Scene, frames: range) -> np.ndarray:
    """(frames, 3) where an object is on each frame; (1, 3) if nothing can move it against the rig."""

    def now() -> np.ndarray:
        return rig.from_world(np.array(target.matrix_world.translation))

    if not (target.animation_data or target.parent or target.constraints):
        return now()[None]
    current, found = scene.frame_current, []
    for frame in frames:
        scene.frame_set(frame)
        found.append(now())
    scene.frame_set(current)
    return np.array(found)


def _curve_points(curve: bpy.types.Object) -> np.ndarray:
    if len(curve.data.splines) != 1:
        raise MotionCtrlError(
            f"'{curve.name}' has {len(curve.data.splines)} splines; a path needs exactly one."
        )
    bare = curve.data.copy()
    bare.dimensions, bare.bevel_mode, bare.bevel_depth, bare.extrude, bare.offset = "3D", "ROUND", 0, 0, 0
    holder = bpy.data.objects.new("Path", bare)
    try:
        points = np.array([vertex.co for vertex in holder.to_mesh().vertices])
    finally:
        bpy.data.objects.remove(holder)
        bpy.data.curves.remove(bare)
    if len(points) < 2:
        raise MotionCtrlError(f"'{curve.name}' has too few points to follow.")
    return np.concatenate([points, points[:1]]) if curve.data.splines[0].use_cyclic_u else points
