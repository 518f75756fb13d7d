"""Where a clip stands and which way it faces."""

from dataclasses import dataclass

import numpy as np

from . import rotations as rot
from .clip import Clip


@dataclass(frozen=True)
class Origin:
    """A spot on the floor, and a heading in radians to the left of +Z."""

    x: float = 0.0
    z: float = 0.0
    heading: float = 0.0

    @property
    def point(self) -> np.ndarray:
        return np.array([self.x, 0.0, self.z])


WORLD = Origin()


def headings(clip: Clip) -> np.ndarray:
    """The pelvis's twist about the vertical, unwrapped, in radians.

    Unlike the hip axis, the twist stays steady when the body tips sideways. It is undefined upside
    down, so there the heading is held, and catches up as the body comes upright.
    """
    w, _, y, _ = clip.rotations[:, 0].T
    twist = 2 * np.arctan2(y, w)
    trust = np.clip(4 * (w * w + y * y) - 1, 0, 1) ** 2  # 1 with the spine level or above, 0 from 30° below
    heading = twist.copy()
    for frame in np.flatnonzero(trust[1:] < 1) + 1:
        heading[frame] = heading[frame - 1] + trust[frame] * rot.wrap_angle(twist[frame] - heading[frame - 1])
    return np.unwrap(heading)


def origin_of(clip: Clip, frame: int = 0) -> Origin:
    x, _, z = clip.pelvis[frame].tolist()
    return Origin(x, z, float(headings(clip[: frame % len(clip) + 1])[-1]))


def placed(clip: Clip, origin: Origin = WORLD, frame: int = 0) -> Clip:
    """The clip turned and slid over the floor, so that `frame` stands at `origin`."""
    own = origin_of(clip, frame)
    turn = rot.about_y(origin.heading - own.heading)
    return clip.moved(turn, origin.point - rot.rotate(turn, own.point))
