"""How physically clean a clip is."""

from collections.abc import Sequence

import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.contacts import clearances
from motionctrl.core.signals import running_max, running_min
from motionctrl.core.skeleton import FEET, FEET_HEIGHTS, JOINT

TOUCHING = 0.025  # m over its standing height, within which a foot's point is on the floor
HOVERING, LONGEST_JUMP = 0.05, 1.0  # m, s
# Capsules as their two joints and their radius in metres, and the limbs that must stay out of each.
_FOREARMS = (("left_elbow", "left_wrist"), ("right_elbow", "right_wrist"))
SOLIDS = {
    ("pelvis", "spine3", 0.1): _FOREARMS,
    ("spine3", "head", 0.08): _FOREARMS,
    ("left_hip", "left_knee", 0.06): _FOREARMS,
    ("right_hip", "right_knee", 0.06): _FOREARMS,
    ("left_knee", "left_ankle", 0.05): (("right_knee", "right_ankle"),),
}


def foot_heights(clip: Clip) -> np.ndarray:
    return clip.positions[:, FEET, 1] - FEET_HEIGHTS


def slides(clip: Clip) -> np.ndarray:
    """Per step between frames, in cm/s: the speed over the floor of the stillest touching point, or NaN."""
    touching = foot_heights(clip) < TOUCHING
    speeds = np.linalg.norm(np.diff(clip.positions[:, FEET, ::2], axis=0), axis=-1) * clip.fps * 100
    slowest = np.where(touching[1:] & touching[:-1], speeds, np.inf).min(1)
    return np.where(np.isfinite(slowest), slowest, np.nan)


def jerks(clip: Clip) -> np.ndarray:
    """The joints' mean jerk, in m/s³, for each run of four frames."""
    return np.linalg.norm(np.diff(clip.positions, 3, axis=0), axis=-1).mean(1) * clip.fps**3


def mean_slide(clip: Clip) -> float:
    measured = slides(clip)
    return float(np.nanmean(measured)) if np.isfinite(measured).any() else 0.0


def sinking(clip: Clip) -> float:
    """The deepest that a foot goes under the floor, in cm. A heel counts when the foot is upright."""
    upright = clip.world_matrices[:, FEET, 1, 1] > 0.8
    return float(max(0, -np.where(upright, foot_heights(clip), clip.positions[:, FEET, 1]).min() * 100))


def floating(clip: Clip) -> np.ndarray:
    """The frames in which the whole body hovers for longer than a jump. Stairs and ladders count too."""
    reach = round(LONGEST_JUMP * clip.fps / 2)
    return running_max(running_min(clearances(clip).min(1) > HOVERING, reach), reach)


def piercing(clip: Clip) -> np.ndarray:
    """The frames in which the axis of a forearm or a shin lies inside another part of the body."""

    def at(joint: str) -> np.ndarray:
        return clip.positions[:, None, JOINT[joint]]

    inside = np.zeros(len(clip), bool)
    for (base, tip, radius), limbs in SOLIDS.items():
        axis = at(tip) - at(base)
        for start, end in limbs:
            points = at(start) + np.linspace(0, 1, 5)[:, None] * (at(end) - at(start)) - at(base)
            along = ((points * axis).sum(-1) / (axis * axis).sum(-1)).clip(0, 1)
            inside |= (np.linalg.norm(points - along[..., None] * axis, axis=-1) < radius).any(1)
    return inside


def summary(clips: Sequence[Clip]) -> dict[str, float]:
    return {
        "slide, median clip (cm/s)": float(np.median([mean_slide(clip) for clip in clips])),
        "sinking, 9 clips in 10 (cm)": float(np.percentile([sinking(clip) for clip in clips], 90)),
        "floating (% of frames)": 100 * float(np.concatenate([floating(clip) for clip in clips]).mean()),
        "a limb in the body (% of frames)": 100
        * float(np.concatenate([piercing(clip) for clip in clips]).mean()),
        "jerk, median clip (m/s³)": float(np.median([jerks(clip).mean() for clip in clips if len(clip) > 3])),
    }
