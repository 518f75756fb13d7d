"""New motion: one step or many, each going on from the last."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.parts import parts_named
from motionctrl.core.placement import origin_of, placed
from motionctrl.core.requests import (
    MAX_SECONDS,
    MAX_SEED,
    MIN_SECONDS,
    Generate,
    Preview,
    Result,
    Step,
    check_frames,
    has_words,
    tidy,
)
from motionctrl.core.seams import held
from motionctrl.directing import loops, paths
from motionctrl.directing.acting import act, natural_frames
from motionctrl.directing.bridging import (
    at_rate,
    bridge_seconds,
    fill,
    head_of,
    model_intervals,
    placed_after,
    tail_of,
)
from motionctrl.directing.meanwhile import layered
from motionctrl.directing.naming import name_of, notes_on
from motionctrl.directing.performing import joined
from motionctrl.directing.planning import Wish
from motionctrl.directing.progress import Progress, Task
from motionctrl.directing.script import split_steps
from motionctrl.directing.stances import must_brake
from motionctrl.model.networks import Networks

TYPICAL_SECONDS = 3.5  # of a step, for the progress bar
FOLLOWS_ON = 0.02  # m that joints may jump between locked steps without a transition
BRAKING_FRAMES = 32
CONTEXT_STEPS = 2  # to each side of a step
SETTLING = 0.6  # s added to a step of free length that must end in a given pose


def generate(networks: Networks, request: Generate) -> Task:
    steps = _steps_of(networks, request)
    if request.path is not None and len(steps) > 1:
        raise MotionCtrlError(
            f"A path takes one action, but the prompt has {len(steps)} steps; keep the one that travels."
        )
    scene = Scene(networks, request, steps)
    if request.loop and len(steps) == 1 and steps[0].locked is None:
        wish, chance = scene.wish_for(steps[0])
        clip = yield from scene.progress.of(
            loops.cycle(networks, wish, steps[0].seconds, request.fps, chance)
        )
        scene.add(steps[0], clip)
    else:
        yield from scene.play()
    clip = concatenate(scene.clips)
    notes = notes_on(networks, [*(step.prompt for step in steps), *request.parts.values()])
    return Result(clip, name_of(networks, scene.clips[0]), tuple(scene.played), notes)


class Scene:
    """The steps played so far, at the request's frame rate."""

    def __init__(self, networks: Networks, request: Generate, steps: list[Step]) -> None:
        self.networks, self.request, self.steps, self.fps = networks, request, steps, request.fps
        self.clips: list[Clip] = []
        self.played: list[Step] = []
        self.progress = Progress(MODEL_FPS * sum(step.seconds or TYPICAL_SECONDS for step in steps))
        self.past = request.past

    def play(self) -> Generator[Preview]:
        for step, following in zip(self.steps, [*self.steps[1:], None], strict=True):
            if step.locked is not None:
                clip = yield from self.progress.of(self._keep(step, step.locked.resampled(self.fps)))
            else:
                clip = yield from self.progress.of(self._make(step, following))
            self.add(step, clip)

    def add(self, step: Step, clip: Clip) -> None:
        self.clips.append(clip)
        self.played.append(Step(step.prompt, min(max(clip.seconds, MIN_SECONDS), MAX_SECONDS), step.seed))
        check_frames(sum(map(len, self.clips)))
        self.past = concatenate(self.clips[-3:])

    def wish_for(self, step: Step) -> tuple[Wish, np.random.Generator]:
        """For the step that is played next."""
        chance = np.random.default_rng(step.seed)
        number = len(self.clips)
        nearby = self.steps[max(0, number - CONTEXT_STEPS) : number + CONTEXT_STEPS + 1]
        prompts = [tidy(each.prompt) for each in nearby if has_words(each.prompt)]
        wish = replace(_wish(self.request, step.prompt), context=", ".join(prompts) if prompts[1:] else "")
        return layered(self.networks, wish, chance), chance

    def _ending(self, following: Step | None) -> Clip | None:
        """What a step must lead into."""
        if following is not None:
            return following.locked and head_of(following.locked)
        if self.request.loop:
            return head_of(self.clips[0])
        return self.request.end_pose and held(head_of(self.request.end_pose, 1), 2)

    def _make(self, step: Step, following: Step | None) -> Generator[Clip, None, Clip]:
        wish, chance = self.wish_for(step)
        tail, ending = self.past and tail_of(self.past), self._ending(following)
        wish = replace(wish, past=tail, future=ending)
        # The scene's first frame is the given past's last, and its last frame is the end pose.
        opens = self.past[-1:] if self.past and not self.clips else None
        closes = ending is not None and following is None
        seconds = step.seconds
        if seconds is None and ending is not None and self.request.path is None:
            seconds = natural_frames(self.networks, wish, chance) / MODEL_FPS + SETTLING
        count = None if seconds is None else max(1, round(seconds * self.fps) - bool(opens) - closes)
        sides = bool(tail) + bool(ending)
        if count is not None:
            wish = replace(wish, frames=model_intervals(count + sides - 1, self.fps) + 1 - sides)

        if self.request.path is not None:
            made = yield from paths.follow(self.networks, wish, self.request.path, chance)
        else:
            made = yield from act(self.networks, wish, chance)
            made = made if wish.gait is None else paths.at_gait(made, wish.gait, tail)
        if (
            count is None
            and following
            and not ending
            and must_brake(self.networks, made.clip, following.prompt, chance)
        ):
            stop = Wish(paths.RESTING, frames=BRAKING_FRAMES, past=made.clip)
            made = joined([made, (yield from act(self.networks, stop, chance))])
        new = made.clip[:-1] if ending else made.clip
        future = ending and placed(ending, origin_of(made.clip, -1))
        clip = at_rate(new, tail, future, count or max(1, round(new.seconds * self.fps)), self.fps)
        pieces = [piece for piece in (opens, clip, future[:1] if future and closes else None) if piece]
        return replace(concatenate(pieces), fps=self.fps)

    def _keep(self, step: Step, locked: Clip) -> Generator[Clip, None, Clip]:
        if self.past is None:
            return locked
        past = self.past[-round(self.past.fps) :].resampled(self.fps)
        before = self.steps[len(self.clips) - 1] if self.clips else Step(locked=past)
        if before.locked is None:  # it was made to lead into this step
            return placed_after(past, locked, 1 / self.fps)
        earlier = before.locked.resampled(self.fps)[-2:]
        if _follows_on(earlier, locked):
            return placed(concatenate([earlier[-1:], locked]), origin_of(past, -1))[1:]
        count = round(bridge_seconds(past, locked) * self.fps)
        locked = placed_after(past, locked, (count + 1) / self.fps)
        bridge = yield from fill(
            self.networks, Wish(), past, locked, count, self.fps, np.random.default_rng(step.seed)
        )
        # The transition counts as part of the step before, so that the locked step keeps its own frames.
        if not self.clips:
            return concatenate([bridge, locked])
        self.played.pop()
        self.add(self.steps[len(self.played)], concatenate([self.clips.pop(), bridge]))
        return locked


