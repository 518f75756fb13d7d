"""Rule-written descriptions of a clip: its upper body, its lower body, and relations within its pose."""

import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.signals import running_min, smooth
from motionctrl.core.skeleton import SIDES
from motionctrl.data.body import Body, size
from motionctrl.data.rules import gestures, travel

SHOWN = 0.4  # s for which a thing must hold to be said
USUAL = 0.7  # share of frames in which a relation must hold
MAX_RELATIONS = 8


def _first(b: Body, options: list[tuple[str, np.ndarray]], otherwise: str) -> str:
    """The first phrase whose frames last long enough."""
    least = min(SHOWN * b.clip.fps, b.frames)
    return next((phrase for phrase, holds in options if holds.sum() >= least), otherwise)


def upper_body(clip: Clip) -> str:
    b = Body(clip)
    busy = b.hand_speeds > 0.6

    def arm(side: int) -> str:
        return _first(
            b,
            [
                ("waves", gestures.waving(b, side) & (running_min(smooth(b.hand_speeds[side], 4), 8) > 0.3)),
                ("is raised overhead", gestures.overhead(b)[side]),
                ("is held out to the side", gestures.outstretched(b)[side]),
                ("reaches forward", gestures.ahead(b)[side]),
                ("rests its hand on the hip", gestures.akimbo(b)[side] & ~busy[side]),
                ("swings", (b.hands[side, :, 1] < -0.25) & busy[side]),
                ("moves about", busy[side]),
                ("is held bent", ~b.hanging[side]),
            ],
            "hangs at the side",
        )

    left, right = arm(0), arm(1)
    each = f"each arm {left}" if left == right else f"the left arm {left} and the right arm {right}"
    arms = _first(
        b,
        [
            ("the hands clap", gestures.clapping(b)),
            ("the arms are crossed", gestures.folded(b) & ~busy.any(0)),
        ],
        each,
    )
    trunk = [
        ("is upside down", b.lean > 130),
        ("lies flat", b.lying),
        ("bends forward", b.trunk[:, 2] > 0.5),
        ("leans back", b.trunk[:, 2] < -0.3),
        ("leans to the left", b.trunk[:, 0] > 0.35),
        ("leans to the right", b.trunk[:, 0] < -0.35),
    ]
    looking = " as the head looks around" if np.ptp(b.gaze) > 60 else ""
    return f"{arms}; the torso {_first(b, trunk, 'stays upright')}{looking}"


def lower_body(clip: Clip) -> str:
    b = Body(clip)
    courses = {"forward": 0, "backward": 180, "to the left": 90, "to the right": -90}
    gaits = {"run": travel.running(b), "walk": travel.walking(b) & (b.speed > 0.35)}
    kicking = (b.soles > 0.35) & (size(b.ankles[..., ::2]) > 0.5) & (b.lean < 80)
    jumping = travel.airborne(b) & (b.hips > 1.08)
    options = [
        ("the legs lie on the floor", b.lying),
        ("the legs crawl", travel.crawling(b)),
        ("the legs are bent as on a seat", b.seated),
        ("the legs kneel", b.kneeling),
        ("the legs climb", b.aloft & (np.ptp(b.clearance) > 0.3)),
        *[
            (f"the legs run {way}", gaits["run"] & travel.heading_towards(b, angle, 45))
            for way, angle in courses.items()
        ],
        *[
            (f"the {side} leg kicks", np.full(b.frames, (kicking[n] & (b.foot_speeds[n] > 2)).any()))
            for n, side in enumerate(SIDES)
        ],
        ("the legs jump", np.full(b.frames, jumping.sum() > 2)),
        ("the legs crouch", b.crouched),
        *[
            (f"the legs walk {way}", gaits["walk"] & travel.heading_towards(b, angle, 45))
            for way, angle in courses.items()
        ],
        *[(f"the {side} foot is lifted", b.soles[n] > 0.18) for n, side in enumerate(SIDES)],
        ("the feet step about", b.foot_speeds.max(0) > 0.5),
    ]
    turn = b.turned(0, b.frames)
    turning = f", turning {'right' if turn > 0 else 'left'}" * (abs(turn) > 55)
    return _first(b, options, "the feet stay planted") + turning


def pose_relations(clip: Clip) -> tuple[str, ...]:
    """What holds through most of the clip, the most telling first."""
    b = Body(clip)
    found: list[tuple[str, np.ndarray]] = []
    for own, side in enumerate(SIDES):
        other, opposite = 1 - own, SIDES[1 - own]
        found += [
            (f"the {side} hand is above the head", b.hand_heights[own] > b.head + 0.05),
            (
                f"the {side} hand is below the {opposite} hand",
                b.hand_heights[own] < b.hand_heights[other] - 0.12,
            ),
            (
                f"the {side} hand is in front of the {opposite} hand",
                b.wrists[own, :, 2] > b.wrists[other, :, 2] + 0.18,
            ),
            (f"the {side} foot is above the {opposite} foot", b.soles[own] > b.soles[other] + 0.1),
            (
                f"the {side} foot is in front of the {opposite} foot",
                b.ankles[own, :, 2] > b.ankles[other, :, 2] + 0.2,
            ),
        ]
    stance = size(b.ankles[0] - b.ankles[1])
    found += [
        ("the hands are close together", b.hand_gap < 0.22),
        ("the hands are wide apart", b.hand_gap > 1.0),
        ("the feet are wide apart", stance > 0.55),
        ("the feet are close together", stance < 0.25),
        ("the head is below the hips", b.head < b.hips),
    ]
    for own, side in enumerate(SIDES):
        found += [
            (f"the {side} elbow is bent", size(b.hands[own]) < 0.44),
            (f"the {side} knee is bent", size(b.ankles[own]) < 0.76),
            (f"the {side} hand is below the {side} shoulder", b.hands[own, :, 1] < -0.15),
        ]
    found.append(("the head is above the hips", b.head > b.hips + 0.3))
    return tuple(text for text, holds in found if holds.mean() >= USUAL)[:MAX_RELATIONS]
