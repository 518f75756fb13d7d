"""Joining and layering clips without pops."""

from collections.abc import Sequence

import numpy as np

from . import rotations as rot
from .clip import Clip, concatenate
from .placement import origin_of, placed
from .seams import pose_offsets, shifted_by
from .signals import ease


def mix(base: Clip, other: Clip, share: np.ndarray, joints: Sequence[int] | None = None) -> Clip:
    """Per frame, `share` of the way from `base` to `other`: for `joints` only, or the whole body."""
    chosen = list(range(base.rotations.shape[1]) if joints is None else joints)
    rotations = base.rotations.copy()
    rotations[:, chosen] = rot.slerp(rotations[:, chosen], other.rotations[:, chosen], share[:, None])
    pelvis = base.pelvis + (other.pelvis - base.pelvis) * share[:, None] * (0 in chosen)
    return base.posed(rotations, pelvis)


def bent_through(clip: Clip, frame: int, pose: Clip, share: np.ndarray) -> Clip:
    """Add `share`, per frame, of the difference between the one-frame `pose` and the clip's `frame`."""
    return shifted_by(clip, pose_offsets(pose, clip[frame:][:1]) * share[:, None, None])


def fading(frames: int, centre: int, reach: float) -> np.ndarray:
    """Per frame: 1 at `centre`, easing to 0 at `reach` frames from it."""
    return ease(1 - abs(np.arange(frames) - centre) / max(reach, 1e-6))


def chained(first: Clip, second: Clip, seconds: float = 0.3) -> Clip:
    """`second` carries on from `first`. They share a frame, and each bends half-way to meet there."""
    second = placed(second, origin_of(first, -1))
    meeting = mix(first[-1:], second[:1], np.array([0.5]))
    reach = seconds * first.fps
    first = bent_through(first, -1, meeting, fading(len(first), len(first) - 1, reach))
    return concatenate([first, bent_through(second, 0, meeting, fading(len(second), 0, reach))[1:]])