def _follows_on(earlier: Clip, later: Clip) -> bool:
    """Whether `later`, where it stands, is simply the next frame."""
    stride = earlier.positions[-1] - earlier.positions[0]
    surprise = later.positions[0] - earlier.positions[-1] - stride
    return bool(
        np.linalg.norm(surprise, axis=-1).mean() < FOLLOWS_ON + np.linalg.norm(stride, axis=-1).mean() / 2
    )


def _wish(request: Generate, prompt: str) -> Wish:
    angle = np.radians(request.direction)
    gait = (
        None
        if request.speed is None
        else (request.speed * float(np.sin(angle)), request.speed * float(np.cos(angle)))
    )
    parts = {parts_named(name): tidy(text) for name, text in request.parts.items()}
    # With nothing to go on, the rest of the body keeps still under the parts' prompts.
    at_rest = parts and not has_words(prompt) and request.past is None and request.path is None
    return Wish(paths.RESTING if at_rest else tidy(prompt), parts, request.left_handed, gait=gait)


def _steps_of(networks: Networks, request: Generate) -> list[Step]:
    """The steps, each with a seed of its own, sharing out the request's length where it has one."""
    prompts = (
        split_steps(networks, request.prompt) if has_words(request.prompt) and not request.steps else [""]
    )
    steps = [
        step if step.seed is not None else replace(step, seed=(request.seed + 7919 * number) % (MAX_SEED + 1))
        for number, step in enumerate(request.steps or map(Step, prompts))
    ]
    fixed = [step.locked.seconds if step.locked is not None else step.seconds for step in steps]
    if sum(filter(None, fixed)) > MAX_SECONDS:
        raise MotionCtrlError(
            f"The steps last {sum(filter(None, fixed)):g} s together; the limit is {MAX_SECONDS}."
        )
    free = [number for number, seconds in enumerate(fixed) if seconds is None]
    if request.seconds is None or not free:
        return steps
    frames = round((request.seconds - sum(filter(None, fixed))) * request.fps)
    least = int(np.ceil(MIN_SECONDS * request.fps)) if len(free) > 1 else 0
    if frames < max(1, least * len(free)):
        raise MotionCtrlError(
            f"{request.seconds:g} s is too short for {len(steps)} steps; lengthen it, or drop some."
        )
    chance = np.random.default_rng(request.seed)
    wanted = [
        natural_frames(networks, _wish(request, steps[n].prompt), chance) if len(free) > 1 else 1
        for n in free
    ]
    shares = least + np.diff((np.cumsum([0, *wanted]) / sum(wanted) * (frames - least * len(free))).round())
    for number, share in zip(free, shares.tolist(), strict=True):
        steps[number] = replace(
            steps[number], seconds=min(max(share / request.fps, MIN_SECONDS), MAX_SECONDS)
        )
    return steps
