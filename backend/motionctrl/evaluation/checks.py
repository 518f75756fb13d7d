"""Geometric checks of whether a clip shows an action. Each is named as in the prompt files."""

from collections.abc import Callable

import numpy as np

from motionctrl.evaluation.geometry import SIDES, SIGN, Geometry, episodes, swings

Check = Callable[[Geometry], bool | np.bool_]
SidedCheck = Callable[[Geometry, str], bool]


def pace(g: Geometry) -> float:
    return float(np.percentile(g.ground_speed, 80))


def strides(g: Geometry) -> int:
    return swings(g.offset("left_ankle", "right_ankle")[:, 2], 0.15)


def walks(g: Geometry, direction: int = 1) -> bool:
    ahead = g.travel[2] * direction
    on_foot = g.standing.mean() > 0.8 and strides(g) >= 2 and (g.clearance > 0.04).mean() < 0.1
    return bool(on_foot and ahead > 0.8 and ahead > 2 * abs(g.travel[0]) and pace(g) < 2.1)


def runs(g: Geometry, direction: int = 1) -> bool:
    fast = pace(g) > (1.8 if direction > 0 else 1.3)
    return bool(fast and g.travel[2] * direction > 1.5 and strides(g) >= 2 and g.lean.mean() < 40)


def sidesteps(g: Geometry, side: str) -> bool:
    across = np.cumsum(g.velocity[:, 0]) / g.fps * SIGN[side]
    return bool(across.max() > max(0.35, -2 * across.min(), abs(g.travel[2])) and g.lean.max() < 45)


def circles(g: Geometry, side: str) -> bool:
    return bool(g.facing[-1] * SIGN[side] > 180 and g.travel[2] > 2)


def turns(g: Geometry, side: str) -> bool:
    return bool(45 < g.facing[-1] * SIGN[side] < 200 and g.standing.mean() > 0.8)


def jump_count(g: Geometry) -> int:
    return episodes((g.clearance > 0.05) & (g.height("pelvis") > 1.05))


def jumps(g: Geometry) -> bool:
    return bool(jump_count(g) and g.clearance[0] < 0.05 and g.clearance[-5:].min() < 0.05)


def hops(g: Geometry) -> bool:
    raised = max((g.sole(side) > g.clearance + 0.08).mean() for side in SIDES)
    return bool(raised > 0.4 and swings(g.height("pelvis"), 0.05) >= 4 and g.clearance.max() > 0.025)


def crouches(g: Geometry) -> bool:
    low = (g.height("pelvis") < 0.68) & (g.clearance < 0.05) & (g.height("head") > g.height("pelvis") + 0.1)
    return g.lasts(low & ~g.lying, 0.4) and bool(g.height("pelvis").min() > 0.2)


def kneels(g: Geometry) -> bool:
    knee = np.minimum(g.height("left_knee"), g.height("right_knee"))
    return g.lasts((knee < 0.15) & (g.height("pelvis") > 0.25) & (g.lean < 60), 0.5)


def crawls(g: Geometry) -> bool:
    hands_down = np.minimum(g.height("left_wrist"), g.height("right_wrist")) < 0.2
    return g.lasts(hands_down & (g.lean > 55) & (g.height("pelvis") < 0.75), 1.5) and g.displacement > 0.5


def picks_up(g: Geometry) -> bool:
    hand = np.minimum(g.height("left_wrist"), g.height("right_wrist"))
    return bool(hand.min() < 0.45 and g.standing[hand.argmin() :].any() and not g.lying.any())


def bows(g: Geometry) -> bool:
    deepest = g.lean.argmax()
    returns = g.lean[: deepest + 1].min() < 20 and g.lean[deepest:].min() < 20
    forward = g.offset("neck", "pelvis")[deepest, 2] > 0
    return bool(30 < g.lean[deepest] < 110 and returns and forward and g.height("pelvis").min() > 0.72)


def kicks(g: Geometry, side: str) -> bool:
    foot = g.at(f"{side}_ankle")
    reach = np.linalg.norm(g.offset(f"{side}_ankle", "pelvis")[:, ::2], axis=-1)
    strikes = ((foot[:, 1] > 0.4) & (reach > 0.5)).any() and g.speed(foot).max() > 3
    highest = foot[:, 1].max() >= max(g.height(f"{other}_ankle").max() for other in SIDES)
    return bool(strikes and highest and g.lean.max() < 100 and abs(g.travel[2]) < 3)


