"""Rules that find actions in a clip, each named as in the catalogue.

They look for the right side only: every clip is also read mirrored.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from motionctrl.core.signals import smooth
from motionctrl.data.body import BACK, FORWARD, LEFT, RIGHT, TO_RIGHT, Body
from motionctrl.data.rules import gestures, postures, travel
from motionctrl.data.windows import (
    Window,
    changes,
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
    "active": lambda b: [w for w in active(b) if b.is_right_handed(*w)],
    "flurry": lambda b: sustained((smooth(b.hand_speeds.max(0), 12) > 1.1) & (b.hips > 0.7), 2.4),
    "moving": travel.any_gait,
    "retreating": partial(travel.any_gait, course=BACK),
    "steps_over": lambda b: padded(runs((b.soles[RIGHT] > 0.28) & (b.speed > 0.1), 0.15), b.frames, 1.2, 1.8),
    "walk_forward": lambda b: travel.travels(b, travel.plain_walking, FORWARD, 0.9, 1.5),
    "walk_slowly": lambda b: travel.travels(b, travel.plain_walking, FORWARD, 0.35, 0.8),
    "walk_fast": lambda b: travel.travels(b, travel.walking, FORWARD, 1.5),
    "walk_backward": lambda b: travel.travels(b, travel.plain_walking, BACK, 0.45),
    "walk_diagonally": lambda b: travel.travels(b, travel.plain_walking, -45, 0.5),
    "sidestep": lambda b: travel.travels(b, travel.sidling, TO_RIGHT, 0.3),
    "run_sideways": lambda b: travel.travels(b, lambda b: (b.hips > 0.7) & (b.speed > 0.7), TO_RIGHT, 1.1),
    "twist": gestures.twists,
    "step_aside": partial(travel.steps_taken, course=TO_RIGHT, count=1),
    "run_forward": lambda b: travel.travels(b, travel.running, FORWARD, 2.3),
    "jog": lambda b: travel.travels(b, travel.running, FORWARD, 1.8, 3.0),
    "sprint": lambda b: travel.travels(b, travel.running, FORWARD, 3.6),
    "run_backward": lambda b: travel.travels(b, lambda b: b.upright & (b.speed > 0.9), BACK, 1.5),
    "run_in_place": lambda b: sustained(
        b.upright & b.in_place & gestures.wiggles(b.soles[LEFT] - b.soles[RIGHT], 0.05)
    ),
    "walk_stop": lambda b: [
        w
        for w in padded(
            changes(travel.plain_walking(b) & (b.speed > 0.8), b.at_rest, 1.5), b.frames, 1.8, 0.8
        )
        if travel.is_straight_walk(b, *w)
    ],
    "walk_start": lambda b: [
        w
        for w in padded(
            changes(b.at_rest, travel.plain_walking(b) & (b.speed > 0.8), 1.2), b.frames, 0.5, 2.2
        )
        if travel.is_straight_walk(b, *w)
    ],
    "run_stop": lambda b: padded(
        changes(travel.running(b) & (b.speed > 2), b.speed < 0.2, 2), b.frames, 1.5, 0.8
    ),
    **{f"steps_forward_{n}": partial(travel.steps_taken, course=FORWARD, count=n) for n in range(1, 6)},
    "turn": lambda b: travel.turns(b, 60, 125),
    "turn_around": lambda b: travel.turns(b, 150, 215),
    "spin": lambda b: travel.turns(b, 310, 800),
    "walk_turn": lambda b: travel.turns(b, 60, 125, travel.walking),
    "walk_turn_around": lambda b: travel.turns(b, 150, 215, travel.walking),
    "run_turn": lambda b: travel.turns(b, 40, 140, travel.running),
    "walk_circle": lambda b: travel.circles(b, travel.walking),
    "run_circle": lambda b: travel.circles(b, travel.running),
    "jump_up": travel.jumps,
    "jump_forward": lambda b: travel.jumps(b, FORWARD),
    "jump_sideways": lambda b: travel.jumps(b, TO_RIGHT),
    "jump_turn": lambda b: travel.jumps(b, turn=(140, 220)),
    "jump_spin": lambda b: travel.jumps(b, turn=(260, 420)),
    "hop": travel.hops,
    "sit_down": lambda b: [w for w in settles(b.standing, b.seated, 2.5) if abs(b.turned(*w)) < 60],
    "sitting": lambda b: sustained(b.seated & (b.effort < 0.15), 2.5),
    "stand_up": lambda b: postures.rises(b, b.seated, 3),
    "sit_on_floor": lambda b: settles(b.standing, (b.hips < 0.22) & (b.lean < 50), 6),
    "crouch": lambda b: postures.on_the_spot(
        b, settles(b.standing, b.crouched & (b.hand_heights.min(0) > 0.1), 2)
    ),
    "crouching": lambda b: sustained(b.crouched & b.in_place & (b.effort < 0.2)),
    "uncrouch": lambda b: postures.on_the_spot(b, postures.rises(b, b.crouched, 2)),
    "kneel": lambda b: postures.on_the_spot(b, settles(b.standing, b.kneeling, 3.5)),
    "lie_down": lambda b: settles(b.standing, b.lying, 8),
    "sink_to_lie": lambda b: settles(b.hips > 0.36, b.lying & (b.effort < 0.3), 7),
    "lying": lambda b: sustained(b.lying & (b.effort < 0.2), 1.0),
    "get_up": lambda b: postures.rises(b, postures.on_floor(b), 7),
    "rise_from_lying": lambda b: padded(changes(b.lying, b.hips > 0.36, 5), b.frames, 1.0, 1.0),
    "crawl": lambda b: sustained(travel.crawling(b) & (abs(b.course) < 50)),
    "crawl_backward": lambda b: sustained(travel.crawling(b) & (abs(b.course) > 130)),
    "pick_up": postures.picks_up,
    "bow": postures.bows,
    "kick": postures.kicks,
    "front_kick": lambda b: postures.kicks(b, FORWARD),
    "punch": postures.punches,
    **{name: partial(gestures.arm_action, name=name) for name in gestures.ARM_ACTIONS},
    "look_around": lambda b: gestures.with_quiet_arms(b, gestures.looks_around(b, b.standing & b.in_place)),
    "sit_look_around": lambda b: gestures.looks_around(b, b.seated),
    "look_aside": lambda b: poses(abs(b.gaze) < 15, b.at_rest & b.arms_down & (b.gaze < -45)),
    "look_up": lambda b: poses(abs(b.chin) < 12, b.at_rest & b.arms_down & (b.chin > 28), 0.3),
    "look_down": lambda b: poses(abs(b.chin) < 12, b.at_rest & b.arms_down & (b.chin < -35)),
    "walk_look_around": lambda b: gestures.looks_around(
        b, travel.walking(b) & (abs(b.course) < 30) & (abs(b.turning) < 30)
    ),
    "lean_forward": lambda b: gestures.with_quiet_arms(
        b, poses(b.lean < 15, (b.trunk[:, 2] > 0.45) & (b.lean < 65) & (b.hips > 0.85) & b.feet_still)
    ),
    "lean_back": lambda b: gestures.with_quiet_arms(
        b, poses(b.lean < 12, (b.trunk[:, 2] < -0.3) & (b.hips > 0.8) & b.feet_still, 0.3)
    ),
    "lean_aside": lambda b: gestures.with_quiet_arms(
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
    "balance": postures.balances,
    "climb_up": lambda b: travel.climbs(b, 1),
    "climb_down": lambda b: travel.climbs(b, -1),
    "cartwheel": postures.cartwheels,
    "jumping_jacks": postures.jumping_jacks,
    "squat": postures.squats,
    "lunge": postures.lunges,
    "idle": lambda b: sustained(b.at_rest & b.arms_down & (b.effort < 0.1) & (abs(b.gaze) < 25), 2.4),
    "dancing": lambda b: sustained(
        (b.effort > 0.3) & (b.hips > 0.65) & (smooth(b.hand_speeds.mean(0), 15) > 0.45), 1.8
    ),
}
