"""A character's list of scene steps."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import bpy

from . import markers, reading
from .actions import Take, take_for
from .core.clip import Clip
from .core.errors import MotionCtrlError
from .core.requests import Step, has_words
from .layers import take_of
from .rigging.rig import Rig
from .settings import MAX_SEED

SCENE_PROPERTY = "motionctrl_scene"  # on an action, so that its edited copies are known too


@dataclass(frozen=True)
class Replay:
    """A keyed scene to make again. The motion before and after it comes along, as locked steps."""

    take: Take
    first: int
    steps: tuple[Step, ...]
    kept: dict[int, tuple[int, Clip]]  # by place in `steps`: a locked one's first frame and fitted clip
    leading: int  # how many of `steps` come before the list's own


def fill_list(rig: Rig, steps: Sequence[Step], seed: int, keep_lengths: bool = False) -> None:
    script = rig.object.motionctrl
    script.steps.clear()
    script.step_index, script.action = 0, None
    for number, step in enumerate(steps):
        item = script.steps.add()
        item.prompt, item.seconds = step.prompt, (keep_lengths and step.seconds) or 0
        item.seed = (seed + number if step.seed is None else step.seed) % (MAX_SEED + 1)


def fresh(rig: Rig) -> tuple[Step, ...]:
    items = rig.object.motionctrl.steps
    if not items:
        raise MotionCtrlError("There are no steps; press Split Prompt, or add one.")
    for number, item in enumerate(items, start=1):
        if not has_words(item.prompt):
            raise MotionCtrlError(f"Step {number} has no prompt; give it one, or remove it.")
    return tuple(Step(item.prompt, item.seconds or None, item.seed) for item in items)


def replay(rig: Rig, fps: float, only: int | None) -> Replay:
    """Locked steps, or all but `only` if that is given, keep their present keys."""
    script = rig.object.motionctrl
    take = take_of(rig.object)
    if not (take and take.action.get(SCENE_PROPERTY) == script.action.get(SCENE_PROPERTY)):
        take = take_for(rig.object, script.action)
    keyed = reading.keyed_frames(rig, take).tolist()
    moved = keyed[0] - script.first_key  # if the animator has slid the keys in time
    start, end = script.frame_start + moved, script.frame_end + moved
    if end - 1 > keyed[-1]:
        raise MotionCtrlError(
            "The scene's keys were cut or scaled, so its steps are lost; press Split Prompt to start anew."
        )

    steps, spans = list(fresh(rig)), []
    for number, item in enumerate(script.steps):
        is_kept = item.locked if only is None else number != only
        spans.append(range(item.frame_start + moved, item.frame_end + moved) if is_kept else range(0))
    first = max(keyed[0], start - round(fps))
    before, after = ([span] if span else [] for span in (range(first, start), range(end, keyed[-1] + 1)))
    steps = [Step()] * len(before) + steps + [Step()] * len(after)
    played = reading.read_fitted(rig, range(first, keyed[-1] + 1), fps, take)
    kept = {
        place: (span.start, played[span.start - first : span.stop - first])
        for place, span in enumerate(before + spans + after)
        if span
    }
    for place, (_, clip) in kept.items():
        steps[place] = Step(steps[place].prompt, locked=rig.plain(clip))
    return Replay(take, first, tuple(steps), kept, len(before))


def edges_of(played: Sequence[Step], first: int, fps: float) -> list[int]:
    """The frame on which each step starts, and the one after the last."""
    return list(accumulate((round((step.seconds or 0) * fps) for step in played), initial=first))


def record(rig: Rig, scene: bpy.types.Scene, played: Sequence[Step], first: int, fps: float) -> None:
    """Note where each step lies in the rig's new action, and mark its start."""
    script, action, edges = rig.object.motionctrl, rig.take.action, edges_of(played, first, fps)
    script.action, script.first_key, script.frame_start = action, int(reading.keyed_frames(rig)[0]), edges[0]
    action[SCENE_PROPERTY] = uuid.uuid4().hex
    for item, start, end in zip(script.steps, edges, edges[1:], strict=False):
        item.frame_start, item.frame_end, script.frame_end = start, end, end
    markers.mark_steps(scene, [(item.frame_start, item.prompt) for item in script.steps])