def punches(g: Geometry, side: str) -> bool:
    arm = g.hand(side)
    out = (np.hypot(arm[:, 0], arm[:, 2]) > 0.42) & (abs(arm[:, 1]) < 0.25) & (arm[:, 2] > 0.1)
    fast = g.speed(g.at(f"{side}_wrist") - g.at("pelvis")) > 2
    just_fast = np.convolve(fast, np.ones(5))[: len(fast)] > 0
    return bool((out & just_fast).any() and g.lean.max() < 60)


def throws(g: Geometry, side: str) -> bool:
    arm, speed = g.hand(side), g.speed(g.at(f"{side}_wrist") - g.at("pelvis"))
    release = int(speed.argmax())
    before, after = arm[max(0, release - 15) : release + 1], arm[release : release + 8]
    forward = after[:, 2].max() - before[:, 2].min() > 0.35
    return bool(speed[release] > 2.8 and forward and max(before[:, 1].max(), after[:, 1].max()) > 0)


def waves(g: Geometry, side: str) -> bool:
    arm = g.hand(side)
    up = (arm[:, 1] > -0.08) & (g.offset(f"{side}_wrist", f"{side}_elbow")[:, 1] > 0.08)
    return g.lasts(up, 0.6) and max(swings(arm[up, axis], 0.04) for axis in (0, 2)) >= 3


def claps(g: Geometry) -> bool:
    front = np.minimum(g.hand("left")[:, 2], g.hand("right")[:, 2]) > 0.1
    return swings(g.hand_gap[front], 0.04) >= 4 and bool(g.hand_gap[front].min() < 0.2)


def overhead(g: Geometry, side: str) -> np.ndarray:
    return g.height(f"{side}_wrist") > g.height("head") + 0.05


def raises(g: Geometry, side: str) -> bool:
    other = SIDES[side == "left"]
    return g.lasts(overhead(g, side) & (g.hand(other)[:, 1] < -0.1), 0.3)


def arm_out(g: Geometry, side: str) -> np.ndarray:
    return (g.hand(side)[:, 0] > 0.38) & (abs(g.hand(side)[:, 1]) < 0.25)


def hand_on_hip(g: Geometry, side: str) -> np.ndarray:
    wrist = g.offset(f"{side}_wrist", "pelvis") * [SIGN[side], 1, 1]
    elbow = g.offset(f"{side}_elbow", f"{side}_wrist")[:, 0] * SIGN[side]
    return (np.linalg.norm(wrist - [0.2, 0.1, 0], axis=-1) < 0.16) & (elbow > 0.06)


def crosses_arms(g: Geometry) -> bool:
    left, right = g.offset("left_wrist", "spine3"), g.offset("right_wrist", "spine3")
    at_chest = (np.maximum(abs(left[:, 1]), abs(right[:, 1])) < 0.22) & (
        np.maximum(left[:, 2], right[:, 2]) < 0.32
    )
    return g.lasts(at_chest & (left[:, 0] < right[:, 0]), 0.5)


def balances(g: Geometry) -> bool:
    one_up = max(int((g.sole(side) > 0.12).sum()) for side in SIDES)
    return one_up >= 1.2 * g.fps and g.displacement < 0.8 and bool(g.clearance.max() < 0.08)


def cartwheels(g: Geometry) -> bool:
    feet = np.minimum(g.height("left_ankle"), g.height("right_ankle"))
    hands = np.minimum(g.height("left_wrist"), g.height("right_wrist"))
    inverted = (feet > g.height("head") + 0.3) & (hands < 0.25)
    return bool(inverted.any() and g.displacement > 0.7 and g.height("head")[-1] > 1.1)


def jumping_jacks(g: Geometry) -> bool:
    stance = g.offset("left_ankle", "right_ankle")[:, 0]
    return min(swings(g.hand(side)[:, 1], 0.5) for side in SIDES) >= 3 and swings(stance, 0.15) >= 3


def lunges(g: Geometry) -> bool:
    stance = np.linalg.norm(g.offset("left_ankle", "right_ankle")[:, ::2], axis=-1)
    return g.lasts((stance > 0.65) & (g.height("pelvis") < 0.78) & (g.lean < 55), 0.3)


