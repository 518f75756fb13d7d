"""Two-bone inverse kinematics for arms and legs."""

from dataclasses import dataclass

import numpy as np

from . import rotations as rot
from .clip import Clip
from .skeleton import JOINT, PARENTS, Proportions


@dataclass(frozen=True)
class Limb:
    end: int
    hinge: tuple[float, float, float]  # the axis that the middle joint flexes about, at rest

    @property
    def middle(self) -> int:
        return PARENTS[self.end]

    @property
    def top(self) -> int:
        return PARENTS[self.middle]

    def length(self, body: Proportions) -> float:
        return float(np.linalg.norm(body.offsets[[self.middle, self.end]], axis=-1).sum())


LIMBS = {
    "left_arm": Limb(JOINT["left_wrist"], (0, -1, 0)),
    "right_arm": Limb(JOINT["right_wrist"], (0, 1, 0)),
    "left_leg": Limb(JOINT["left_ankle"], (1, 0, 0)),
    "right_leg": Limb(JOINT["right_ankle"], (1, 0, 0)),
}


def reach(clip: Clip, targets: dict[Limb, np.ndarray]) -> Clip:
    """Bend each limb so that its end lies at its (frames, 3) targets, or as near as it can, turned as before."""
    rotations, offsets = clip.rotations.copy(), clip.proportions.offsets
    for limb, target in targets.items():
        top, middle, end = (rotations[:, joint] for joint in (limb.top, limb.middle, limb.end))
        parent = rot.matrix_to_quaternion(clip.world_matrices[:, PARENTS[limb.top]])
        wanted = rot.rotate(rot.invert(rot.multiply(parent, top)), target - clip.positions[:, limb.top])
        upper, lower = offsets[limb.middle], rot.rotate(middle, offsets[limb.end])
        bend = _bend(upper, lower, np.array(limb.hinge), np.linalg.norm(wanted, axis=-1))
        swing = rot.between(upper + rot.rotate(bend, lower), wanted)
        bent = rot.multiply(bend, middle)
        undo = rot.multiply(rot.invert(rot.multiply(swing, bent)), middle)
        changed = np.stack([rot.multiply(top, swing), bent, rot.multiply(undo, end)], axis=1)
        moves = np.linalg.norm(target - clip.positions[:, limb.end], axis=-1) > 1e-9
        rotations[np.ix_(moves, [limb.top, limb.middle, limb.end])] = changed[moves]
    return clip.posed(rotations, clip.pelvis)


def _bend(upper: np.ndarray, lower: np.ndarray, hinge: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The turn of the middle joint that puts the limb's ends `distance` apart, on its flexing side."""
    normal = np.cross(rot.normalize(upper), rot.normalize(lower))
    axis = rot.normalize(normal * np.maximum(np.sign(normal @ hinge), 0)[:, None] + 0.3 * hinge)
    along = (axis @ upper) * (axis * lower).sum(-1)
    cosine, sine = lower @ upper - along, np.cross(axis, lower) @ upper
    needed = (distance**2 - upper @ upper - (lower * lower).sum(-1)) / 2 - along
    angle = np.arctan2(sine, cosine) + np.arccos(np.clip(needed / np.hypot(cosine, sine), -1, 1))
    return rot.axis_angle_to_quaternion(axis * angle[:, None])
