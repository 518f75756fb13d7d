"""Making new motion meet existing motion exactly, in place, pose and speed."""

import numpy as np

from . import rotations as rot
from .clip import Clip, concatenate
from .placement import Origin, headings
from .signals import ease, smooth, steps

SPEED_FADE = 0.25  # s over which a difference in speed dies away


def pose_offsets(target: Clip, actual: Clip) -> np.ndarray:
    """(frames, 23, 3): each joint's turn from `actual` to `target`, then the pelvis's shift."""
    turns = rot.quaternion_to_axis_angle(rot.multiply(target.rotations, rot.invert(actual.rotations)))
    return np.concatenate([turns, (target.pelvis - actual.pelvis)[:, None]], axis=1)


def shifted_by(clip: Clip, offsets: np.ndarray) -> Clip:
    rotations = rot.multiply(rot.axis_angle_to_quaternion(offsets[:, :-1]), clip.rotations)
    return clip.posed(rotations, clip.pelvis + offsets[:, -1])


def led_from(clip: Clip, past: Clip, seconds: float) -> Clip:
    """Open `clip`, whose first frames stand for those of `past`, with exactly those.

    Its difference from them is carried on, and fades within `seconds` and before its last frame.
    """
    count = len(past)
    offsets = pose_offsets(past, clip[:count])
    rest = clip[count:]
    time = np.arange(1.0, len(rest) + 1)[:, None, None]

    def fade(over: float) -> np.ndarray:
        return ease(1 - time / max(1, min(over * clip.fps, len(rest))))

    drift = steps(offsets)[-1] * time * fade(SPEED_FADE)
    return concatenate([past, shifted_by(rest, offsets[-1] * fade(seconds) + drift)])


def led_into(clip: Clip, future: Clip, seconds: float) -> Clip:
    """As `led_from`, for the clip's end."""
    return led_from(clip[::-1], future[::-1], seconds)[::-1]


def with_momentum(clip: Clip, frames: int) -> Clip:
    """The clip, then `frames` more in which its last speeds die away."""
    speed = pose_offsets(clip[-1:], clip[-2:][:1])
    coast = np.cumsum(0.8 ** np.arange(1, frames + 1))[:, None, None]
    return concatenate([clip, shifted_by(held(clip[-1:], frames), speed * coast)])


def held(pose: Clip, frames: int) -> Clip:
    return Clip(pose.rotations.repeat(frames, axis=0), pose.pelvis.repeat(frames, axis=0), pose.fps)


def turned_along(clip: Clip, turns: np.ndarray) -> Clip:
    """Each frame, and the step into it, turned about the vertical by its own angle."""
    quaternions = rot.about_y(turns)
    rotations = clip.rotations.copy()
    rotations[:, 0] = rot.multiply(quaternions, rotations[:, 0])
    strides = rot.rotate(quaternions[1:], np.diff(clip.pelvis, axis=0))
    return Clip(rotations, np.cumsum(np.concatenate([clip.pelvis[:1], strides]), axis=0), clip.fps)


def steered(clip: Clip, start: int, end: int, target: Origin, contacts: np.ndarray) -> Clip:
    """Bend the path after frame `start` so that frame `end` stands at `target`, mostly while feet are lifted."""
    lifted = 1 - np.minimum(contacts[:, :2].max(1), contacts[:, 2:].max(1))
    inside = np.clip((np.arange(len(clip)) - start) / (end - start), 0, 1)
    pace = (smooth(lifted, 4) + 0.1) * np.minimum(3 * np.sin(np.pi * inside), 1) + 1e-6 * (
        np.diff(inside, prepend=0) > 0
    )
    share = np.cumsum(pace) / pace.sum()
    clip = turned_along(clip, share * rot.wrap_angle(target.heading - headings(clip)[end]))
    miss = (target.point - clip.pelvis[end]) * [1, 0, 1]
    return Clip(clip.rotations, clip.pelvis + share[:, None] * miss, clip.fps)
