"""Rules for changes of posture, strikes and exercises."""

import numpy as np

from motionctrl.core.signals import running_max, running_min
from motionctrl.data.body import LEFT, RIGHT, Body, size
from motionctrl.data.windows import (
    Window,
    changes,
    excursions,
    frames,
    padded,
    poses,
    runs,
    sustained,
)


def rises(b: Body, source: np.ndarray, within: float) -> list[Window]:
    return padded(changes(source & (b.effort < 0.3), b.standing, within), b.frames, 0.5, 0.7)


def on_the_spot(b: Body, windows: list[Window]) -> list[Window]:
    tidy = [
        (a, z)
        for a, z in windows
        if b.hands[:, a:z, 1].max() < 0.02 and b.hands[:, [a, z - 1], 1].max() < -0.15
    ]
    return [(a, z) for a, z in tidy if size(b.moved(a, z)[::2]) < 0.7 and abs(b.turned(a, z)) < 45]


def on_floor(b: Body) -> np.ndarray:
    return b.lying | (b.hips < 0.22)


def picks_up(b: Body) -> list[Window]:
    reaches = (b.hand_heights[RIGHT] < 0.35) & (b.hand_heights[RIGHT] < b.hand_heights[LEFT] + 0.08)
    spells = excursions(b.standing, reaches, 4.5)
    return padded(
        [w for w in spells if size(b.moved(*w)) < 0.7 and b.hips[w[0] : w[1]].min() > 0.3], b.frames, 0.6, 0.6
    )


def bows(b: Body) -> list[Window]:
    spells = excursions(b.lean < 15, (b.lean > 33) & (b.trunk[:, 2] > 0.5), 4.5)
    tidy = (b.hips > 0.8) & (b.soles.max(0) < 0.08) & (b.hand_heights.min(0) > 0.4) & (b.lean < 105)
    tidy &= (b.hand_speeds.max(0) < 1.6) & (b.hands[..., 1].max(0) < 0.05)
    return padded(
        [(a, z) for a, z in spells if tidy[a:z].all() and size(b.moved(a, z)) < 0.4], b.frames, 0.6, 0.6
    )


def kicks(b: Body, course: float | None = None) -> list[Window]:
    foot = b.ankles[RIGHT]
    out = (b.soles[RIGHT] > 0.35) & (size(foot[:, ::2]) > 0.55) & (running_max(b.foot_speeds[RIGHT], 4) > 3.2)
    if course is not None:
        out &= abs(np.degrees(np.arctan2(foot[:, 0], foot[:, 2])) - course) < 30
    windows = padded(runs(out & (b.lean < 80), 0, 0.3), b.frames, 1.0, 1.1)
    return [
        (a, z) for a, z in windows if b.soles[LEFT, a:z].max() < 0.3 and b.soles[:, [a, z - 1]].max() < 0.15
    ]


def punches(b: Body) -> list[Window]:
    fist = b.hands[RIGHT]
    out = (size(fist[:, ::2]) > 0.46) & (abs(fist[:, 1]) < 0.22) & (fist[:, 2] > 0.15)
    hits = runs(out & (running_max(b.hand_speeds[RIGHT], 3) > 3.8) & (b.lean < 45))
    windows = padded([(a, z) for a, z in hits if z - a < frames(0.8)], b.frames, 0.8, 0.8)
    leads = [
        (a, z)
        for a, z in windows
        if b.hand_speeds[RIGHT, a:z].max() > 1.6 * b.hand_speeds[LEFT, a:z].max()
        and z - a > frames(1.4)
        and len(runs(out[a:z])) == 1
    ]
    return [(a, z) for a, z in leads if not out[a] and not out[z - 1] and b.soles[:, a:z].max() < 0.2]


def balances(b: Body) -> list[Window]:
    one_leg = (b.soles[LEFT] > 0.18) & (b.soles[RIGHT] < 0.04) & (b.foot_speeds[RIGHT] < 0.3) & (b.hips > 0.8)
    one_leg &= b.lean < 50
    return poses((b.soles.max(0) < 0.04) & b.upright, one_leg, 1.2) + sustained(one_leg, 2.5)


def cartwheels(b: Body) -> list[Window]:
    on_hands = (
        (b.lean > 130) & (b.hand_heights.min(0) < 0.25) & (size(b.ankles[LEFT] - b.ankles[RIGHT]) > 0.6)
    )
    windows = padded(runs(on_hands, 0, 0.4), b.frames, 1.3, 1.3)
    return [(a, z) for a, z in windows if b.lean[[a, z - 1]].max() < 60]


def jumping_jacks(b: Body) -> list[Window]:
    def swings(signal: np.ndarray, least: float) -> np.ndarray:
        return running_max(signal, 11) - running_min(signal, 11) > least

    stance = b.ankles[LEFT, :, 0] - b.ankles[RIGHT, :, 0]
    return sustained(
        swings(b.hands[..., 1].min(0), 0.6) & swings(stance, 0.25) & (b.lean < 25) & b.in_place, 1.0
    )


def squats(b: Body) -> list[Window]:
    tidy = (b.soles.max(0) < 0.12) & (b.lean < 65)
    tidy &= abs(b.ankles[LEFT, :, 2] - b.ankles[RIGHT, :, 2]) < 0.25
    return padded(
        [(a, z) for a, z in excursions(b.hips > 0.86, b.hips < 0.7, 3) if tidy[a:z].all()],
        b.frames,
        0.35,
        0.35,
    )


def lunges(b: Body) -> list[Window]:
    split = (b.ankles[RIGHT, :, 2] - b.ankles[LEFT, :, 2] > 0.6) & (b.hips < 0.75) & (b.lean < 40)
    return padded(excursions(b.hips > 0.88, split, 4), b.frames, 0.7, 0.7)
