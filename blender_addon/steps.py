"""The scene's list of steps, and their timeline markers."""

import uuid
from collections.abc import Sequence

import bpy

from . import takes
from .core.errors import MotionCtrlError
from .core.requests import Step
from .rig import Rig, scene_fps
from .settings import MAX_SEED

MARKER_PREFIX = "» "
SCENE_PROPERTY = "motionctrl_scene"  # on an action; its copies inherit it


def fill_list(scene: bpy.types.Scene, steps: Sequence[Step]) -> None:
    settings = scene.motionctrl
    settings.steps.clear()
    settings.step_index = 0
    for number, step in enumerate(steps):
        item = settings.steps.add()
        item.prompt, item.seed = (
            step.prompt,
            (settings.seed + number if step.seed is None else step.seed) % (MAX_SEED + 1),
        )


def requested(rig: Rig, scene: bpy.types.Scene, only: int | None) -> tuple[Step, ...]:
    """The list as a request. Locked steps, and all but `only` if that is given, keep their present keys."""
    if not scene.motionctrl.steps:
        raise MotionCtrlError("There are no steps; press Split Prompt, or add one.")
    steps = []
    for number, item in enumerate(scene.motionctrl.steps):
        keep = (item.locked if only is None else number != only) and item.action is not None
        frames = range(item.frame_start, item.frame_end)
        kept = takes.read(rig, frames, scene_fps(scene), _latest(rig, item.action)) if keep else None
        steps.append(Step(item.prompt, item.seconds or None, item.seed, kept))
    return tuple(steps)


def record(scene: bpy.types.Scene, played: Sequence[Step], action: bpy.types.Action, first: int) -> None:
    """Note where each step was keyed, and mark its start."""
    for marker in [marker for marker in scene.timeline_markers if marker.name.startswith(MARKER_PREFIX)]:
        scene.timeline_markers.remove(marker)
    action[SCENE_PROPERTY] = uuid.uuid4().hex
    for item, step in zip(scene.motionctrl.steps, played, strict=False):
        item.action, item.frame_start = action, first
        item.frame_end = first = first + round((step.seconds or 0) * scene_fps(scene))
        scene.timeline_markers.new(MARKER_PREFIX + step.prompt[:40], frame=item.frame_start)


def _latest(rig: Rig, keyed_on: bpy.types.Action) -> bpy.types.Action:
    """The rig's action if it is an edited copy of the one that the steps were keyed on."""
    return (
        rig.action
        if rig.action and rig.action.get(SCENE_PROPERTY) == keyed_on.get(SCENE_PROPERTY)
        else keyed_on
    )
