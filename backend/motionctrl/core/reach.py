"""Two-bone inverse kinematics for arms and legs, and their hinges."""

from dataclasses import dataclass

import numpy as np

from . import rotations as rot
from .clip import Clip
from .skeleton import JOINT, OFFSETS, PARENTS, Proportions

# Metres. A limb whose middle is this near the line between its ends hardly shows which way it bends.
STRAIGHT = 0.03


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

    @property
    def joints(self) -> list[int]:
        return [self.top, self.middle, self.end]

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
        top, middle = rotations[:, limb.top], rotations[:, limb.middle]
        parent = rot.matrix_to_quaternion(clip.world_matrices[:, PARENTS[limb.top]])
        wanted = rot.rotate(rot.invert(rot.multiply(parent, top)), target - clip.positions[:, limb.top])
        upper, lower = offsets[limb.middle], rot.rotate(middle, offsets[limb.end])
        bend = _bend(upper, lower, _bending_axis(upper, lower, np.array(limb.hinge)), wanted)
        swing = rot.between(upper + rot.rotate(bend, lower), wanted)
        changed = _reposed(rotations[:, limb.joints], swing, rot.multiply(bend, middle))
        moves = np.linalg.norm(target - clip.positions[:, limb.end], axis=-1) > 1e-9
        rotations[np.ix_(moves, limb.joints)] = changed[moves]
    return clip.posed(rotations, clip.pelvis)


def aimed(clip: Clip, joint: int, directions: np.ndarray) -> np.ndarray:
    """The rotations of the joint's parent that point its bone along (frames, 3) directions in the world."""
    parent = PARENTS[joint]
    wanted = np.einsum("fi,fij->fj", directions, clip.world_matrices[:, parent])
    return rot.multiply(clip.rotations[:, parent], rot.between(OFFSETS[joint], wanted))


def hinged(clip: Clip) -> Clip:
    """The clip with elbows and knees that only flex, about their hinges, and its hands and feet as they were."""
    rotations, offsets = clip.rotations.copy(), clip.proportions.offsets
    for limb in LIMBS.values():
        upper, lower = offsets[limb.middle], offsets[limb.end]
        wanted = upper + rot.rotate(rotations[:, limb.middle], lower)
        bent = _bend(upper, lower, np.array(limb.hinge), wanted)
        bent[bent[:, 1:] @ limb.hinge < 0] = (1, 0, 0, 0)  # a rig's IK cannot bend it backwards
        swing = rot.between(upper + rot.rotate(bent, lower), wanted)
        # Rolling about the line between its ends puts a bent limb's middle back. A straight one has no need.
        line = rot.normalize(wanted)
        moved, before = (rot.cross(line, point) for point in (rot.rotate(swing, upper), upper))
        roll = np.arctan2((rot.cross(moved, before) * line).sum(-1), (moved * before).sum(-1) + STRAIGHT**2)
        swing = rot.multiply(rot.axis_angle_to_quaternion(line * roll[:, None]), swing)
        rotations[:, limb.joints] = _reposed(rotations[:, limb.joints], swing, bent)
    return clip.posed(rotations, clip.pelvis)


def _reposed(rotations: np.ndarray, swing: np.ndarray, bent: np.ndarray) -> np.ndarray:
    """A limb's (frames, 3, 4) rotations with its top swung, its middle set to `bent`, and its end turned as before."""
    top, middle, end = rotations.swapaxes(0, 1)
    undo = rot.multiply(rot.invert(rot.multiply(swing, bent)), middle)
    return np.stack([rot.multiply(top, swing), bent, rot.multiply(undo, end)], axis=1)


def _bending_axis(upper: np.ndarray, lower: np.ndarray, hinge: np.ndarray) -> np.ndarray:
    """The one that the limb is already bent about, or its hinge where it is straight."""
    normal = rot.cross(rot.normalize(upper), rot.normalize(lower))
    return rot.normalize(normal * np.maximum(np.sign(normal @ hinge), 0)[:, None] + 0.3 * hinge)


def _bend(upper: np.ndarray, lower: np.ndarray, axis: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The turn of the middle joint that puts the limb's ends as far apart as `span` is long, on its flexing side."""
    along = (axis @ upper) * (axis * lower).sum(-1)
    cosine, sine = lower @ upper - along, rot.cross(axis, lower) @ upper
    needed = ((span * span).sum(-1) - upper @ upper - (lower * lower).sum(-1)) / 2 - along
    angle = np.arctan2(sine, cosine) + np.arccos(np.clip(needed / np.hypot(cosine, sine), -1, 1))
    return rot.axis_angle_to_quaternion(axis * angle[:, None])
