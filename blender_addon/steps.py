"""A character's list of scene steps, and their timeline markers."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import bpy

from . import takes
from .core.errors import MotionCtrlError
from .core.requests import Step, has_words
from .rig import Rig
from .settings import MAX_SEED

MARKER_PREFIX = "» "
SCENE_PROPERTY = "motionctrl_scene"  # on an action, so that its edited copies are known too


@dataclass(frozen=True)
class Replay:
    """A keyed scene to make again. The motion before and after it comes along, as locked steps."""

    action: bpy.types.Action
    first: int
    steps: tuple[Step, ...]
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
    is_a_copy = rig.action and rig.action.get(SCENE_PROPERTY) == script.action.get(SCENE_PROPERTY)
    action = rig.action if is_a_copy else script.action
    keyed = takes.keyed_frames(rig, action).tolist()
    moved = keyed[0] - script.first_key  # if the animator has slid the keys in time
    start, end = script.frame_start + moved, script.frame_end + moved
    if end - 1 > keyed[-1]:
        raise MotionCtrlError(
            "The scene's keys were cut or scaled, so its steps are lost; press Split Prompt to start anew."
        )

    def kept(first: int, last: int, prompt: str = "") -> Step:
        return Step(prompt, locked=takes.read(rig, range(first, last), fps, action))

    steps = list(fresh(rig))
    for number, item in enumerate(script.steps):
        if (item.locked if only is None else number != only) and item.frame_end > item.frame_start:
            steps[number] = kept(item.frame_start + moved, item.frame_end + moved, item.prompt)
    first = max(keyed[0], start - round(fps))
    before = [kept(first, start)] if first < start else []
    after = [kept(end, keyed[-1] + 1)] if end <= keyed[-1] else []
    return Replay(action, first, (*before, *steps, *after), len(before))


def record(
    rig: Rig, scene: bpy.types.Scene, played: Sequence[Step], first: int, fps: float, leading: int = 0
) -> None:
    """Note where each step lies in the rig's new action, and mark its start."""
    script = rig.object.motionctrl
    edges = [first]
    for step in played:
        edges.append(edges[-1] + round((step.seconds or 0) * fps))
    clear_markers(scene)
    script.action, script.first_key, script.frame_start = (
        rig.action,
        int(takes.keyed_frames(rig)[0]),
        edges[leading],
    )
    rig.action[SCENE_PROPERTY] = uuid.uuid4().hex
    for item, start, end in zip(script.steps, edges[leading:], edges[leading + 1 :], strict=False):
        item.frame_start, item.frame_end, script.frame_end = start, end, end
        scene.timeline_markers.new(MARKER_PREFIX + item.prompt[:40], frame=start)


def clear_markers(scene: bpy.types.Scene) -> None:
    for marker in [marker for marker in scene.timeline_markers if marker.name.startswith(MARKER_PREFIX)]:
        scene.timeline_markers.remove(marker)
