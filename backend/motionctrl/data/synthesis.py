"""More examples of rare, short and combined actions, spliced together from the training clips."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from motionctrl.core.blending import chained, mix
from motionctrl.core.clip import Clip, concatenate
from motionctrl.core.signals import smooth
from motionctrl.core.skeleton import SIDES, joints
from motionctrl.data import splicing
from motionctrl.data.actions import actions
from motionctrl.data.body import RIGHT, Body, size
from motionctrl.data.labels import Source, label
from motionctrl.data.rules.gestures import ARM_ACTIONS, wiggles
from motionctrl.data.windows import LONGEST, frames, runs
from motionctrl.model.parts import PARTS

CYCLES = (
    *(
        "walk_forward",
        "walk_slowly",
        "walk_fast",
        "walk_backward",
        "walk_diagonally",
        "sidestep",
        "skip",
        "hop",
    ),
    *(
        "run_forward",
        "jog",
        "sprint",
        "run_backward",
        "run_sideways",
        "run_in_place",
        "jumping_jacks",
        "push_ups",
        "crawl",
    ),
    *("army_crawl", "sneak", "crouch_walk", "limp", "march", "carry", "catwalk"),
    *("zombie_walk", "sad_walk", "happy_walk", "angry_walk", "proud_walk"),
)
# Short idles, which are drawn out by playing them to and fro.
IDLES = ("aim", "sword_idle", "channel_spell", "meditate", "exhausted", "guard")
REPEATS = {
    "jump_twice": ("jump_up", (2,)),
    "jump_thrice": ("jump_up", (3,)),
    "squats": ("squat", (2, 3, 3, 4)),
    "punch_twice": ("punch", (2,)),
    "kick_twice": ("kick", (2,)),
    "steps_aside_2": ("step_aside", (2,)),
    "steps_aside_3": ("step_aside", (3,)),
}
REVERSED = {
    "jump_backward": "jump_forward",
    "get_up": "lie_down",
    "lie_down": "get_up",
    **{f"steps_back_{count}": f"steps_forward_{count}" for count in (1, 2, 3)},
}
SEQUENCES = {"lie_down": ("crouch", "sink_to_lie"), "get_up": ("rise_from_lying", "uncrouch")}
COUNTED_STEPS = [f"steps_forward_{count}" for count in range(1, 6)]
POSTURES = (
    "crouch",
    "kneel",
    "lie_down",
    "sit_on_floor",
    "balance",
    "lean_forward",
    "knee_up",
    "fall",
    "cower",
)
# The arm action, and what the rest of the body does meanwhile.
COMBINED = {
    **{key: (key, "idle") for key in ARM_ACTIONS},
    **{f"walk_{key}": (key, "walk_forward") for key in ("wave", "clap", "arm_up", "arms_up")},
    **{f"sit_{key}": (key, "sitting") for key in ("wave", "clap")},
    "run_wave": ("wave", "jog"),
}
# Actions whose arms go on above another's legs.
CARRIED = {
    "walk_aim": ("aim", "walk_forward"),
    "run_aim": ("aim", "jog"),
    "strafe_aim": ("aim", "sidestep"),
    "walk_text": ("text", "walk_slowly"),
    "walk_phone": ("phone", "walk_forward"),
    "walk_talk": ("talk", "walk_forward"),
    "sit_type": ("keyboard", "sitting"),
    "sit_drive": ("steer", "sitting"),
    "sit_eat": ("eat", "sitting"),
    "sit_drink": ("drink", "sitting"),
    "sit_talk": ("talk", "sitting"),
}
# The body's signal that swings in each, and the degrees that the swing is widened to.
HEAD_GESTURES = {"nod": ("chin", 26), "shake_head": ("gaze", 50)}
# The corpus's waves and claps are so small that they hardly read from a distance.
WIDENED = {"wave": (1.0, 1.6), "wave_both": (1.0, 1.3), "clap": (1.5, 2.6)}
# What comes before an action in a long sequence. One forward gait flows into another with no stop, and
# an action that can be done seated is never risen for.
GAITS = ("walk_forward", "jog", "walk_forward", "run_forward")
STOPS = ("walk_stop", "walk_stop", "walk_stop", "run_stop")
RISES = ("stand_up", "uncrouch")
ODD_LEADS = 15  # tries at following any other action, whatever pose that ends in
# Postures in which a gesture that needs no legs is also made, and how many times.
LOW_POSTURES = {"sit_down": 5, "sitting": 3, "sit_on_floor": 2, "kneel": 1}
STILL_FEET = 0.08  # m/s, on average over such a gesture
ARMS = joints(*PARTS["left_arm"], *PARTS["right_arm"])
PACES = {"slowly": (0.55, 0.68), "quickly": (1.3, 1.5)}  # the least and most speed
# The corpus has real takes at each pace for the actions whose keys start so.
OWN_PACES = ("walk_forward", "walk_slowly", "walk_fast", "run", "jog", "sprint")
AIRBORNE = 0.09  # m; gravity sets the pace of an action that leaves the floor
RARE = 12  # takes; actions with fewer also come faster and slower
TRIES = 6  # for each clip wanted


class Synthesis:
    """Each step may build on what the earlier ones made."""

    def __init__(self, takes: list[Source], amount: float = 1.0, seed: int = 0) -> None:
        self.takes, self.amount = takes, amount
        self.made: list[Source] = []
        self.chance = random.Random(seed)
        self.library: dict[str, dict[str, list[Clip]]] = defaultdict(lambda: defaultdict(list))
        for take in takes:
            self._shelve(take)

    def run(self) -> list[Source]:
        self._accent_punches()
        self._make("throw", 24, ["throw"], lambda clip: splicing.at_speed(clip, self.chance.uniform(1, 1.25)))
        self._vary_speeds()
        self._make_postures()
        self._make_travel()
        self._make_repeats()
        self._make_gestures()
        self._make_head_gestures()
        self._make_lead_ins()
        self._make_seated()
        self._make_paced()
        return self.made

    def _accent_punches(self) -> None:
        """A real punch is at full reach for one frame, which a model blurs away. These replace them."""
        for key in ("punch", "hook", "uppercut"):
            first = len(self.made)
            self._make(key, 60 if key == "punch" else 8, [key], _with_impact_held)
            self.library.pop(key, None)
            for source in self.takes:
                source.labels.pop(key, None)
            for source in self.made[first:]:
                self._shelve(source)

    def _vary_speeds(self) -> None:
        for key in [key for key, takes in self.library.items() if len(takes) < RARE]:
            if sum(map(len, self.library[key].values())) < 3 * RARE:
                self._make(
                    key, 8, [key], lambda clip: splicing.at_speed(clip, self.chance.uniform(0.88, 1.15))
                )

    def _make_postures(self) -> None:
        self._make(["kneel"], 30, ["lunge", "idle"], _kneel_from_lunge)
        self._make(["bow"], 40, ["lean_forward", "idle"], _bow_from_lean)
        self._make("hit", 16, ["fall"], self._recoil)
        for key in IDLES:
            self._make(
                key, 10, [key], lambda clip: splicing.to_and_fro(clip, frames(self.chance.uniform(3, 6)))
            )
        for key, parts in SEQUENCES.items():
            self._make(
                key, 30, list(parts), lambda first, second: splicing.spliced(first, second, 1.0, 1.0, 0.17)
            )
        self._make(COUNTED_STEPS, 260, ["walk_start", "walk_stop"], self._short_walk)
        for key, forward in REVERSED.items():
            self._make(key, 20, [forward], splicing.backwards)
        for key in POSTURES:
            self._make(key, 40, [key], lambda clip: splicing.lingering(clip, self.chance.uniform(0.8, 2.5)))

    def _recoil(self, fall: Clip) -> Clip:
        """The blow that starts a fall, and a slower way back."""
        struck = splicing.at_speed(fall[: self.chance.randrange(6, 10)], self.chance.uniform(1.0, 1.3))
        back = splicing.at_speed(splicing.backwards(struck), self.chance.uniform(0.4, 0.55))
        clip = concatenate([splicing.to_and_fro(struck[:1], 4), struck, back])
        return splicing.lingering(splicing.softened(clip, [4 + len(struck)]), 0.4)

    def _short_walk(self, start: Clip, stop: Clip) -> Clip | None:
        opening = start[: self.chance.randrange(len(start) // 3, len(start) + 1)]
        return splicing.spliced(opening, stop[self.chance.randrange(len(stop) * 2 // 3) :], 0.5, 0.5, 0.085)

    def _make_travel(self) -> None:
        for key in CYCLES:
            self._make(key, 30, [key], lambda clip: splicing.looped(clip, self.chance.uniform(3.5, 7)))
        self._make(
            "hurt_run", 12, ["hurt_run"], lambda cycle: reduce(chained, [cycle] * self.chance.randrange(4, 8))
        )
        for key, straight in (("walk_circle", "walk_forward"), ("run_circle", "jog")):
            self._make(key, 40, [straight], self._circle)

    def _circle(self, straight: Clip) -> Clip | None:
        long = splicing.looped(straight, self.chance.uniform(6, 8))
        return long and splicing.curved(long, self.chance.uniform(335, 380))

    def _make_repeats(self) -> None:
        for key, (single, times) in REPEATS.items():
            self._make(
                key, 50, [single], lambda clip, n=times: splicing.repeated(clip, self.chance.choice(n))
            )

    def _make_gestures(self) -> None:
        gestures = _find_gestures(self.takes)
        for key, (gesture, carrier) in COMBINED.items():
            if found := gestures[gesture]:
                count = 110 if key in ("wave", "clap", "arm_up", "walk_wave") else 35
                self._make(
                    key, count, [carrier], lambda body, g=gesture, f=found: self._graft_arms(body, g, f)
                )
        self._make("walk_look_around", 70, ["walk_forward", "look_around"], self._graft_head)
        for key, needs in CARRIED.items():
            self._make(key, 24, [*needs[::-1]], _carrying)

    def _make_head_gestures(self) -> None:
        for key, (signal, degrees) in HEAD_GESTURES.items():
            if found := [swing for take in self.takes for swing in _head_swings(take, signal, degrees)]:
                self._make(
                    key, 30, ["idle"], lambda body, f=found: _with_head_of(body, self.chance.choice(f))
                )

    def _graft_arms(self, body: Clip, key: str, gestures: list[list[tuple[Clip, Clip]]]) -> Clip | None:
        shows, both = ARM_ACTIONS[key]
        rise, hold = self.chance.choice(self.chance.choice(gestures))
        if key in WIDENED:
            closed = int(Body(hold).hand_gap.argmin()) if key == "clap" else None
            hold = splicing.exaggerated(
                splicing.at_speed(hold, self.chance.uniform(0.75, 1)),
                self.chance.uniform(*WIDENED[key]),
                closed,
            )
        hold = splicing.to_and_fro(hold, frames(self.chance.uniform(1.5, 3.2)))
        lowers = self.chance.random() < (0.8 if key.startswith(("wave", "clap")) else 0.35)
        gesture = concatenate([rise, hold, splicing.backwards(rise)] if lowers else [rise, hold])
        gesture = splicing.softened(gesture, [len(rise), len(rise) + len(hold)])
        start = self.chance.randrange(2, 9)
        length = start + len(gesture) + 5 * lowers
        if len(body) < length:
            return None
        arms = joints(*PARTS["right_arm"], *(PARTS["left_arm"] if both else ()))
        fade = 0.45 if len(rise) > 1 else 1.0
        clip = splicing.grafted(body[:length], gesture, arms, start, fade, fade * lowers)
        return clip if shows(Body(clip)).sum() > 0.5 * len(hold) else None

    def _graft_head(self, body: Clip, look: Clip) -> Clip | None:
        length = min(len(body), len(look))
        clip = splicing.grafted(body[:length], look, joints("spine3", "neck", "head"), 0, 0.5, 0)
        return clip if length > frames(3) and np.ptp(Body(clip).gaze) > 70 else None

    def _make_lead_ins(self) -> None:
        """Long sequences: the end of one action, then another."""

        def join(lead: Clip, action: Clip, flows: bool) -> Clip | None:
            ending = lead[-self.chance.randrange(frames(1.4), frames(2.4)) :]
            # A strike comes soon after its clip starts, so the cut must not reach into it.
            return splicing.spliced(ending, action, *((1.1, 1.1, 0.24) if flows else (0.6, 0.2, 0.17)))

        endings = [key for key in self.library if actions()[key].once]
        for key in [k for k in self.library if k == "sit_down" or not k.startswith(("sit_", "steps_"))]:
            action, flows = actions()[key], self._goes_forward(key)
            leads = [*(GAITS if flows else STOPS), *(() if action.follows_on else RISES)]
            for lead in leads if action.weight >= 1 else leads[:2]:
                self._make(
                    key,
                    5 if action.weight >= 0.5 else 2,
                    [lead, key],
                    partial(join, flows=flows and lead in GAITS),
                    led_in=True,
                )
            for lead in self.chance.choices(endings, k=ODD_LEADS if action.weight >= 0.5 else ODD_LEADS // 3):
                self._make(key, 1, [lead, key], partial(join, flows=False), led_in=True)

    def _make_seated(self) -> None:
        """So that a body that has sat or knelt down stays there to drink, nod or point."""
        for key in [key for key in self.library if self._needs_no_legs(key)]:
            for posture, count in LOW_POSTURES.items():
                self._make(key, count, [posture, key], _gesturing_after, led_in=True)

    def _make_paced(self) -> None:
        """So that "slowly" and "quickly" mean something for most actions."""
        for key in [key for key in self.library if self._may_be_retimed(key)]:
            for pace, speeds in PACES.items():
                self._make(
                    key,
                    10,
                    [key],
                    lambda clip, s=speeds: splicing.at_speed(clip, self.chance.uniform(*s)),
                    pace=pace,
                )

    def _may_be_retimed(self, key: str) -> bool:
        return (
            not key.startswith(OWN_PACES)
            and actions()[key].weight > 0.3
            and self._typical(key, lambda body: body.clearance.max()) < AIRBORNE
        )

    def _goes_forward(self, key: str) -> bool:
        return not actions()[key].once and self._typical(key, lambda body: body.velocity[:, 2].mean()) > 0.35

    def _needs_no_legs(self, key: str) -> bool:
        return (
            actions()[key].family in ("gestures", "props")
            and self._typical(key, lambda body: body.foot_speeds.mean()) < STILL_FEET
            and self._typical(key, lambda body: body.upright.all()) > 0.5
        )

    def _typical(self, key: str, measure: Callable[[Body], float]) -> float:
        """The median over a few takes of the action."""
        return float(
            np.median([measure(Body(clips[0][:])) for clips in list(self.library[key].values())[:8]] or 0)
        )

    def _make(
        self,
        key: str | list[str],
        count: int,
        needs: list[str],
        build: Callable[..., Clip | None],
        led_in: bool = False,
        pace: str = "",
    ) -> None:
        """Build clips of the action `key` from random ones of the actions in `needs`.

        Given several keys, their rules decide which each clip shows.
        """
        if not all(self.library.get(need) for need in needs):
            return
        made: list[Source] = []
        wanted = round(count * self.amount)
        for _ in range(wanted * TRIES):
            names = [self.chance.choice(list(self.library[need])) for need in needs]
            clip = build(
                *(self.chance.choice(self.library[n][name])[:] for n, name in zip(needs, names, strict=True))
            )
            if clip is not None and len(clip) <= frames(LONGEST):
                source = Source(names[-1], clip[:], led_in=led_in, pace=pace)
                if isinstance(key, str):
                    source.labels[key] = [(0, len(clip))]
                else:
                    label(source, key)
                made += [source] * bool(source.labels)
            if len(made) == wanted:
                break
        self.made += made
        for source in made if not (led_in or pace) else []:
            self._shelve(source)

    def _shelve(self, source: Source) -> None:
        for key, windows in source.labels.items():
            self.library[key][source.name] += [source.clip[start:end] for start, end in windows]


def _with_arms_of(clip: Clip, other: Clip) -> Clip:
    return mix(clip, splicing.to_and_fro(other, len(clip)), np.ones(len(clip)), ARMS)


def _carrying(body: Clip, arms: Clip) -> Clip | None:
    return _with_arms_of(body, arms) if body.seconds > 2.5 else None


def _gesturing_after(posture: Clip, gesture: Clip) -> Clip:
    """The end of `posture`, held, with the gesture's head and whichever arms it uses."""
    gesture = gesture[: frames(5)]
    body = splicing.lingering(posture[-8:], gesture.seconds)
    used = [side for side, hanging in zip(SIDES, Body(gesture).hanging, strict=True) if hanging.mean() < 0.8]
    moved = joints("neck", "head", *(joint for side in used for joint in PARTS[f"{side}_arm"]))
    return splicing.grafted(body, gesture, moved, 4, 0.7, 0)


