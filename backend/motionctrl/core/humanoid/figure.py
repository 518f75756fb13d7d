"""How a rig's rest pose differs from SMPL's: in axes, size, limb directions and proportions."""

import numpy as np

from .. import rotations as rot
from ..clip import Clip, FittedClip, local_rotations
from ..errors import MotionCtrlError
from ..parts import ARMS, LEGS
from ..reach import LIMBS
from ..retargeting import HIPS
from ..skeleton import (
    FEET,
    FEET_HEIGHTS,
    JOINT,
    NAMES,
    OFFSETS,
    PARENTS,
    SMPL_PROPORTIONS,
    Proportions,
    joints,
    rest_positions,
)
from .bones import Bones, nearest_axis
from .hands import digits_of

LEFT, UP, FORWARD = np.eye(3)
SHOULDERS = joints("left_shoulder", "right_shoulder")
# In metres of a body of SMPL's size: where the lowest toe, or ankle, of one that stands on its origin may lie.
SUNKEN, HIGHEST_TOE, HIGHEST_ANKLE = -0.03, 0.1, 0.2
SHOULDER_DROP = np.radians(12)


class Figure:
    """Relates the armature's space to the clips': metres of a body whose legs are as long as SMPL's.

    A joint's *turn* is its rotation away from the rig's own rest pose, in the armature's space.
    `pose_scale` is how much larger the posed body is than the one at rest.
    """

    def __init__(self, bones: Bones, shown: dict[str, str], pose_scale: float = 1.0) -> None:
        self.pose_scale = pose_scale
        self.mapped = [JOINT[joint] for joint in shown]
        self.heads = np.array([bones.heads[shown[name]] if name in shown else np.zeros(3) for name in NAMES])
        for limb in (LIMBS[arm] for arm in ARMS):
            if limb.end not in self.mapped:
                self.heads[limb.end] = bones.end_of(shown[NAMES[limb.middle]])
        self._check_lengths(shown)
        self._find_space()
        self.rest_floor = self.floor
        points = self._completed(self.from_armature(self.heads * pose_scale))
        self.heads = self.to_armature(points) / pose_scale
        self.alignments = self._aligned(points, bones, shown)
        offsets = np.einsum("jab,jb->ja", self.alignments[PARENTS], points - points[PARENTS])
        offsets[0] = 0
        self.proportions = Proportions(offsets, points[FEET, 1])

    def stand_on(self, height: float) -> None:
        """Take another floor than the rest pose's: at this height along `up`, in the armature's space."""
        self.floor = self.axes[:, 1] * height / self.pose_scale

    def from_armature(self, points: np.ndarray) -> np.ndarray:
        return (points / self.pose_scale - self.floor) @ self.axes / self.scale

    def to_armature(self, points: np.ndarray) -> np.ndarray:
        return self.pose_scale * (self.scale * points @ self.axes.T + self.floor)

    def turns(self, clip: Clip) -> np.ndarray:
        """(frames, 22, 3, 3)."""
        return self.axes @ clip.world_matrices @ (self.alignments @ self.axes.T)

    def rest_direction(self, joint: int, direction: np.ndarray) -> np.ndarray:
        """Where a direction of SMPL's rest pose, such as a hand's down, points on the rig at rest."""
        return self.axes @ self.alignments[joint].T @ direction

    def clip_of(self, turns: np.ndarray, hips: np.ndarray, fps: float) -> FittedClip:
        """From the `mapped` joints' turns and the point between the hips. Other joints do not bend."""
        world = np.empty((len(turns), len(NAMES), 3, 3))
        world[:, self.mapped] = (
            self.axes.T @ turns @ (self.axes @ self.alignments[self.mapped].swapaxes(1, 2))
        )
        for joint in sorted(set(range(len(NAMES))) - set(self.mapped)):
            world[:, joint] = world[:, PARENTS[joint]]
        pelvis = self.from_armature(hips) - world[:, 0] @ self.proportions.offsets[HIPS].mean(0)
        return FittedClip(local_rotations(world), pelvis, fps, self.proportions)

    def _check_lengths(self, shown: dict[str, str]) -> None:
        size = np.ptp(self.heads[self.mapped], axis=0).max()
        pairs = [(joint, PARENTS[joint]) for limb in LIMBS.values() for joint in (limb.middle, limb.end)]
        for pair in (*pairs, HIPS):
            if np.linalg.norm(np.subtract(*self.heads[list(pair)])) <= 1e-3 * size:
                names = " and ".join(repr(shown.get(NAMES[joint], NAMES[joint])) for joint in pair)
                raise MotionCtrlError(f"The bones {names} start at one point; correct them under Bone Map.")

    def _find_space(self) -> None:
        heads, legs = self.heads, [LIMBS[leg] for leg in LEGS]
        up = nearest_axis(heads[SHOULDERS].mean(0) - heads[FEET[::2]].mean(0))
        left = np.subtract(*heads[HIPS]) + np.subtract(*heads[SHOULDERS])
        self.axes = rot.frame_of(up, left)[:, [1, 0, 2]] * [1, 1, -1]
        lengths = [np.linalg.norm(np.diff(heads[leg.joints], axis=0), axis=1).sum() for leg in legs]
        self.scale = float(np.mean(lengths)) / legs[0].length(SMPL_PROPORTIONS)
        has_toes = FEET[1] in self.mapped
        lowest = heads[FEET[has_toes]] @ up / self.scale
        stands_on_origin = SUNKEN < lowest < (HIGHEST_TOE if has_toes else HIGHEST_ANKLE)
        self.floor = up * (0 if stands_on_origin else lowest - FEET_HEIGHTS[int(has_toes)]) * self.scale

    def _completed(self, points: np.ndarray) -> np.ndarray:
        """Joints that have no bone lie as SMPL's do."""
        smpl = rest_positions()
        for joint in sorted(set(range(len(NAMES))) - set(self.mapped) - {LIMBS[arm].end for arm in ARMS}):
            points[joint] = points[PARENTS[joint]] + OFFSETS[joint]
            if joint in FEET:
                points[joint, 1] = min(smpl[joint, 1], points[PARENTS[joint], 1])
        return points

    def _aligned(self, points: np.ndarray, bones: Bones, shown: dict[str, str]) -> np.ndarray:
        """(22, 3, 3) rotations that bring the limbs from the rig's rest pose into SMPL's.

        The trunk and the feet stay as they were modelled: their joints lie too differently to be compared.
        """
        alignments = np.tile(np.eye(3), (len(NAMES), 1, 1))
        for part, limb in LIMBS.items():
            own, smpl = (
                np.diff(points[limb.joints], axis=0),
                OFFSETS[[limb.middle, limb.end]],
            )
            alignments[[limb.top, limb.middle]] = (_aligned_arm if part in ARMS else _aligned_leg)(own, smpl)
            if part in ARMS:
                collar, hand = PARENTS[limb.top], shown.get(NAMES[limb.end])
                alignments[collar] = _aligned_collar(points[limb.top] - points[collar], OFFSETS[limb.top])
                forearm = alignments[limb.middle]
                alignments[limb.end] = self._hand(bones, hand, forearm, limb.end) if hand else forearm
        return alignments

    def _hand(self, bones: Bones, hand: str, forearm: np.ndarray, wrist: int) -> np.ndarray:
        """Palm down, where a thumb and three fingers show how the hand lies."""
        thumb, fingers = digits_of(bones, hand)
        if len(fingers) < 3 or not thumb:
            return forearm
        knuckles = (np.array([bones.heads[finger[0]] for finger in fingers]) - bones.heads[hand]) @ self.axes
        across = np.linalg.svd(knuckles - knuckles.mean(0))[2][0]
        across *= np.copysign(
            1, across @ ((bones.end_of(thumb[-1]) - bones.heads[hand]) @ self.axes - knuckles.mean(0))
        )
        return (
            rot.frame_of(LEFT * np.sign(OFFSETS[wrist, 0]), FORWARD)
            @ rot.frame_of(knuckles.mean(0), across).T
        )