def dances(g: Geometry) -> bool:
    arms = np.mean([g.speed(g.hand(side)) for side in SIDES])
    hips = g.speed(g.at("pelvis")).mean()
    return bool(arms > 0.35 and hips > 0.12 and g.displacement < 0.5 * g.clip.seconds and g.clip.seconds > 2)


def idles(g: Geometry) -> bool:
    return bool(g.standing.all() and g.displacement < 0.3 and 0.002 < g.speed(g.clip.positions).mean() < 0.15)


def looks_around(g: Geometry) -> bool:
    return bool(np.ptp(g.gaze) > 50)


def upside_down(g: Geometry) -> np.ndarray:
    return g.lean > 125


def flips(g: Geometry) -> bool:
    feet = np.minimum(g.height("left_ankle"), g.height("right_ankle"))
    return bool((upside_down(g) & (feet > 0.8)).any() and g.standing[-1] and not g.lasts(upside_down(g), 1.2))


def ducks(g: Geometry) -> bool:
    head = g.height("head")
    return bool(min(head[0], head[-1]) - head.min() > 0.2 and g.displacement < 1 and not g.lying.any())


def arms_ahead(g: Geometry, side: str) -> np.ndarray:
    return (np.hypot(g.hand(side)[:, 0], g.hand(side)[:, 2]) > 0.33) & (g.hand(side)[:, 1] > -0.25)


def sneaks(g: Geometry) -> bool:
    low = g.height("head").mean() < 1.45 and g.height("pelvis").min() > 0.5
    return bool(low and g.travel[2] > 0.7 and strides(g) >= 2 and pace(g) < 1.5)


def swims(g: Geometry) -> bool:
    strokes = min(swings(g.hand(side)[:, 2], 0.2) for side in SIDES)
    return bool((g.lean > 60).mean() > 0.8 and g.height("pelvis").mean() > 0.4 and strokes >= 2)


def uppercuts(g: Geometry, side: str) -> bool:
    fist = g.at(f"{side}_wrist")
    rises = np.gradient(fist[:, 1]).max() * g.fps > 2.5
    return bool(rises and g.hand(side)[:, 1].max() > 0.1 and g.lean.max() < 60 and g.displacement < 1)


def either_side(check: SidedCheck) -> Check:
    return lambda g: any(check(g, side) for side in SIDES)


def steps_forward(count: int) -> Check:
    """A closing step that only brings the feet together may be counted or not."""

    def check(g: Geometry) -> bool:
        taken = sum(episodes(g.speed(g.at(f"{side}_ankle")) > 0.7) for side in SIDES)
        return taken in (count, count + 1) and bool(g.travel[2] > 0.25 * count)

    return check


def _more_than_other(check: SidedCheck, effort: Callable[[Geometry, str], float]) -> SidedCheck:
    return lambda g, side: check(g, side) and max(SIDES, key=lambda each: effort(g, each)) == side


ACTIONS: dict[str, Check] = {
    "walk_forward": walks,
    "walk_backward": lambda g: walks(g, -1),
    "run_forward": runs,
    "run_backward": lambda g: runs(g, -1),
    "sidestep": either_side(sidesteps),
    "walk_circle": either_side(circles),
    "turn_around": lambda g: 130 < abs(g.facing[-1]) < 240 and g.standing.mean() > 0.8,
    "spin": lambda g: np.ptp(g.facing) > 290 and g.travel[2] < 2,
    "jump_up": lambda g: jumps(g) and g.displacement < 0.7,
    "jump_forward": lambda g: g.clearance.max() > 0.06 and g.travel[2] > 0.5 and strides(g) < 5,
    "hop": hops,
    "sit_down": lambda g: g.standing[:5].any() and g.seated[-1],
    "stand_up": lambda g: g.seated[:5].any() and g.standing[-1],
    "crouch": crouches,
    "kneel": kneels,
    "lie_down": lambda g: not g.lying[0] and g.lying[-1],
    "get_up": lambda g: g.height("pelvis")[0] < 0.35 and g.standing[-1],
    "crawl": crawls,
    "pick_up": picks_up,
    "bow": bows,
    "kick": either_side(kicks),
    "punch": either_side(punches),
    "throw": either_side(throws),
    "wave": either_side(waves),
    "clap": claps,
    "arms_up": lambda g: g.lasts(overhead(g, "left") & overhead(g, "right"), 0.3),
    "arm_up": either_side(raises),
    "arms_out": lambda g: g.lasts(arm_out(g, "left") & arm_out(g, "right"), 0.5),
    "arms_crossed": crosses_arms,
    "hands_on_hips": lambda g: g.lasts(hand_on_hip(g, "left") & hand_on_hip(g, "right"), 0.5),
    "balance": balances,
    "climb": lambda g: g.clearance.max() - g.clearance[0] > 0.25 and g.lasts(g.clearance > 0.15, 0.9),
    "cartwheel": cartwheels,
    "jumping_jacks": jumping_jacks,
    "squats": lambda g: swings(g.height("pelvis"), 0.2) >= 3 and g.displacement < 0.6,
    "lunge": lunges,
    "dance": dances,
    "idle": idles,
    "look_around": lambda g: looks_around(g) and g.displacement < 1,
    "walk_look_around": lambda g: walks(g) and looks_around(g),
    "walk_wave": lambda g: walks(g) and either_side(waves)(g),
}

