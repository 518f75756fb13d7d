"""A copy of an armature in a scene of its own: Blender plays it without its meshes, and nothing else changes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from mathutils import Matrix

from ..actions import Take
from ..layers import take_of
from .channels import Values, set_pose


class Stage:
    def __init__(self, scene: bpy.types.Scene, armature: bpy.types.Object) -> None:
        self.scene, self.armature, self.layer = scene, armature, scene.view_layers[0]

    def play(self, take: Take | None) -> None:
        """That take alone. What another one left on the bones is put back to rest."""
        present = take_of(self.armature)
        if take and present and take != present:
            for name in present.by_bone().keys() & self.armature.pose.bones.keys():
                self.armature.pose.bones[name].matrix_basis = Matrix()
        animation = self.armature.animation_data_create()
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)
        animation.action_blend_type, animation.action_influence = "REPLACE", 1
        animation.action_extrapolation, animation.action = "HOLD", take and take.action
        if take:
            animation.action_slot = take.slot

    def evaluated(self) -> bpy.types.Object:
        return self.armature.evaluated_get(self.layer.depsgraph)

    def poses(self, frames: Iterable[int], bones: list[str], values: Values | None = None) -> np.ndarray:
        """(frames, bones, 4, 4) in the armature's space. `values`, a row a frame, take the place of keys."""
        return np.array([pose_matrices(self.evaluated(), bones) for _ in self.stepping(frames, values)])

    def stepping(self, frames: Iterable[int], values: Values | None = None) -> Iterator[None]:
        for row, frame in enumerate(frames):
            if not values or row == 0 or self.armature.animation_data.action:
                self.scene.frame_set(frame)
            if values:
                set_pose(self.armature, {channel: rows[row] for channel, rows in values.items()})
                self.layer.update()
            yield


def pose_matrices(armature: bpy.types.Object, bones: list[str]) -> np.ndarray:
    everything = np.empty((len(armature.pose.bones), 4, 4), np.float32)
    armature.pose.bones.foreach_get("matrix", everything.ravel())
    return everything[list(map(armature.pose.bones.find, bones))].swapaxes(1, 2).astype(float)


@contextmanager
def staged(armature: bpy.types.Object) -> Iterator[Stage]:
    scene, copy = bpy.data.scenes.new("MotionCtrl Stage"), armature.copy()
    try:
        copy.hide_viewport = False
        scene.collection.objects.link(copy)
        yield Stage(scene, copy)
    finally:
        bpy.data.batch_remove([scene, copy])
