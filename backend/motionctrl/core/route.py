"""A line over the floor, measured along its length."""

import numpy as np

from .placement import Origin
from .signals import smooth

SPACING = 0.05  # m between a route's samples, unless it is very long
MAX_SAMPLES = 200_000
CORNER_SAMPLES = 6  # a sharp corner is rounded over this many to each side
NEAR = 0.25  # m; a body this close to a path's start is on it


class Route:
    """Through (points, 2) x and z."""

    def __init__(self, points: np.ndarray) -> None:
        along = _lengths(points)
        even = np.linspace(0, along[-1], int(np.clip(along[-1] / SPACING, 2, MAX_SAMPLES)))
        samples = np.stack([np.interp(even, along, axis) for axis in points.T], axis=1)
        padded = np.pad(
            samples, [(CORNER_SAMPLES, CORNER_SAMPLES), (0, 0)], mode="reflect", reflect_type="odd"
        )
        self.points = smooth(padded, CORNER_SAMPLES)[CORNER_SAMPLES:-CORNER_SAMPLES]
        self.along = _lengths(self.points)
        self.length = float(self.along[-1])
        self.courses = smooth(np.unwrap(np.arctan2(*np.gradient(self.points, axis=0).T)), CORNER_SAMPLES)

    def point_at(self, distances: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(distances, self.along, axis) for axis in self.points.T], axis=1)

    def course_at(self, distances: np.ndarray) -> np.ndarray:
        """Radians to the left of +Z, unwrapped."""
        return np.interp(distances, self.along, self.courses)


def approach(start: Origin, points: np.ndarray) -> np.ndarray:
    """`points`, led up to by a curve that sets off from `start` the way that it faces."""
    here, facing = start.point[::2], np.array([np.sin(start.heading), np.cos(start.heading)])
    distance = float(np.linalg.norm(points[0] - here))
    if distance < NEAR and len(points) > 1:
        return np.concatenate([here[None], points[1:]])
    # A target straight behind needs a nudge to one side, or the curve would fold back on itself.
    towards = (points[0] - here) / max(distance, 1e-6)
    aside = np.array([facing[1], -facing[0]])
    nudge = aside * np.copysign(max(0, -facing @ towards), aside @ towards)
    control = here + (facing + nudge) * min(0.7, distance / 3)
    # The bend is made near the start, and the rest is straight.
    joins = control + (points[0] - control) * min(1, 1.5 / max(distance, 1e-6))
    t = np.linspace(0, 1, 30)[:, None]
    return np.concatenate([(1 - t) ** 2 * here + 2 * t * (1 - t) * control + t * t * joins, points])


def _lengths(points: np.ndarray) -> np.ndarray:
    return np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=-1))
