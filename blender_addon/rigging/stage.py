"""A copy of an armature in a scene of its own: Blender plays it without its meshes, and nothing else changes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from mathutils import Matrix

from ..actions import BONE_IN_PATH, Take
from ..character import editing
from ..layers import take_of
from ..own_pose import own_pose
from .channels import Values, set_pose

MANY_BONES = 200
SUBTARGETS = ("subtarget", "pole_subtarget", "space_subtarget")


class Stage:
    def __init__(self, scene: bpy.types.Scene, armature: bpy.types.Object) -> None:
        self.scene, self.armature, self.layer = scene, armature, scene.view_layers[0]
        self.own_data: bpy.types.Armature | None = None

    def play(self, take: Take | None) -> None:
        """That take alone. What another one left on the bones is put back."""
        present = take_of(self.armature)
        if take and present and take != present:
            for name in present.by_bone().keys() & self.armature.pose.bones.keys():
                self.armature.pose.bones[name].matrix_basis = Matrix()
            set_pose(self.armature, own_pose(self.armature))
        animation = self.armature.animation_data_create()
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)
        animation.action_blend_type, animation.action_influence = "REPLACE", 1
        animation.action_extrapolation, animation.action = "HOLD", take and take.action
        if take:
            animation.action_slot = take.slot

    def keep_only(self, bones: Iterable[str]) -> None:
        """Drop all that these bones do not depend on, if that is much. A face takes five times as long as a body."""
        if len(self.armature.pose.bones) < MANY_BONES:
            return
        needed, drivers = _depended_on(self.armature, bones), self.armature.animation_data.drivers
        for driver in [driver for driver in drivers if not _bones_in(driver.data_path) <= needed]:
            drivers.remove(driver)
        self.armature.data = self.own_data = self.armature.data.copy()
        self.own_data.animation_data_clear()
        with (
            bpy.context.temp_override(scene=self.scene, view_layer=self.layer),
            editing(self.armature) as editable,
        ):
            for bone in [bone for bone in editable if bone.name not in needed]:
                editable.remove(bone)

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


def _bones_in(path: str) -> set[str]:
    return set(map(bpy.utils.unescape_identifier, BONE_IN_PATH.findall(path)))


def _depended_on(armature: bpy.types.Object, bones: Iterable[str]) -> set[str]:
    """The bones, and those that they follow through parents, constraints, IK chains and drivers."""
    sources: dict[str, set[str]] = {bone.name: set() for bone in armature.pose.bones}
    for bone in armature.pose.bones:
        sources[bone.name] |= {bone.parent.name} if bone.parent else set()
        for constraint in bone.constraints:
            aims = (constraint, *getattr(constraint, "targets", ()))
            sources[bone.name] |= {getattr(aim, name, "") for aim in aims for name in SUBTARGETS}
            if constraint.type in ("IK", "SPLINE_IK"):
                for moved in bone.parent_recursive[: constraint.chain_count or None]:
                    sources[moved.name].add(bone.name)
    for curve in armature.animation_data.drivers:
        targets = [target for variable in curve.driver.variables for target in variable.targets]
        for driven in _bones_in(curve.data_path) & sources.keys():
            sources[driven].update(
                *({target.bone_target, *_bones_in(target.data_path)} for target in targets)
            )
    needed, waiting = set(), set(bones)
    while waiting:
        needed |= waiting
        waiting = set().union(*(sources[name] for name in waiting)) & sources.keys() - needed
    return needed


def pose_matrices(armature: bpy.types.Object, bones: list[str]) -> np.ndarray:
    everything = np.empty((len(armature.pose.bones), 4, 4), np.float32)
    armature.pose.bones.foreach_get("matrix", everything.ravel())
    return everything[list(map(armature.pose.bones.find, bones))].swapaxes(1, 2).astype(float)


@contextmanager
def staged(armature: bpy.types.Object) -> Iterator[Stage]:
    stage = Stage(bpy.data.scenes.new("MotionCtrl Stage"), armature.copy())
    try:
        stage.armature.hide_viewport = False
        stage.scene.collection.objects.link(stage.armature)
        yield stage
    finally:
        bpy.data.batch_remove([block for block in (stage.scene, stage.armature, stage.own_data) if block])
