"""What the action checks measure on a clip. Shares no code with the rules that caption the corpus."""

from functools import cached_property

import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.skeleton import JOINT

SIDES = ("left", "right")
SIGN = {"left": 1.0, "right": -1.0}


class Geometry:
    """Per-frame signals, in metres, seconds and degrees."""

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self.fps = clip.fps

    def at(self, joint: str) -> np.ndarray:
        return self.clip.positions[:, JOINT[joint]]

    def height(self, joint: str) -> np.ndarray:
        return self.at(joint)[:, 1]

    def lasts(self, holds: np.ndarray, seconds: float) -> bool:
        return bool(holds.sum() >= seconds * self.fps)

    def speed(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.gradient(points, axis=0), axis=-1) * self.fps

    @cached_property
    def facing(self) -> np.ndarray:
        """Degrees turned to the left since the first frame, by the line of the hips."""
        return np.degrees(self._yaw - self._yaw[0])

    @cached_property
    def _yaw(self) -> np.ndarray:
        across = self.at("left_hip") - self.at("right_hip")
        return np.unwrap(np.arctan2(-across[:, 2], across[:, 0]))

    def seen_from_hips(self, vectors: np.ndarray) -> np.ndarray:
        """World vectors as (left, up, forward)."""
        cos, sin = np.cos(self._yaw), np.sin(self._yaw)
        x, y, z = vectors.T
        return np.stack([x * cos - z * sin, y, x * sin + z * cos], axis=-1)

    def offset(self, joint: str, base: str) -> np.ndarray:
        return self.seen_from_hips(self.at(joint) - self.at(base))

    @cached_property
    def velocity(self) -> np.ndarray:
        return self.seen_from_hips(np.gradient(self.at("pelvis"), axis=0)) * self.fps

    @cached_property
    def travel(self) -> np.ndarray:
        """Distance covered to the (left, up, forward) of wherever the hips faced."""
        return self.velocity.sum(0) / self.fps

    @cached_property
    def ground_speed(self) -> np.ndarray:
        return np.hypot(self.velocity[:, 0], self.velocity[:, 2])

    @cached_property
    def displacement(self) -> float:
        return float(np.linalg.norm((self.at("pelvis")[-1] - self.at("pelvis")[0])[::2]))

    @cached_property
    def lean(self) -> np.ndarray:
        """Degrees between the trunk and the vertical."""
        trunk = self.at("neck") - self.at("pelvis")
        return np.degrees(np.arccos(trunk[:, 1] / np.linalg.norm(trunk, axis=-1)))

    def sole(self, side: str) -> np.ndarray:
        return np.minimum(self.height(f"{side}_ankle") - 0.08, self.height(f"{side}_foot") - 0.02)

    @cached_property
    def clearance(self) -> np.ndarray:
        return np.minimum(self.sole("left"), self.sole("right"))

    @cached_property
    def standing(self) -> np.ndarray:
        return (self.height("pelvis") > 0.8) & (self.lean < 35)

    @cached_property
    def lying(self) -> np.ndarray:
        return (self.height("pelvis") < 0.3) & (self.height("head") < 0.5)

    @cached_property
    def seated(self) -> np.ndarray:
        knees = (self.offset("left_knee", "left_hip") + self.offset("right_knee", "right_hip")) / 2
        ankles = (self.offset("left_ankle", "pelvis") + self.offset("right_ankle", "pelvis")) / 2
        level_thighs = (knees[:, 1] > -0.22) & (knees[:, 2] > 0.22)
        return level_thighs & (ankles[:, 2] > 0.18) & (self.height("pelvis") < 0.78) & (self.lean < 50)

    @cached_property
    def gaze(self) -> np.ndarray:
        """Degrees that the face is turned to the left of the hips."""
        face = self.seen_from_hips(self.clip.world_matrices[:, JOINT["head"], :, 2])
        return np.degrees(np.arctan2(face[:, 0], face[:, 2]))

    @cached_property
    def hand_gap(self) -> np.ndarray:
        return np.linalg.norm(self.at("left_wrist") - self.at("right_wrist"), axis=-1)

    def hand(self, side: str) -> np.ndarray:
        """The wrist from its shoulder, as (outward, up, forward)."""
        return self.offset(f"{side}_wrist", f"{side}_shoulder") * [SIGN[side], 1, 1]


def swings(signal: np.ndarray, size: float) -> int:
    """How many times the signal travels `size` or more before turning back."""
    count, direction = 0, 0
    low = high = signal[0] if len(signal) else 0.0
    for value in signal:
        low, high = min(low, value), max(high, value)
        if direction <= 0 and value - low >= size:
            count, direction, high = count + 1, 1, value
        elif direction >= 0 and high - value >= size:
            count, direction, low = count + 1, -1, value
    return count


def episodes(holds: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(holds.astype(int), prepend=0) > 0))