def _with_head_of(body: Clip, gesture: Clip) -> Clip:
    return splicing.grafted(body[: len(gesture) + 6], gesture, joints("neck", "head"), 2, 0.3, 0.4)


def _head_swings(take: Source, signal: str, degrees: float) -> Iterator[Clip]:
    """A listener's nods or shakes of the head, widened."""
    if not take.title.startswith("gestic listen"):
        return
    body = Body(take.clip[:])
    ripples = {name: getattr(body, name) - smooth(getattr(body, name), 6) for name in ("chin", "gaze")}
    for start, end in runs(wiggles(getattr(body, signal), 0.8), 1.2):
        span = slice(max(0, start - 4), min(end + 4, start + frames(2.6)))
        widths = {name: np.ptp(ripple[span]) for name, ripple in ripples.items()}
        if widths[signal] > max(4, 0.62 * sum(widths.values())):
            yield splicing.exaggerated(take.clip[span], degrees / widths[signal])


def _with_impact_held(punch: Clip) -> Clip:
    fist = Body(punch).hands[RIGHT]
    return splicing.accented(punch, int((size(fist[:, ::2]) + 0.3 * fist[:, 1]).argmax()), 3)


def _kneel_from_lunge(lunge: Clip, idle: Clip) -> Clip:
    return _with_arms_of(splicing.lingering(lunge[: lunge.pelvis[:, 1].argmin() + 2], 1.5), idle)


