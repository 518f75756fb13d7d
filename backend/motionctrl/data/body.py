"""The signals that caption rules read from a clip: metres, seconds and degrees, at 20 frames a second."""

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.clip import Clip
from motionctrl.core.contacts import clearances
from motionctrl.core.likeness import efforts
from motionctrl.core.placement import headings
from motionctrl.core.signals import running_max, running_min, smooth, steps
from motionctrl.core.skeleton import JOINT

LEFT, RIGHT = 0, 1
FORWARD, TO_RIGHT, BACK = 0, -90, 180  # courses


def size(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)


class Body:
    """Vectors are (left, up, forward). Arms and legs are pairs, (left, right)."""

    def __init__(self, clip: Clip) -> None:
        self.clip, self.frames, fps = clip, len(clip), clip.fps
        world = {name: clip.positions[:, index] for name, index in JOINT.items()}
        heading = headings(clip)
        to_world = rot.quaternion_to_matrix(rot.about_y(heading))
        local = (clip.positions - clip.pelvis[:, None]) @ to_world
        gaps = clearances(clip)

        def pair(values: np.ndarray, joint: str) -> np.ndarray:
            return values[:, [JOINT[f"left_{joint}"], JOINT[f"right_{joint}"]]].swapaxes(0, 1)

        self.heading = np.degrees(smooth(heading, 4))
        self.turning = smooth(steps(self.heading), 8) * fps
        self.velocity = smooth((steps(clip.pelvis)[:, None] @ to_world)[:, 0], 8) * fps
        self.speed = size(self.velocity[:, ::2])
        self.course = np.degrees(np.arctan2(self.velocity[:, 0], self.velocity[:, 2]))
        self.hips, self.head = world["pelvis"][:, 1], world["head"][:, 1]
        self.trunk = rot.normalize(local[:, JOINT["neck"]])
        self.lean = np.degrees(np.arccos(self.trunk[:, 1]))
        self.clearance = gaps.min(1)
        self.aloft = running_max(running_min(self.clearance, 9), 9) > 0.1
        self.effort = smooth(efforts(clip), 3)

        self.knees, self.ankles = pair(local, "knee"), pair(local, "ankle")
        self.knee_heights = pair(clip.positions, "knee")[..., 1]
        self.soles = np.minimum(pair(gaps, "ankle"), pair(gaps, "foot"))
        self.foot_speeds = size(pair(steps(clip.positions), "ankle")) * fps

        chest = clip.world_matrices[:, JOINT["spine3"]]
        self.wrists, self.elbows = pair(local, "wrist"), pair(local, "elbow")
        self.hands = self.wrists - pair(local, "shoulder")
        self.chest_hands = pair((clip.positions - world["spine3"][:, None]) @ chest, "wrist")
        self.hand_heights = pair(clip.positions, "wrist")[..., 1]
        self.hand_speeds = size(pair(steps(clip.positions - clip.pelvis[:, None]), "wrist")) * fps
        self.hand_gap = size(self.wrists[0] - self.wrists[1])
        face = (clip.world_matrices[:, None, JOINT["head"], :, 2] @ to_world)[:, 0]
        self.gaze = np.degrees(np.arctan2(face[:, 0], face[:, 2]))
        front = (chest[:, None, :, 2] @ to_world)[:, 0]
        self.twist = np.degrees(np.arctan2(front[:, 0], front[:, 2]))
        self.from_head = pair(local, "wrist") - local[:, JOINT["head"]]
        self.chin = np.degrees(np.arcsin(np.clip(face[:, 1], -1, 1)))

        self.hanging = self.hands[..., 1] < -0.33
        self.arms_down = self.hanging.all(0)
        self.upright = (self.hips > 0.8) & (self.lean < 30) & ~self.aloft
        self.standing = self.upright & (self.hips > 0.9) & (self.lean < 20)
        self.in_place = (self.speed < 0.3) & ~self.aloft
        self.feet_still = running_max(self.foot_speeds.max(0), 2) < 0.35
        self.at_rest = self.standing & self.feet_still & (self.speed < 0.2)
        self.lying = (self.hips < 0.27) & (self.head < 0.45)
        self.kneeling = (self.knee_heights.min(0) < 0.14) & (self.hips > 0.28) & (self.lean < 55)
        feet_ahead = self.ankles[..., 2].mean(0)
        thighs_level = self.knees[..., 1].mean(0) > -0.27
        self.seated = (abs(self.hips - 0.58) < 0.18) & thighs_level & (feet_ahead > 0.22) & (self.lean < 40)
        self.seated &= ~self.kneeling & ~self.aloft & (self.speed < 0.25)
        on_feet = (self.soles.max(0) < 0.08) & (self.knee_heights.min(0) > 0.12)
        self.crouched = (self.hips < 0.64) & (feet_ahead < 0.27) & on_feet & (self.lean < 65)

    def moved(self, start: int, end: int) -> np.ndarray:
        """Metres to the (left, up, forward) between two frames, as the first one faces."""
        travel = self.clip.pelvis[end - 1] - self.clip.pelvis[start]
        return rot.rotate(rot.about_y(-np.radians(self.heading[start])), travel)

    def right_hand_share(self, start: int, end: int) -> float:
        """Of the distance that both hands cover."""
        covered = self.hand_speeds[:, start:end].sum(1) + 1e-6
        return float(covered[RIGHT] / covered.sum())

    def is_right_handed(self, start: int, end: int) -> bool:
        """True of both a clip and its mirror image where the hands are about as busy."""
        return self.right_hand_share(start, end) > 0.465

    def turned(self, start: int, end: int) -> float:
        """Degrees to the right."""
        return float(self.heading[start] - self.heading[end - 1])
