"""Moving a clip onto a body of other proportions, with the feet as still as they were."""

import numpy as np

from .clip import Clip, FittedClip
from .contacts import foot_contacts
from .parts import LEGS
from .planting import needed_drop
from .reach import LIMBS, reach
from .signals import ease, envelope, spans
from .skeleton import FEET, SMPL_PROPORTIONS, Proportions, joints

HIPS = joints("left_hip", "right_hip")
ALIKE = 1e-4  # m
HEEL_UP = 0.01  # m; from here to twice this, the pivot passes to the toe
TOUCHING = 0.025  # m over its standing height
DROP_SECONDS = 0.15  # over which the pelvis sinks for a long stride


def retargeted(clip: Clip, body: Proportions, same_stance: bool = False) -> Clip:
    """The clip on `body`, whose legs are as long as the clip's own. Wider hips widen the stance, unless `same_stance`.

    The first and last frames depend on their poses alone, so loops still close and idle poses still match.
    """
    frames = (clip.rotations, clip.pelvis, clip.fps)
    copied = Clip(*frames) if body is SMPL_PROPORTIONS else FittedClip(*frames, body)
    own = clip.proportions
    if is_alike(body, own):
        return copied
    shift = (clip.positions[:, HIPS] - copied.positions[:, HIPS]).mean(1)
    shift[:, 1] += (body.feet_heights - own.feet_heights)[::2].mean()
    copied = copied.posed(clip.rotations, clip.pelvis + shift)

    planted = foot_contacts(clip)
    contacts, ankles = planted | (clip.positions[:, FEET, 1] < own.feet_heights + TOUCHING), {}
    for side, leg in enumerate(LEGS):
        pair = slice(2 * side, 2 * side + 2)
        before, after = clip.positions[:, FEET[pair]], copied.positions[:, FEET[pair]]
        # Shins of another length would trace another path, so the ankle keeps its own path under its hip.
        hips = HIPS if same_stance else [LIMBS[leg].top]
        under_hip = (copied.positions[:, hips] - clip.positions[:, hips]).mean(1) + before[:, 0]
        after = after + (under_hip - after[:, 0])[:, None]
        heel, toe = (after[..., 1] - body.feet_heights[pair]).T
        on_toe = ease((heel - toe) / HEEL_UP - 1) * planted[:, 2 * side + 1]
        gaps = (
            (before[..., 1] - own.feet_heights[pair]).min(1),
            (after[..., 1] - body.feet_heights[pair]).min(1),
        )
        ankles[LIMBS[leg]] = after[:, 0] + np.insert(
            _against_drift(before[..., ::2], after[..., ::2], contacts[:, pair], on_toe),
            1,
            gaps[0] - gaps[1],
            axis=1,
        )
    drop = _eased(needed_drop(copied, ankles), max(1, round(DROP_SECONDS * clip.fps)))
    return reach(copied.posed(copied.rotations, copied.pelvis - drop[:, None] * [0, 1, 0]), ankles)


def is_alike(first: Proportions, second: Proportions) -> bool:
    return (
        max(abs(first.offsets - second.offsets).max(), abs(first.feet_heights - second.feet_heights).max())
        < ALIKE
    )


def _against_drift(
    before: np.ndarray, after: np.ndarray, contacts: np.ndarray, on_toe: np.ndarray
) -> np.ndarray:
    """The (frames, 2) shift that makes a foot on the floor pivot as the original does. It is undone in the air.

    The feet are (frames, 2, 2): the ankle's and the toe's places on the floor. The stiller one is the pivot,
    except that a long foot must be `on_toe` sooner.
    """
    count = len(before)
    speeds = np.linalg.norm(np.diff(before, axis=0), axis=-1, keepdims=True)
    stillness = (1e-6 + (contacts[1:] & contacts[:-1]))[..., None] / (speeds + 1e-6) ** 4
    stillness /= stillness.sum(1, keepdims=True)
    pivot = stillness + np.minimum(on_toe[1:], on_toe[:-1])[:, None, None] * ([[0], [1]] - stillness)
    moves = (np.diff(after, axis=0) * pivot - np.diff(before, axis=0) * stillness).sum(1)
    drift = np.cumsum(np.insert(moves, 0, 0, axis=0), axis=0)
    shift, known = np.zeros((count, 2)), contacts.any(1)
    for start, end in spans(known):
        level = np.linspace(drift[0], drift[-1], count) if end - start == count else drift[start:end].mean(0)
        if (start == 0) != (end == count):
            level = drift[0 if start == 0 else -1]
        shift[start:end] = level - drift[start:end]
    known[[0, -1]] = True
    return np.column_stack(
        [np.interp(np.arange(count), np.flatnonzero(known), axis[known]) for axis in shift.T]
    )


def _eased(drop: np.ndarray, frames: int) -> np.ndarray:
    """A smooth curve above `drop` that meets it at both ends."""
    inside = np.minimum(np.arange(len(drop)), np.arange(len(drop))[::-1])
    return drop + (envelope(drop, frames) - drop) * ease(inside / (2 * frames))
