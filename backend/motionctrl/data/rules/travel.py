"""Rules for walking, running, turning, jumping and climbing."""

from collections.abc import Callable

import numpy as np

from motionctrl.core.signals import running_max, running_min, smooth
from motionctrl.data.body import FORWARD, LEFT, RIGHT, Body, size
from motionctrl.data.windows import (
    Window,
    excursions,
    frames,
    padded,
    runs,
    slices,
    sustained,
)


def heading_towards(b: Body, course: float, tolerance: float = 25) -> np.ndarray:
    return abs((b.course - course + 180) % 360 - 180) < tolerance


def airborne(b: Body) -> np.ndarray:
    return (b.clearance > 0.035) & ~b.aloft


def walking(b: Body) -> np.ndarray:
    return b.upright & (b.speed > 0.25) & (b.speed < 2.0) & ~running_max(airborne(b), 6)


def running(b: Body) -> np.ndarray:
    elbows_bent = smooth(b.hands[..., 1].mean(0), 8) > -0.41
    return (
        (b.hips > 0.75)
        & (b.hips < 1.16)
        & (b.lean < 35)
        & ~b.aloft
        & (b.speed > 1.3)
        & (elbows_bent | (b.speed > 2.4))
    )


def travels(
    b: Body, gait: Callable, course: float, slowest: float = 0.0, fastest: float = 9.0
) -> list[Window]:
    """Straight travel, together with its start from a stand and its stop where the clip has them."""
    found = []
    for start, end in runs(gait(b) & heading_towards(b, course) & (abs(b.turning) < 28), 0.8, 0.4):
        if not slowest <= np.percentile(b.speed[start:end], 70) <= fastest:
            continue
        early, late = max(0, start - frames(1)), end + frames(1)
        before, after = np.flatnonzero(b.at_rest[early:start]), np.flatnonzero(b.at_rest[end:late])
        start = max(0, early + int(before[-1]) - 4) if len(before) else start
        end = min(b.frames, end + int(after[0]) + 6) if len(after) else end
        found += [window for window in slices(start, end) if abs(b.turned(*window)) < 30]
    return found


def any_gait(b: Body, course: float = FORWARD) -> list[Window]:
    """Fairly straight travel, however it is done."""
    going = (b.speed > 0.2) & heading_towards(b, course, 45) & (abs(b.turning) < 60)
    return [window for window in sustained(going, 1.0) if abs(b.turned(*window)) < 45]


def is_straight_walk(b: Body, start: int, end: int) -> bool:
    left, _, ahead = b.moved(start, end)
    return bool(b.arms_down[start:end].all() and np.ptp(b.heading[start:end]) < 30 and ahead > 3 * abs(left))


def plain_walking(b: Body) -> np.ndarray:
    return walking(b) & b.arms_down & (b.lean < 18) & (b.hips > 0.88)


def sidling(b: Body) -> np.ndarray:
    return b.upright & (b.speed > 0.15)


def steps_taken(b: Body, course: float, count: int) -> list[Window]:
    """From a stand to a stand; a last step that only brings the feet together does not count."""
    found = []
    for start, end in excursions(b.at_rest, b.speed > 0.15, 6):
        swings = sum(len(runs(speed[start:end] > 0.6, 0.1)) for speed in b.foot_speeds)
        left, _, ahead = b.moved(start, end)
        on_course = abs((np.degrees(np.arctan2(left, ahead)) - course + 180) % 360 - 180) < 25
        steady = b.upright[start:end].all() and not airborne(b)[start:end].any()
        steady = steady and b.arms_down[start:end].all()
        if swings == count + 1 and on_course and steady and np.hypot(left, ahead) > 0.35 * count:
            found += [(start, end)] * (abs(b.turned(start, end)) < 30)
    return padded(found, b.frames, 0.4, 0.5)


def turns(b: Body, least: float, most: float, gait: Callable | None = None) -> list[Window]:
    """Turns to the right: on the spot, or in the middle of travel."""
    lead = 0.3 if gait is None else 1.3
    found = []
    for start, end in padded(runs(b.turning < -22, 0.3, 0.3), b.frames, lead, lead + 0.1):
        if gait is None:
            fits = size(b.moved(start, end)) < 0.8 and b.speed[[start, end - 1]].max() < 0.4
        else:
            fits = gait(b)[start:end].mean() > 0.7 and (abs(b.course[[start, end - 1]]) < 35).all()
        upright = b.upright[start:end].mean() > 0.9 and b.clearance[start:end].max() < 0.1
        calm_arms = least > 250 or gait is not None or b.arms_down[start:end].mean() > 0.7
        if fits and upright and calm_arms and least < b.turned(start, end) < most:
            found.append((start, end))
    return found


def circles(b: Body, gait: Callable) -> list[Window]:
    curving = gait(b) & (b.turning < -15) & (b.speed > 0.5) & heading_towards(b, FORWARD, 40)
    windows = [window for run in runs(curving, 3, 0.8) for window in slices(*run, (4.0, 5.0, 6.0, 7.0, 8.0))]
    return [window for window in windows if 270 < b.turned(*window) < 420]


def jumps(b: Body, course: float | None = None, turn: tuple[float, float] = (-35, 35)) -> list[Window]:
    """One jump from a stand, off both feet: in place, or along `course`."""
    found = []
    flights = [(start, end) for start, end in runs(airborne(b), 0.15) if b.hips[start:end].max() > 1.08]
    for (takeoff, landing), (start, end) in zip(flights, padded(flights, b.frames, 1.1, 1.0), strict=True):
        left, _, ahead = b.moved(start, end)
        distance, towards = np.hypot(left, ahead), np.degrees(np.arctan2(left, ahead))
        aimed = (
            distance < 0.45
            if course is None
            else distance > 0.55 and abs((towards - course + 180) % 360 - 180) < 30
        )
        alone = sum(start < other_end and other < end for other, other_end in flights) == 1
        whole = (
            takeoff - start > 7
            and end - landing > 7
            and b.speed[start] < 0.6
            and b.lean[start:end].max() < 75
        )
        level = np.ptp(b.soles[:, (takeoff + landing) // 2]) < 0.15 and not b.aloft[start:end].any()
        if aimed and alone and whole and level and turn[0] < b.turned(start, end) < turn[1]:
            found.append((start, end))
    return found


def hops(b: Body) -> list[Window]:
    one_up = b.soles[LEFT] > b.soles[RIGHT] + 0.07
    bouncing = (running_max(b.hips, 8) - running_min(b.hips, 8) > 0.08) & running_max(b.clearance > 0.02, 10)
    return sustained(one_up & bouncing & (b.lean < 40) & ~b.aloft)


def crawling(b: Body) -> np.ndarray:
    return (running_min(b.hand_heights.min(0), 5) < 0.15) & (b.lean > 55) & (b.hips < 0.7) & (b.speed > 0.1)


def climbs(b: Body, direction: int) -> list[Window]:
    found = []
    rising = smooth(np.gradient(running_min(b.clearance, 6)), 14) * direction > 0.003
    for start, end in padded(runs(rising, 1.0, 1.0), b.frames, 0.7, 0.4):
        gain = (b.clearance[end - 1] - b.clearance[start]) * direction
        if gain > 0.35 and b.clearance[[start, end - 1]].min() < 0.05 and b.lean[start:end].max() < 50:
            found.append((start, end))
    return found
