"""Rules for what the arms and the head do."""

from collections.abc import Callable

import numpy as np

from motionctrl.core.signals import running_max, running_min, smooth
from motionctrl.data.body import LEFT, RIGHT, Body, size
from motionctrl.data.windows import (
    Window,
    poses,
    sustained,
)


def with_quiet_arms(b: Body, windows: list[Window]) -> list[Window]:
    quiet = (b.hand_speeds.max(0) < 1.5) & (b.hands[..., 1].max(0) < -0.15)
    return [(a, z) for a, z in windows if quiet[a:z].mean() > 0.92 and b.arms_down[a]]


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
    elbows_low = (b.elbows - b.wrists + b.hands)[..., 1] < -0.13
    return (
        (at_chest & elbows_low).all(0)
        & (b.chest_hands[LEFT, :, 0] < b.chest_hands[RIGHT, :, 0])
        & (b.lean < 45)
    )


def at_head(b: Body) -> np.ndarray:
    return (size(b.from_head - [0, 0.08, 0]) < 0.22) & (b.from_head[..., 1] > 0.02) & (b.lean < 25)


def behind_back(b: Body) -> np.ndarray:
    return (
        (b.wrists[..., 2].max(0) < -0.1)
        & (b.hand_gap < 0.3)
        & (b.hands[..., 1].max(0) < -0.25)
        & (b.lean < 25)
    )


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
    "hand_on_head": (lambda b: (at_head(b) & steady_hands(b))[RIGHT], False),
    "hands_behind": (lambda b: behind_back(b) & steady_hands(b).all(0), True),
    "arms_crossed": (lambda b: folded(b) & steady_hands(b).all(0), True),
}


def arm_action(b: Body, name: str) -> list[Window]:
    """An arm action from a plain stand, with nothing else going on."""
    shows, both = ARM_ACTIONS[name]
    quiet = b.upright & b.in_place & (both or b.hands[LEFT, :, 1] < -0.25)
    windows = poses(b.arms_down & ~shows(b), shows(b), 1.0)
    return [(a, z) for a, z in windows if quiet[a:z].all() and abs(b.turned(a, z)) < 30]


def twists(b: Body) -> list[Window]:
    both_ways = (running_max(b.twist, 25) > 22) & (running_min(b.twist, 25) < -22)
    return sustained(both_ways & b.upright & b.in_place, 2)


def scanning(b: Body) -> np.ndarray:
    return (running_max(b.gaze, 35) > 25) & (running_min(b.gaze, 35) < -25)


def looks_around(b: Body, during: np.ndarray) -> list[Window]:
    windows = sustained(during & scanning(b), 2.5)
    return [(a, z) for a, z in windows if b.gaze[a:z].max() > 28 and b.gaze[a:z].min() < -28]
