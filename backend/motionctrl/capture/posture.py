"""Two last corrections to where a captured pelvis is, for a body that stands and for one that sits."""

from collections.abc import Iterator

import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.parts import LEGS
from motionctrl.core.reach import LIMBS, reach
from motionctrl.core.signals import running_min, smooth, spans
from motionctrl.data.body import Body

BOTH_LEGS = [LIMBS[leg] for leg in LEGS]
MOST_RISE = 0.06  # m
HIGHEST_SEAT = 0.76  # m, of the pelvis
SHORTEST_SIT = 1.0  # s
SETTLING = 4  # frames to each side
SHUFFLE = 0.25  # m; hips that go further from their place have left it


def as_tall_as(clip: Clip, fitted: Clip, contacts: np.ndarray) -> Clip:
    """Planting the feet sinks the body on its knees; raise it until they are as straight as in `fitted`.

    It never pulls a planted foot away. A foot in the air is dragged along.
    """
    spare: list[np.ndarray] = []
    wanted: list[np.ndarray] = []
    for leg, planted in zip(BOTH_LEGS, contacts.reshape(-1, 2, 2).max(2).T, strict=True):
        x, down, z = (clip.positions[:, leg.top] - clip.positions[:, leg.end]).T
        seen = np.linalg.norm(fitted.positions[:, leg.top] - fitted.positions[:, leg.end], axis=-1)
        for rises, length in ((wanted, seen), (spare, leg.length(clip.proportions))):
            rises.append(np.sqrt(np.maximum(length**2 - x * x - z * z, 0)) - down + MOST_RISE * (1 - planted))
    rise = np.minimum(smooth(np.min(wanted, 0), 2), smooth(running_min(np.min(spare, 0), 1), 1))
    standing = smooth(((contacts.max(1) > 0.5) & (clip.pelvis[:, 1] > HIGHEST_SEAT)).astype(float), 2)
    return _shifted(clip, np.outer(np.clip(rise, 0, MOST_RISE) * standing, [0, 1, 0]))


def on_its_seat(clip: Clip) -> Clip:
    """As the trunk folds, the estimator's hips wander over the buttocks; hold them where they sat."""
    body, shift = Body(clip), np.zeros_like(clip.pelvis)
    hips = clip.positions[:, [leg.top for leg in BOTH_LEGS]].mean(1)
    for frames in _sittings(body):
        misses = np.median(hips[frames[body.seated[frames]]], axis=0) - hips[frames]
        if np.linalg.norm(misses, axis=-1).max() < SHUFFLE:
            settled = smooth(
                running_min(np.isin(np.arange(len(clip)), frames).astype(float), SETTLING), SETTLING
            )
            shift[frames] = misses * settled[frames, None]
    return _shifted(clip, shift) if shift.any() else clip


def _shifted(clip: Clip, shift: np.ndarray) -> Clip:
    """The pelvis moves, and the ankles stay."""
    ankles = {leg: clip.positions[:, leg.end] for leg in BOTH_LEGS}
    return reach(clip.posed(clip.rotations, clip.pelvis + shift), ankles)


def _sittings(body: Body) -> Iterator[np.ndarray]:
    """The frames from sitting up plainly to last doing so, without having risen in between."""
    for first, last in spans(body.hips < HIGHEST_SEAT):
        plain = first + np.flatnonzero(body.seated[first:last])
        if len(plain) >= SHORTEST_SIT * body.clip.fps:
            yield np.arange(plain[0], plain[-1] + 1)