def _least_turn(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return rot.quaternion_to_matrix(rot.between(start, end))


def _aligned_arm(own: np.ndarray, smpl: np.ndarray) -> list[np.ndarray]:
    """From the upper and lower bones' vectors. The elbow flexes forward, unless it rests clearly bent."""
    upper, lower = rot.normalize(own)
    bend = lower - upper * (lower @ upper)
    flexes = FORWARD + 20 * max(float(np.linalg.norm(bend)) - 0.2, 0) * bend * (bend @ FORWARD > 0)
    top = rot.frame_of(smpl[0], FORWARD) @ rot.frame_of(upper, flexes).T
    return [top, _least_turn(top @ lower, smpl[1]) @ top]


def _aligned_leg(own: np.ndarray, smpl: np.ndarray) -> np.ndarray:
    """SMPL's knees lie outside the line of the leg, so seen from the front a leg keeps its own shape."""
    whole, from_the_side = _least_turn(own.sum(0), smpl.sum(0)), 1 - LEFT
    return _least_turn(own @ whole.T * from_the_side, smpl * from_the_side) @ whole


def _aligned_collar(own: np.ndarray, smpl: np.ndarray) -> np.ndarray:
    """SMPL rests with raised shoulders, which drop when it stands. Those that rest low already must not."""
    lower_by = np.arctan2(smpl[1], abs(smpl[0])) - np.arctan2(own[1], abs(own[0]))
    turn = FORWARD * np.sign(smpl[0]) * np.clip(lower_by, 0, SHOULDER_DROP)
    return rot.axis_angle_to_matrix(turn)
