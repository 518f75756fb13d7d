"""A clip's way over the floor, apart from the body's sway: what an engine's root bone carries."""

import numpy as np

from .clip import Clip
from .placement import headings, origin_of, placed
from .signals import smooth

SWAY_SECONDS = 0.8  # to each side; a bell of this reach averages a stride's sway away


def ground_path(clip: Clip) -> np.ndarray:
    """(frames, 3) points on the floor. It starts and ends right under the pelvis, so loops stay loops."""
    return _steadied(clip.pelvis * [1, 0, 1], clip.fps)


def steady_headings(clip: Clip) -> np.ndarray:
    return _steadied(headings(clip), clip.fps)


def in_place(clip: Clip) -> Clip:
    """The body keeps its sway, its jumps and its turns, but stays where it starts."""
    path = ground_path(clip)
    return clip.posed(clip.rotations, clip.pelvis - path + path[0])


def mirrored_in_place(clip: Clip) -> Clip:
    """Left and right swapped, starting on the same spot and facing the same way."""
    return placed(clip.mirrored(), origin_of(clip))


def _steadied(values: np.ndarray, fps: float) -> np.ndarray:
    reach = max(1, round(SWAY_SECONDS * fps))
    padding = [(reach, reach)] + [(0, 0)] * (values.ndim - 1)
    return smooth(np.pad(values, padding, mode="reflect", reflect_type="odd"), reach)[reach:-reach]