def _bow_from_lean(lean: Clip, idle: Clip) -> Clip:
    down = splicing.lingering(lean[: max(4, Body(lean).lean.argmax())], 0.25)
    return _with_arms_of(concatenate([down, splicing.backwards(down)]), idle)


def _find_gestures(takes: list[Source]) -> dict[str, list[list[tuple[Clip, Clip]]]]:
    """For each arm action, take by take: the arm's rise from hanging, and what it then holds or repeats."""
    found = defaultdict(list)
    for take in takes:
        body = Body(take.clip[:])
        for key in ARM_ACTIONS:
            if take.may_show(actions()[key], (0, len(take.clip))) and (pairs := list(_gestures(body, key))):
                found[key].append([(take.clip[a:b], take.clip[b:c]) for a, b, c in pairs])
    return found


def _gestures(body: Body, key: str) -> Iterator[tuple[int, int, int]]:
    shows, both = ARM_ACTIONS[key]
    rest = (body.arms_down if both else body.hanging[RIGHT]) & ~shows(body)
    speed = body.hand_speeds[RIGHT]
    for start, end in runs(shows(body), 0.7, 0.1):
        before = np.flatnonzero(rest[:start])
        if key == "arms_crossed":  # the corpus holds this pose, but never takes it up from rest
            yield start, start + 1, end
        elif len(before) and start - before[-1] <= frames(1.5):
            # The hold is played to and fro, so it must start and end where the hand is slowest.
            end = min(end, start + frames(3))
            yield (
                max(0, int(before[-1]) - 7),
                start + int(speed[start : start + 5].argmin()),
                end - int(speed[end - 5 : end][::-1].argmin()),
            )
