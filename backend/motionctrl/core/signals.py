"""Filters along the first axis, which is time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _neighbours(values: np.ndarray, reach: int) -> np.ndarray:
    padded = values.take(np.arange(-reach, len(values) + reach), axis=0, mode="clip")
    return sliding_window_view(padded, 2 * reach + 1, axis=0)


def smooth(values: np.ndarray, reach: int) -> np.ndarray:
    """A bell-shaped average over `reach` frames to each side."""
    bell = np.hanning(2 * reach + 3)[1:-1]
    return _neighbours(values, reach) @ (bell / bell.sum())


def running_max(values: np.ndarray, reach: int) -> np.ndarray:
    return _neighbours(values, reach).max(axis=-1)


def running_min(values: np.ndarray, reach: int) -> np.ndarray:
    return _neighbours(values, reach).min(axis=-1)


def envelope(values: np.ndarray, reach: int) -> np.ndarray:
    """A smooth curve that is nowhere below `values`."""
    return smooth(running_max(values, reach), reach)


def ease(share: np.ndarray) -> np.ndarray:
    """0 to 1 with no speed or acceleration at either end."""
    t = np.clip(share, 0, 1)
    return t**3 * (10 + t * (6 * t - 15))


def steps(values: np.ndarray) -> np.ndarray:
    """Each frame's difference from the one before; the first repeats the second's."""
    differences = np.diff(values, axis=0)
    return np.concatenate([differences[:1], differences]) if len(differences) else np.zeros_like(values)


def lesser_side(step_sizes: np.ndarray) -> np.ndarray:
    """For each frame, the smaller of the step into it and the step out of it."""
    return np.minimum(step_sizes, np.concatenate([step_sizes[1:], step_sizes[-1:]]))


def spans(holds: np.ndarray) -> list[tuple[int, int]]:
    """The (start, end) of every run of true values, the end excluded."""
    edges = np.flatnonzero(np.diff(holds.astype(int), prepend=0, append=0))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))