# Words that games need.
GAMES: dict[str, Check] = {
    "fall": lambda g: g.standing[0] and g.lying[-1] and np.diff(g.height("head")).min() * g.fps < -1.5,
    "flip": flips,
    "handstand": lambda g: g.lasts(upside_down(g) & (g.height("pelvis") > 0.8), 1.0),
    "roll": lambda g: (upside_down(g) & (g.height("pelvis") < 0.9)).any() and g.displacement > 1,
    "duck": ducks,
    "sneak": sneaks,
    "zombie_walk": lambda g: (
        g.travel[2] > 0.6 and (arms_ahead(g, "left") & arms_ahead(g, "right")).mean() > 0.5
    ),
    "aim": either_side(lambda g, side: g.lasts(arms_ahead(g, side) & (g.speed(g.hand(side)) < 0.4), 1.0)),
    "swim": swims,
    "uppercut": either_side(uppercuts),
    "jump_kick": lambda g: ((g.clearance > 0.08) & (np.maximum(g.sole("left"), g.sole("right")) > 0.8)).any(),
    "flap": lambda g: min(swings(g.hand(side)[:, 1], 0.25) for side in SIDES) >= 3 and g.lean.max() < 60,
}

SIDED: dict[str, SidedCheck] = {
    "raise": raises,
    "wave": _more_than_other(waves, lambda g, side: g.hand(side)[:, 1].mean()),
    "punch": _more_than_other(punches, lambda g, side: g.speed(g.at(f"{side}_wrist")).max()),
    "kick": kicks,
    "turn": turns,
    "sidestep": sidesteps,
    "circle": circles,
}

MANNER: dict[str, Check] = {
    "walk_slowly": lambda g: walks(g) and pace(g) < 0.9,
    "walk_fast": lambda g: walks(g) and pace(g) > 1.35,
    "jump_once": lambda g: jump_count(g) == 1,
    "jump_twice": lambda g: jump_count(g) == 2,
    "jump_three_times": lambda g: jump_count(g) == 3,
    "two_steps": steps_forward(2),
    "three_steps": steps_forward(3),
    "four_steps": steps_forward(4),
}

# What is asked of one redone part: its kind, and the check given its side.
PARTS: dict[str, tuple[str, SidedCheck]] = {
    "wave": ("arm", waves),
    "raise": ("arm", lambda g, side: g.lasts(overhead(g, side), 0.3)),
    "punch": ("arm", punches),
    "arm_out": ("arm", lambda g, side: g.lasts(arm_out(g, side), 0.5)),
    "hand_on_hip": ("arm", lambda g, side: g.lasts(hand_on_hip(g, side), 0.5)),
    "kick": ("leg", kicks),
    "knee_up": ("leg", lambda g, side: g.lasts(g.offset(f"{side}_knee", f"{side}_hip")[:, 1] > -0.18, 0.2)),
    "lean_forward": (
        "torso",
        lambda g, _: g.lasts((g.lean > 20) & (g.offset("neck", "pelvis")[:, 2] > 0), 0.4),
    ),
    "look_around": ("torso", lambda g, _: looks_around(g)),
}
