"""Rules that find actions in a clip, each named as in `actions.toml`.

They look for the right side only: every clip is also read mirrored.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from motionctrl.core.signals import running_max, running_min, smooth
from motionctrl.data.body import Body, size
from motionctrl.data.windows import (
    Window,
    changes,
    excursions,
    frames,
    padded,
    poses,
    runs,
    settles,
    slices,
    sustained,
    trimmed,
)

Rule = Callable[[Body], list[Window]]
LEFT, RIGHT = 0, 1
FORWARD, TO_RIGHT, BACK = 0, -90, 180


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


def rises(b: Body, source: np.ndarray, within: float) -> list[Window]:
    return padded(changes(source & (b.effort < 0.3), b.standing, within), b.frames, 0.5, 0.7)


def on_the_spot(b: Body, windows: list[Window]) -> list[Window]:
    tidy = [
        (a, z)
        for a, z in windows
        if b.hands[:, a:z, 1].max() < 0.02 and b.hands[:, [a, z - 1], 1].max() < -0.15
    ]
    return [(a, z) for a, z in tidy if size(b.moved(a, z)[::2]) < 0.7 and abs(b.turned(a, z)) < 45]


def with_quiet_arms(b: Body, windows: list[Window]) -> list[Window]:
    quiet = (b.hand_speeds.max(0) < 1.5) & (b.hands[..., 1].max(0) < -0.15)
    return [(a, z) for a, z in windows if quiet[a:z].mean() > 0.92 and b.arms_down[a]]


def on_floor(b: Body) -> np.ndarray:
    return b.lying | (b.hips < 0.22)


def crawling(b: Body) -> np.ndarray:
    return (running_min(b.hand_heights.min(0), 5) < 0.15) & (b.lean > 55) & (b.hips < 0.7) & (b.speed > 0.1)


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
    out = (size(fist[:, ::2]) > 0.43) & (abs(fist[:, 1]) < 0.22) & (fist[:, 2] > 0.15)
    hits = runs(out & (running_max(b.hand_speeds[RIGHT], 3) > 2.4) & (b.lean < 45))
    windows = padded([(a, z) for a, z in hits if z - a < frames(0.8)], b.frames, 0.8, 0.8)
    leads = [
        (a, z) for a, z in windows if b.hand_speeds[RIGHT, a:z].max() > 1.2 * b.hand_speeds[LEFT, a:z].max()
    ]
    return [(a, z) for a, z in leads if not out[a] and not out[z - 1] and b.soles[:, a:z].max() < 0.2]


def throws(b: Body) -> list[Window]:
    hand, speed = b.hands[RIGHT], b.hand_speeds[RIGHT]
    wound_up = running_max((hand[:, 1] > 0.02) & (hand[:, 2] < 0.15), 5)
    release = (
        (speed > 3.8) & wound_up & (np.gradient(hand[:, 2]) > 0.04) & (speed > 1.3 * b.hand_speeds[LEFT])
    )
    return padded(runs(release, 0, 0.6), b.frames, 1.2, 1.0)


def wiggles(signal: np.ndarray, least: float) -> np.ndarray:
    """Where a signal swings to and fro at least twice in a second and a half."""
    ripple = signal - smooth(signal, 8)
    side = np.sign(ripple) * (abs(ripple) > least)
    moments = np.flatnonzero(side)
    crossings = np.zeros(len(signal))
    crossings[moments[1:][np.diff(side[moments]) != 0]] = 1
    return smooth(crossings, 14) > 0.085


def waving(b: Body, side: int = RIGHT) -> np.ndarray:
    up = (b.hands[side, :, 1] > -0.05) & (b.wrists[side, :, 1] > b.elbows[side, :, 1] + 0.1)
    return up & wiggles(b.hands[side, :, 0], 0.012) & (abs(b.chest_hands[side, :, 0]) > 0.15) & (b.lean < 30)


def clapping(b: Body) -> np.ndarray:
    near = (
        (running_min(b.hand_gap, 5) < 0.17)
        & (b.hands[..., 2].min(0) > 0.1)
        & (b.hands[..., 1].min(0) > -0.36)
    )
    return near & wiggles(b.hand_gap, 0.012)


def overhead(b: Body) -> np.ndarray:
    return (b.hands[..., 1] > 0.33) & (b.lean < 25)


def outstretched(b: Body) -> np.ndarray:
    return (b.hands[..., 0] * [[1], [-1]] > 0.43) & (abs(b.hands[..., 1]) < 0.18) & (b.lean < 25)


def ahead(b: Body) -> np.ndarray:
    return (b.hands[..., 2] > 0.43) & (abs(b.hands[..., 1]) < 0.18) & (b.lean < 25)


def akimbo(b: Body) -> np.ndarray:
    outward = np.array([[1], [-1]])
    at_hip = size(b.wrists * np.array([[[1, 1, 1]], [[-1, 1, 1]]]) - [0.19, 0.11, 0.0]) < 0.11
    return at_hip & ((b.elbows[..., 0] - b.wrists[..., 0]) * outward > 0.1) & (b.lean < 25)


def folded(b: Body) -> np.ndarray:
    at_chest = (
        (abs(b.chest_hands[..., 1]) < 0.13) & (b.chest_hands[..., 2] < 0.3) & (b.chest_hands[..., 2] > 0.05)
    )
    return at_chest.all(0) & (b.chest_hands[LEFT, :, 0] < b.chest_hands[RIGHT, :, 0]) & (b.lean < 45)


def steady_hands(b: Body) -> np.ndarray:
    return b.hand_speeds < 0.7


# Held or repeated arm actions: where each shows, and whether it takes both arms.
ARM_ACTIONS: dict[str, tuple[Callable[[Body], np.ndarray], bool]] = {
    "wave": (waving, False),
    "wave_both": (lambda b: waving(b) & waving(b, LEFT), True),
    "clap": (clapping, True),
    "arm_up": (lambda b: (overhead(b) & steady_hands(b))[RIGHT], False),
    "arms_up": (lambda b: (overhead(b) & steady_hands(b)).all(0), True),
    "arm_out": (lambda b: (outstretched(b) & steady_hands(b))[RIGHT], False),
    "arms_out": (lambda b: (outstretched(b) & steady_hands(b)).all(0), True),
    "point": (lambda b: (ahead(b) & steady_hands(b))[RIGHT], False),
    "arms_forward": (lambda b: (ahead(b) & steady_hands(b)).all(0), True),
    "hand_on_hip": (lambda b: (akimbo(b) & steady_hands(b))[RIGHT], False),
    "hands_on_hips": (lambda b: (akimbo(b) & steady_hands(b)).all(0), True),
    "arms_crossed": (lambda b: folded(b) & steady_hands(b).all(0), True),
}


def arm_action(b: Body, name: str) -> list[Window]:
    """An arm action from a plain stand, with nothing else going on."""
    shows, both = ARM_ACTIONS[name]
    quiet = b.upright & b.in_place & (both or b.hands[LEFT, :, 1] < -0.25)
    windows = poses(b.arms_down, shows(b), 1.0)
    return [(a, z) for a, z in windows if quiet[a:z].all() and abs(b.turned(a, z)) < 30]


def scanning(b: Body) -> np.ndarray:
    return (running_max(b.gaze, 35) > 25) & (running_min(b.gaze, 35) < -25)


def looks_around(b: Body, during: np.ndarray) -> list[Window]:
    windows = sustained(during & scanning(b), 2.5)
    return [(a, z) for a, z in windows if b.gaze[a:z].max() > 28 and b.gaze[a:z].min() < -28]


def balances(b: Body) -> list[Window]:
    one_leg = (b.soles[LEFT] > 0.18) & (b.soles[RIGHT] < 0.04) & (b.foot_speeds[RIGHT] < 0.3) & (b.hips > 0.8)
    one_leg &= b.lean < 50
    return poses((b.soles.max(0) < 0.04) & b.upright, one_leg, 1.2) + sustained(one_leg, 2.5)


def climbs(b: Body, direction: int) -> list[Window]:
    found = []
    rising = smooth(np.gradient(running_min(b.clearance, 6)), 14) * direction > 0.003
    for start, end in padded(runs(rising, 1.0, 1.0), b.frames, 0.7, 0.4):
        gain = (b.clearance[end - 1] - b.clearance[start]) * direction
        if gain > 0.35 and b.clearance[[start, end - 1]].min() < 0.05 and b.lean[start:end].max() < 50:
            found.append((start, end))
    return found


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


def active(b: Body) -> list[Window]:
    """A short clip whole, or slices of a long one, without the waiting."""
    start, end = trimmed(b.effort, 0, b.frames)
    if end - start <= frames(8):
        return [(start, end)]
    windows = slices(start, end, (4.0, 6.0))
    efforts = [b.effort[a:z].mean() for a, z in windows]
    return [
        window for window, effort in zip(windows, efforts, strict=True) if effort >= 0.7 * np.median(efforts)
    ]


RULES: dict[str, Rule] = {
    "active": active,
    "moving": lambda b: [
        w for w in sustained((b.speed > 0.2) & (abs(b.course) < 45), 1.0) if abs(b.turned(*w)) < 70
    ],
    "walk_forward": lambda b: travels(b, plain_walking, FORWARD, 0.9, 1.5),
    "walk_slowly": lambda b: travels(b, plain_walking, FORWARD, 0.35, 0.8),
    "walk_fast": lambda b: travels(b, walking, FORWARD, 1.5),
    "walk_backward": lambda b: travels(b, plain_walking, BACK, 0.45),
    "walk_diagonally": lambda b: travels(b, plain_walking, -45, 0.5),
    "sidestep": lambda b: travels(b, sidling, TO_RIGHT, 0.3),
    "step_aside": partial(steps_taken, course=TO_RIGHT, count=1),
    "run_forward": lambda b: travels(b, running, FORWARD, 2.3),
    "jog": lambda b: travels(b, running, FORWARD, 1.8, 3.0),
    "sprint": lambda b: travels(b, running, FORWARD, 3.6),
    "run_backward": lambda b: travels(b, lambda b: b.upright & (b.speed > 0.9), BACK, 1.5),
    "run_in_place": lambda b: sustained(
        b.upright & b.in_place & wiggles(b.soles[LEFT] - b.soles[RIGHT], 0.05)
    ),
    "walk_stop": lambda b: padded(
        changes(plain_walking(b) & (b.speed > 0.9), b.at_rest, 1.5), b.frames, 1.8, 0.8
    ),
    "run_stop": lambda b: padded(changes(running(b) & (b.speed > 2), b.speed < 0.2, 2), b.frames, 1.5, 0.8),
    **{f"steps_forward_{n}": partial(steps_taken, course=FORWARD, count=n) for n in range(1, 6)},
    **{f"steps_back_{n}": partial(steps_taken, course=BACK, count=n) for n in range(1, 4)},
    "turn": lambda b: turns(b, 60, 125),
    "turn_around": lambda b: turns(b, 150, 215),
    "spin": lambda b: turns(b, 310, 800),
    "walk_turn": lambda b: turns(b, 60, 125, walking),
    "walk_turn_around": lambda b: turns(b, 150, 215, walking),
    "run_turn": lambda b: turns(b, 40, 140, running),
    "walk_circle": lambda b: circles(b, walking),
    "run_circle": lambda b: circles(b, running),
    "jump_up": jumps,
    "jump_forward": lambda b: jumps(b, FORWARD),
    "jump_sideways": lambda b: jumps(b, TO_RIGHT),
    "jump_turn": lambda b: jumps(b, turn=(140, 220)),
    "jump_spin": lambda b: jumps(b, turn=(260, 420)),
    "hop": hops,
    "sit_down": lambda b: [w for w in settles(b.standing, b.seated, 2.5) if abs(b.turned(*w)) < 60],
    "sitting": lambda b: sustained(b.seated & (b.effort < 0.15), 2.5),
    "stand_up": lambda b: rises(b, b.seated, 3),
    "sit_on_floor": lambda b: settles(b.standing, (b.hips < 0.22) & (b.lean < 50), 6),
    "crouch": lambda b: on_the_spot(b, settles(b.standing, b.crouched & (b.hand_heights.min(0) > 0.1), 2)),
    "crouching": lambda b: sustained(b.crouched & b.in_place & (b.effort < 0.2)),
    "uncrouch": lambda b: on_the_spot(b, rises(b, b.crouched, 2)),
    "kneel": lambda b: on_the_spot(b, settles(b.standing, b.kneeling, 3.5)),
    "lie_down": lambda b: settles(b.standing, b.lying, 8),
    "sink_to_lie": lambda b: settles(b.hips > 0.36, b.lying & (b.effort < 0.3), 7),
    "lying": lambda b: sustained(b.lying & (b.effort < 0.2), 1.0),
    "get_up": lambda b: rises(b, on_floor(b), 7),
    "rise_from_lying": lambda b: padded(changes(b.lying, b.hips > 0.36, 5), b.frames, 1.0, 1.0),
    "crawl": lambda b: sustained(crawling(b) & (abs(b.course) < 50)),
    "crawl_backward": lambda b: sustained(crawling(b) & (abs(b.course) > 130)),
    "pick_up": picks_up,
    "bow": bows,
    "kick": kicks,
    "front_kick": lambda b: kicks(b, FORWARD),
    "punch": punches,
    "throw": throws,
    **{name: partial(arm_action, name=name) for name in ARM_ACTIONS},
    "look_around": lambda b: with_quiet_arms(b, looks_around(b, b.standing & b.in_place)),
    "sit_look_around": lambda b: looks_around(b, b.seated),
    "look_aside": lambda b: poses(abs(b.gaze) < 15, b.at_rest & b.arms_down & (b.gaze < -45)),
    "look_up": lambda b: poses(abs(b.chin) < 12, b.at_rest & b.arms_down & (b.chin > 28), 0.3),
    "look_down": lambda b: poses(abs(b.chin) < 12, b.at_rest & b.arms_down & (b.chin < -35)),
    "walk_look_around": lambda b: looks_around(b, walking(b) & (abs(b.course) < 30) & (abs(b.turning) < 30)),
    "lean_forward": lambda b: with_quiet_arms(
        b, poses(b.lean < 15, (b.trunk[:, 2] > 0.45) & (b.lean < 65) & (b.hips > 0.85) & b.feet_still)
    ),
    "lean_back": lambda b: with_quiet_arms(
        b, poses(b.lean < 12, (b.trunk[:, 2] < -0.3) & (b.hips > 0.8) & b.feet_still, 0.3)
    ),
    "lean_aside": lambda b: with_quiet_arms(
        b, poses(b.lean < 12, (b.trunk[:, 0] < -0.38) & (abs(b.trunk[:, 2]) < 0.3) & (b.hips > 0.85), 0.2)
    ),
    "touch_toes": lambda b: poses(
        b.lean < 20, (b.lean > 95) & (b.hips > 0.82) & (b.hand_heights.max(0) < 0.35), 0.2
    ),
    "knee_up": lambda b: poses(
        b.soles.max(0) < 0.04,
        (b.knees[RIGHT, :, 1] > -0.22)
        & (b.ankles[RIGHT, :, 2] < 0.45)
        & b.upright
        & (b.speed < 0.3)
        & (b.soles[LEFT] < 0.04)
        & (b.hand_speeds.max(0) < 1),
        0.5,
    ),
    "balance": balances,
    "climb_up": lambda b: climbs(b, 1),
    "climb_down": lambda b: climbs(b, -1),
    "cartwheel": cartwheels,
    "jumping_jacks": jumping_jacks,
    "squat": squats,
    "lunge": lunges,
    "idle": lambda b: sustained(b.at_rest & b.arms_down & (b.effort < 0.1) & (abs(b.gaze) < 25), 2.4),
    "dancing": lambda b: sustained(
        (b.effort > 0.3) & (b.hips > 0.65) & (smooth(b.hand_speeds.mean(0), 15) > 0.45), 1.8
    ),
}
