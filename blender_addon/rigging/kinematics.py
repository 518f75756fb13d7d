"""Where bones go for given channel values, on all frames at once. Blender itself takes a frame at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from ..core import rotations as rot

# How control rigs hang one bone from another. What other constraints do is measured; see `solving`.
FOLLOWED = ("COPY_TRANSFORMS", "COPY_ROTATION", "COPY_LOCATION", "DAMPED_TRACK", "ARMATURE")


@dataclass(frozen=True)
class Link:
    parent: str
    rest: np.ndarray
    unrest: np.ndarray  # its inverse
    offset: np.ndarray  # the rest matrix against the parent's
    inherits_rotation: bool
    connected: bool
    constrained: bool
    follows: tuple[tuple[str, str, float], ...]  # kind, target bone, influence


class Links(dict[str, Link]):
    """An armature's bones, read as they are needed."""

    def __init__(self, armature: bpy.types.Object) -> None:
        self.armature = armature

    def __missing__(self, name: str) -> Link:
        posed = self.armature.pose.bones[name]
        parent, rest = posed.parent.name if posed.parent else "", np.array(posed.bone.matrix_local)
        active = [
            constraint for constraint in posed.constraints if constraint.enabled and constraint.influence
        ]
        follows = tuple(
            (constraint.type, target, constraint.influence)
            for constraint in active
            if (target := self._followed_bone(constraint))
        )
        offset = self[parent].unrest @ rest if parent else rest
        inherits = posed.bone.use_inherit_rotation
        self[name] = Link(
            parent, rest, np.linalg.inv(rest), offset, inherits, posed.bone.use_connect, bool(active), follows
        )
        return self[name]

    def _followed_bone(self, constraint: bpy.types.Constraint) -> str:
        if constraint.type not in FOLLOWED or {constraint.owner_space, constraint.target_space} - {
            "WORLD",
            "POSE",
        }:
            return ""
        if getattr(constraint, "head_tail", 0) or getattr(constraint, "mix_mode", "REPLACE") != "REPLACE":
            return ""
        aim = constraint
        if constraint.type == "ARMATURE":
            aim = max((t for t in constraint.targets if t.weight), key=lambda t: t.weight, default=None)
        return (
            aim.subtarget
            if aim and aim.target == self.armature and aim.subtarget in aim.target.pose.bones
            else ""
        )


def rotation_in(matrices: np.ndarray) -> np.ndarray:
    """Without the scale."""
    linear = matrices[..., :3, :3]
    return (
        linear / np.maximum(np.sqrt(np.einsum("...ij,...ij->...j", linear, linear)), rot.TINY)[..., None, :]
    )


def transform(linear: np.ndarray, position: np.ndarray) -> np.ndarray:
    matrices = np.zeros((*np.broadcast_shapes(linear.shape[:-2], position.shape[:-1]), 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, position, 1
    return matrices


def _times(matrices: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A product with one matrix or vector is several times faster as a single large one."""
    if other.ndim > 2:
        return matrices @ other
    return (matrices.reshape(-1, 4) @ other).reshape(matrices.shape[:-1] + other.shape[1:])


class Posing:
    """Pose matrices, in the armature's space. `place` makes a bone's from its frame, or leaves that to the rig."""

    def __init__(
        self,
        links: Links,
        basis_of: Callable[[str], np.ndarray],
        place: Callable[["Posing", str], np.ndarray | None],
    ) -> None:
        self.links, self.basis_of, self.place = links, basis_of, place
        self.matrices: dict[str, np.ndarray] = {}

    def frame(self, name: str) -> np.ndarray:
        """The bone's matrix if its own channels were at rest."""
        link = self.links[name]
        if not link.parent:
            return link.rest
        frame = _times(self.matrix(link.parent), link.offset)
        return frame if link.inherits_rotation else transform(link.rest[:3, :3], frame[..., :3, 3])

    def matrix(self, name: str) -> np.ndarray:
        if name not in self.matrices:
            if (placed := self.place(self, name)) is not None:
                self.matrices[name] = placed
                return placed
            self.matrices[name] = _times(self.frame(name), self.basis_of(name))
            for follow in self.links[name].follows:
                self.matrices[name] = self._following(self.matrices[name], *follow)
            if self.links[name].follows and self.links[name].connected:
                self.matrices[name] = transform(
                    self.matrices[name][..., :3, :3], self.frame(name)[..., :3, 3]
                )
        return self.matrices[name]

    def carried(self, name: str, point: np.ndarray) -> np.ndarray:
        """Where a point of the rest pose goes if it moves with the bone."""
        return _times(self.matrix(name), self.links[name].unrest @ np.append(point, 1))[..., :3]

    def turn(self, name: str) -> np.ndarray:
        """The bone's rotation away from its rest pose."""
        return rotation_in(self.matrix(name)) @ self.links[name].unrest[:3, :3]

    def _following(self, own: np.ndarray, kind: str, target: str, influence: float) -> np.ndarray:
        aim = self.matrix(target)
        if kind == "ARMATURE":
            return aim @ self.links[target].unrest @ own
        if kind == "COPY_TRANSFORMS" and influence == 1:
            return aim
        linear, position = own[..., :3, :3], own[..., :3, 3]
        if kind == "DAMPED_TRACK":
            linear = (
                rot.quaternion_to_matrix(rot.between(linear[..., 1], aim[..., :3, 3] - position)) @ linear
            )
        if kind in ("COPY_TRANSFORMS", "COPY_ROTATION"):
            start, end = rotation_in(own), rotation_in(aim)
            turned = end if influence == 1 else rot.blend_matrices(start, end, influence)
            linear = turned @ start.swapaxes(-1, -2) @ linear
        if kind in ("COPY_TRANSFORMS", "COPY_LOCATION"):
            position = position + influence * (aim[..., :3, 3] - position)
        return transform(linear, position)
