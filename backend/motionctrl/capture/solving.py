"""From one span's landmarks to a clip: lift, fit, stand upright, travel, fill gaps and plant the feet."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from motionctrl.capture.fitting import fitted
from motionctrl.capture.lifter import WEIGHTS, Lifter, View, against_parents
from motionctrl.capture.people import Span
from motionctrl.capture.posture import as_tall_as, on_its_seat
from motionctrl.capture.viewing import view_of
from motionctrl.core import rotations as rot
from motionctrl.core.cleanup import clean_up
from motionctrl.core.clip import Clip
from motionctrl.core.contacts import clearances
from motionctrl.core.media import PHOTO_FRAMES
from motionctrl.core.placement import placed
from motionctrl.core.planting import steady_root
from motionctrl.core.requests import Edit
from motionctrl.core.signals import smooth, spans, steps
from motionctrl.core.skeleton import FEET

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl

WINDOW, OVERLAP = 400, 20  # frames lifted and fitted at once, so that memory is bounded
SHORTEST_FILL = 6  # frames; the lifter bridges shorter gaps by itself
LIKELY_CONTACT = 0.3  # the chance from which a foot starts to be held
TRAVEL_REACH = 8  # frames to each side, over which speeds are compared
SURE_SPEED = 0.15  # m/s that the picture must show beyond the feet, to be fully believed
TILT_REACH = 100  # frames to each side, over which the camera's tilt is averaged


def solve(engine: MotionCtrl, span: Span, seed: int = 0) -> Clip:
    """The span at the model's rate, on the floor, and starting at the origin."""
    view = view_of(span, PHOTO_FRAMES if span.is_photo else span.frames)
    rotations, place, up, step, height, contacts = _lifted(view)
    # The lifter answers for a camera that turns to follow the body. The real one is taken to be steady.
    turn = rot.matrix_to_quaternion(view.turn.double().numpy())
    level = rot.between(smooth(rot.rotate(turn, up), TILT_REACH), np.array([0, 1, 0]))
    to_world = rot.multiply(level, turn)
    rotations[:, 0] = rot.multiply(to_world, rotations[:, 0])
    pelvis = np.cumsum(rot.rotate(to_world, step), axis=0)
    pelvis[:, 1] = smooth(height[:, 0], 1)
    clip, pictured = Clip(rot.continuous(rotations), pelvis), rot.rotate(to_world, place)
    if span.is_photo:
        middle = slice(PHOTO_FRAMES // 2, PHOTO_FRAMES // 2 + 1)
        clip, contacts, pictured = clip[middle], contacts[middle], pictured[middle]
    contacts = np.clip(4 * (contacts - LIKELY_CONTACT), 0, 1)
    clip = _with_pictured_travel(steady_root(_on_the_floor(clip, contacts), contacts), contacts, pictured)
    clip = on_its_seat(as_tall_as(clean_up(clip, contacts, aloft=np.zeros(len(clip), bool)), clip, contacts))
    return placed(_filled(engine, clip, view.visibility.amax(1).numpy() == 0, seed))


def _lifted(view: View) -> list[np.ndarray]:
    """Each joint's quaternion against its parent, the pelvis's place, and the lifter's other answers."""
    lifter, frames = Lifter.load(WEIGHTS).requires_grad_(False), len(view.points)
    pieces = []
    for start in range(0, frames, WINDOW):
        lead = min(start, OVERLAP)
        window = View(*(column[start - lead : start + WINDOW + OVERLAP] for column in view))
        lifted = lifter(window.features()[None])
        turns, place = fitted(lifted.turns[0], window)
        own = rot.matrix_to_quaternion(torch.cat([turns[:, :1], against_parents(turns)], 1).double().numpy())
        own[:, FEET[1::2]] = [1, 0, 0, 0]  # no landmark shows the toes' bend
        others = [column[0].double().numpy() for column in (*lifted[1:4], lifted.contacts.sigmoid())]
        pieces.append([column[lead : lead + WINDOW] for column in (own, place.double().numpy(), *others)])
    return [np.concatenate(column) for column in zip(*pieces, strict=True)]


def _on_the_floor(clip: Clip, contacts: np.ndarray) -> Clip:
    """While a foot is planted, the legs set the body's height."""
    gaps = clearances(clip)[:, FEET].min(1)
    standing = contacts.max(1) + 1e-3
    drop = smooth(gaps * standing, 3) / smooth(standing, 3) * np.minimum(1, 5 * smooth(standing, 5))
    return clip.posed(clip.rotations, clip.pelvis - drop[:, None] * [0, 1, 0])


def _with_pictured_travel(clip: Clip, contacts: np.ndarray, pictured: np.ndarray) -> Clip:
    """Strides towards the camera look short, so a stepping body goes at least as far as it does in the picture.

    The picture never takes travel away, as the camera may be following.
    """
    by_feet, by_picture = (smooth(steps(path) * [1, 0, 1], TRAVEL_REACH) for path in (clip.pelvis, pictured))
    speeds = np.linalg.norm([by_feet, by_picture], axis=-1) * clip.fps
    lifted = 1 - contacts.reshape(-1, 2, 2).max(2).min(1)
    trust = np.clip(2 * smooth(lifted, 6), 0, 1) * np.clip((speeds[1] - speeds[0]) / SURE_SPEED, 0, 1)
    extra = (by_picture - by_feet) * smooth(trust, 3)[:, None]
    return clip.posed(clip.rotations, clip.pelvis + np.cumsum(extra, axis=0))


def _filled(engine: MotionCtrl, clip: Clip, missed: np.ndarray, seed: int) -> Clip:
    """The motion model makes what was not seen."""
    for first, last in spans(missed):
        if last - first >= SHORTEST_FILL:
            made = engine.run(Edit(clip, start=first / clip.fps, end=last / clip.fps, seed=seed)).clip
            assert made is not None
            clip = made
    return clip
