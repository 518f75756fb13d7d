"""The paper's measures, on the evaluator's (items, size) vectors."""

from collections.abc import Callable
from math import comb

import numpy as np

from motionctrl.evaluation.findings import Z_95

POOL = 32  # captions among which a clip's own is ranked
RESAMPLES = 200


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """FID: between the Gaussians that fit the two sets."""
    one, other = np.cov(first.T), np.cov(second.T)
    shared = np.sqrt(np.linalg.eigvals(one @ other).real.clip(min=0)).sum()
    return max(
        0.0, float(np.square(first.mean(0) - second.mean(0)).sum() + np.trace(one + other) - 2 * shared)
    )


def nearer_shares(motions: np.ndarray, texts: np.ndarray, takes: np.ndarray) -> np.ndarray:
    """For each clip, the share of other takes' captions that lie nearer to it than its own."""
    likeness, others = motions @ texts.T, takes[:, None] != takes
    return ((likeness > likeness.diagonal()[:, None]) & others).sum(1) / others.sum(1).clip(min=1)


def r_precision(nearer: np.ndarray, rank: int) -> float:
    """The chance that a clip's own caption is in the first `rank` of a pool drawn at random."""
    rivals = POOL - 1
    return float(
        np.mean(sum(comb(rivals, n) * nearer**n * (1 - nearer) ** (rivals - n) for n in range(rank)))
    )


def diversity(motions: np.ndarray) -> float:
    """The mean distance between two clips, of unit vectors."""
    distances = np.sqrt((2 - 2 * motions @ motions.T).clip(min=0))
    return float(distances.sum() / (len(motions) * (len(motions) - 1)))


def with_interval(measure: Callable[[np.ndarray], float], takes: np.ndarray) -> str:
    """`measure` of all rows, with the 95% interval from resampling whole takes."""
    groups = [np.flatnonzero(takes == take) for take in np.unique(takes)]
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    spread = np.std([measure(np.concatenate([groups[index] for index in draw])) for draw in draws])
    return f"{measure(np.arange(len(takes))):.3f} ± {Z_95 * spread:.3f}"
