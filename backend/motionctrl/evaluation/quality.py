"""How physically clean a clip is."""

import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.skeleton import FEET, FEET_HEIGHTS

TOUCHING = 0.025  # m over its standing height, within which a foot's point is on the floor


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


def summary(clips: list[Clip]) -> dict[str, float]:
    return {
        "slide, median clip (cm/s)": float(np.median([mean_slide(clip) for clip in clips])),
        "sinking, 9 clips in 10 (cm)": float(np.percentile([sinking(clip) for clip in clips], 90)),
        "jerk, median clip (m/s³)": float(np.median([jerks(clip).mean() for clip in clips if len(clip) > 3])),
    }
