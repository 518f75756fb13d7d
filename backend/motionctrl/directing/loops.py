"""Clips whose last frame meets their first, in pose and in speed."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from motionctrl.core.blending import mix
from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.likeness import efforts, pose_distances
from motionctrl.core.placement import Origin, headings, origin_of, placed
from motionctrl.core.planting import plant_feet
from motionctrl.core.seams import held, led_into, steered, turned_along
from motionctrl.core.signals import ease, running_min, smooth
from motionctrl.directing.acting import act
from motionctrl.directing.bridging import model_intervals
from motionctrl.directing.paths import at_gait
from motionctrl.directing.performing import Stretch, joined
from motionctrl.directing.planning import Wish, is_done_once
from motionctrl.directing.progress import finish
from motionctrl.model.networks import Networks

RETIMING = 1.4  # a cycle may be this much longer or shorter than asked, before it is retimed
FREE_PERIODS = (16, 90)  # frames, of a loop of no given length
SPARE_FRAMES = 50  # generated beyond the loop's length, to choose its start from
STRAIGHT = np.radians(50)  # a cycle that turns less is meant to turn not at all
SEAM_SECONDS = 0.6


def cycle(
    networks: Networks, wish: Wish, seconds: float | None, fps: float, chance: np.random.Generator
) -> Generator[Clip, None, Clip]:
    """A loop of the action. Its last frame is its first, moved on by one cycle's travel."""
    count = None if seconds is None else max(3, round(seconds * fps))
    period = None if count is None else (count - 1) * MODEL_FPS / fps
    if is_done_once(networks, wish.prompt) and wish.gait is None:
        take = yield from _there_and_back(networks, wish, period, chance)
    else:
        shortest, longest = FREE_PERIODS if period is None else (period / RETIMING, period * RETIMING)
        long = yield from act(
            networks, replace(wish, frames=round(longest) + SPARE_FRAMES, goes_on=True), chance
        )
        take = _best_cycle(long, shortest, longest, period)
    count = count or round((len(take.clip) - 1) * fps / MODEL_FPS) + 1
    # Feet are planted at the final tempo, to the nearest of the model's frames.
    take = _retimed(take, model_intervals(count - 1, fps) + 1)
    tempo = (count - 1) / fps / ((len(take.clip) - 1) / MODEL_FPS)
    gait = wish.gait and (wish.gait[0] * tempo, wish.gait[1] * tempo)
    return _seamless(take, gait, count, fps)


def _retimed(take: Stretch, frames: int) -> Stretch:
    times = np.linspace(0, len(take.clip) - 1, frames)
    return Stretch(take.clip.sampled(times, MODEL_FPS), take.contacts[times.round().astype(int)])


def _there_and_back(
    networks: Networks, wish: Wish, period: float | None, chance: np.random.Generator
) -> Generator[Clip, None, Stretch]:
    """An action that is done once starts from its own first pose, held, and returns to it."""
    draft = finish(act(networks, wish, chance))
    rest = held(draft.clip[:1], 2)
    frames = len(draft.clip) + 8 if period is None else max(2, round(period) - 1)
    take = yield from act(networks, replace(wish, frames=frames, past=rest, future=rest), chance)
    return joined([draft[:1], take])


def _best_cycle(long: Stretch, shortest: float, longest: float, wanted: float | None) -> Stretch:
    frames = np.arange(len(long.clip))
    period = frames - frames[:, None]
    spent = efforts(long.clip).cumsum()
    liveliness = (spent - spent[:, None]) / np.maximum(period, 1)
    allowed = (period >= max(2, shortest)) & (period <= max(3, longest)) & (frames[:, None] > 0)
    cost = pose_distances(long.clip, long.clip) + 0.12 * (1 - liveliness / liveliness[allowed].max())
    # A cut hides best in mid-stance, away from a foot's landing or leaving.
    standing = smooth(running_min(long.contacts.max(1), 1), 2)
    cost += 0.03 * (2 - standing - standing[:, None])
    if wanted is not None:
        cost += 0.3 * abs(np.log(np.maximum(period, 1) / wanted))
    start, end = np.unravel_index(np.where(allowed, cost, np.inf).argmin(), cost.shape)
    return long[start : end + 1]


def _seamless(take: Stretch, gait: tuple[float, float] | None, count: int, fps: float) -> Clip:
    """Close the cycle, then plant the feet on three cycles in a row and keep the middle one."""
    clip, period = placed(take.clip), len(take.clip) - 1
    turn = headings(clip)[-1]
    straight = abs(turn) < STRAIGHT or gait is not None
    if straight:
        clip = turned_along(clip, -turn * np.linspace(0, 1, len(clip)))
    clip = _facing_its_travel(clip, gait, take.contacts)
    end = replace(origin_of(clip, -1), heading=origin_of(clip).heading) if straight else origin_of(clip, -1)
    clip = led_into(clip, placed(clip[:1], end), SEAM_SECONDS)
    laps = [clip]
    for _ in range(2):
        laps.append(placed(clip, origin_of(laps[-1], -1))[1:])
    contacts = np.concatenate([take.contacts, take.contacts[1:], take.contacts[1:]])
    rounded = _rounded_at(_rounded_at(concatenate(laps), period), 2 * period)
    # The cycle's two ends need not agree on which foot is down, so the closed motion has its say.
    contacts = np.maximum(contacts, foot_contacts(rounded))
    contacts[[period, 2 * period]] = take.contacts[[0, -1]].max(0)
    planted = plant_feet(rounded, contacts, np.ones(len(contacts), bool))
    middle = planted.sampled(np.linspace(period, 2 * period, count), fps)
    middle = led_into(middle, placed(middle[:1], origin_of(middle, -1)), middle.seconds)
    # Rounding turns the pelvis a little at the seam. To undo that would turn a straight cycle's travel.
    return placed(middle, replace(origin_of(clip), heading=origin_of(middle if straight else clip).heading))


def _facing_its_travel(clip: Clip, gait: tuple[float, float] | None, contacts: np.ndarray) -> Clip:
    """Travel at exactly the gait; without one, none at all if there is little, else along the nearest axis."""
    if gait is not None:
        return at_gait(Stretch(clip, contacts), gait, None).clip
    end = origin_of(clip, -1)
    if np.hypot(end.x, end.z) < 0.15 * clip.seconds:
        return steered(clip, 0, len(clip) - 1, Origin(0, 0, end.heading), contacts)
    course = np.arctan2(end.x, end.z)
    astray = course - np.round(course / (np.pi / 4)) * np.pi / 4
    return placed(clip, Origin(heading=-astray)) if abs(end.heading) < STRAIGHT else clip


def _rounded_at(clip: Clip, seam: int) -> Clip:
    """Take the kink out of a seam: each side bends half-way to the other's speed."""
    frames = np.arange(len(clip))
    average = mix(
        clip.sampled(frames - 1, clip.fps), clip.sampled(frames + 1, clip.fps), np.full(len(clip), 0.5)
    )
    return mix(clip, average, 0.5 * ease(1 - abs(frames - seam) / 3))
