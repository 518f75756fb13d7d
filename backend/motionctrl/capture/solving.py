"""From one span's landmarks to a clip: lift, fit, stand upright, travel, fill gaps and plant the feet."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from motionctrl.capture.fitting import fitted
from motionctrl.capture.lifter import WEIGHTS, Lifter, View, against_parents
from motionctrl.capture.people import Span
from motionctrl.core import rotations as rot
from motionctrl.core.cleanup import clean_up
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.contacts import clearances
from motionctrl.core.placement import placed
from motionctrl.core.planting import steady_root
from motionctrl.core.requests import Edit
from motionctrl.core.signals import smooth, spans
from motionctrl.core.skeleton import FEET

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl

FOCAL_LENGTH = 0.85  # of the picture's longer side: a phone's main lens
NEAR_SIGHTING = 0.11  # s; a frame further than this from any sighting was not seen
PHOTO_FRAMES = 32  # the lifter sees a photo as a body that holds still
WINDOW, OVERLAP = 400, 20  # frames lifted and fitted at once, so that memory is bounded
SHORTEST_FILL = 6  # frames; the lifter bridges shorter gaps by itself
TILT_REACH = 100  # frames to each side, over which the camera's tilt is averaged


def solve(engine: "MotionCtrl", span: Span, seed: int = 0) -> Clip:
    """The span at the model's rate, on the floor, and starting at the origin."""
    still = len(span.sightings) == 1
    view = _view(span, PHOTO_FRAMES if still else round(span.seconds * MODEL_FPS))
    rotations, up, step, height, contacts = _lifted(view)
    # The lifter answers for a camera that turns to follow the body. The real one is taken to be steady.
    turn = rot.matrix_to_quaternion(view.turn.double().numpy())
    level = rot.between(smooth(rot.rotate(turn, up), TILT_REACH), np.array([0, 1, 0]))
    to_world = rot.multiply(level, turn)
    rotations[:, 0] = rot.multiply(to_world, rotations[:, 0])
    pelvis = np.cumsum(rot.rotate(to_world, step), axis=0)
    pelvis[:, 1] = smooth(height[:, 0], 1)
    clip = Clip(rot.continuous(rotations), pelvis)
    if still:
        middle = slice(PHOTO_FRAMES // 2, PHOTO_FRAMES // 2 + 1)
        clip, contacts = clip[middle], contacts[middle]
    clip = _on_the_floor(clip, contacts)
    return placed(_filled(engine, clip, view.visibility.amax(1).numpy() == 0, seed))


def _view(span: Span, frames: int) -> View:
    """The sightings, whenever they were made, at even times."""
    times, sightings = np.array(list(span.sightings)), span.sightings.values()
    wanted = np.minimum(span.start + np.arange(frames) / MODEL_FPS, span.end)

    def evenly(rows: list[np.ndarray]) -> np.ndarray:
        return np.stack([np.interp(wanted, times, column) for column in np.transpose(rows)], axis=1)

    tangents = (evenly([s.pixels for s in sightings]) - complex(*span.size) / 2) / (
        FOCAL_LENGTH * max(span.size)
    )
    after = np.searchsorted(times, wanted)
    seen = np.minimum(times[after] - wanted, abs(wanted - times[after - 1])) < NEAR_SIGHTING
    columns = (
        np.stack([tangents.real, -tangents.imag], axis=-1),
        evenly([s.metres[:, 2] for s in sightings]),
        evenly([s.visibility for s in sightings]) * seen[:, None],
    )
    return View.of(*(torch.tensor(column, dtype=torch.float32) for column in columns))


def _lifted(view: View) -> list[np.ndarray]:
    """Each joint's quaternion against its parent, then the lifter's up, step, height and contacts (0 to 1)."""
    lifter, frames = Lifter.load(WEIGHTS).requires_grad_(False), len(view.points)
    pieces = []
    for start in range(0, frames, WINDOW):
        lead = min(start, OVERLAP)
        window = View(*(column[start - lead : start + WINDOW + OVERLAP] for column in view))
        lifted = lifter(window.features()[None])
        turns = fitted(lifted.turns[0], window)
        own = rot.matrix_to_quaternion(torch.cat([turns[:, :1], against_parents(turns)], 1).double().numpy())
        own[:, FEET[1::2]] = [1, 0, 0, 0]  # no landmark shows the toes' bend
        others = [column[0].double().numpy() for column in (*lifted[1:4], lifted.contacts.sigmoid())]
        pieces.append([column[lead : lead + WINDOW] for column in (own, *others)])
    return [np.concatenate(column) for column in zip(*pieces, strict=True)]


def _on_the_floor(clip: Clip, contacts: np.ndarray) -> Clip:
    """While a foot is planted, the legs set the body's height and travel."""
    contacts = np.clip(4 * (contacts - 0.3), 0, 1)
    gaps = clearances(clip)[:, FEET].min(1)
    standing = contacts.max(1) + 1e-3
    drop = smooth(gaps * standing, 3) / smooth(standing, 3) * np.minimum(1, 5 * smooth(standing, 5))
    clip = clip.posed(clip.rotations, clip.pelvis - drop[:, None] * [0, 1, 0])
    return clean_up(steady_root(clip, contacts), contacts, aloft=np.zeros(len(clip), bool))


def _filled(engine: "MotionCtrl", clip: Clip, missed: np.ndarray, seed: int) -> Clip:
    """The motion model makes what was not seen."""
    for first, last in spans(missed):
        if last - first >= SHORTEST_FILL:
            made = engine.run(Edit(clip, start=first / clip.fps, end=last / clip.fps, seed=seed)).clip
            assert made is not None
            clip = made
    return clip
