"""Operators for a scene's list of steps."""

import bpy
from bpy.props import EnumProperty, StringProperty

from .. import steps
from ..core.errors import MotionCtrlError
from ..core.requests import Result, Split
from ..rig import Rig
from ..settings import MAX_SEED, choices
from ..tasks import Task
from .base import HIDDEN, Asking, Reporting
from .generating import generation


class SplitPrompt(Asking):
    """Turn the prompt into a list of steps, in place of the present list"""

    bl_idname = "motionctrl.split_prompt"
    bl_label = "Split Prompt"
    needs_rig = False

    prompt: StringProperty(options={"SKIP_SAVE"})

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        def apply(_rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
            steps.fill_list(scene, result.steps)
            return f"Found {len(result.steps)} steps."

        return Task(Split(self.option(context, "prompt")), apply)


class GenerateScene(Asking):
    """Make a new action from the steps. Locked steps keep their keys"""

    bl_idname = "motionctrl.generate_scene"
    bl_label = "Generate Scene"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        return _scene_task(rig, context.scene, None)


class RedoStep(Asking):
    """Make the selected step again with its next seed, and keep all the others"""

    bl_idname = "motionctrl.redo_step"
    bl_label = "Redo Step"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        settings = context.scene.motionctrl
        if not 0 <= settings.step_index < len(settings.steps) or settings.steps[settings.step_index].locked:
            raise MotionCtrlError("Select a step that is not locked.")
        item = settings.steps[settings.step_index]
        item.seed = (item.seed + 1) % (MAX_SEED + 1)
        return _scene_task(rig, context.scene, settings.step_index)


class ChangeSteps(Reporting):
    """Add, remove or move a step"""

    bl_idname = "motionctrl.change_steps"
    bl_label = "Change Steps"
    bl_options = {"UNDO", "INTERNAL"}

    change: EnumProperty(items=choices(("add", "remove", "up", "down")), options=HIDDEN)

    def run(self, context: bpy.types.Context) -> None:
        settings = context.scene.motionctrl
        items, index = settings.steps, settings.step_index
        if self.change == "add":
            items.add().seed = len(items)
        elif self.change == "remove":
            items.remove(index)
        target = min(
            max(index + {"add": 1, "remove": 0, "up": -1, "down": 1}[self.change], 0), len(items) - 1
        )
        if self.change != "remove" and items:
            items.move(len(items) - 1 if self.change == "add" else index, target)
        settings.step_index = max(target, 0)


def _scene_task(rig: Rig, scene: bpy.types.Scene, only: int | None) -> Task:
    """A scene that was keyed before is made again from the frame where it started."""
    requested = steps.requested(rig, scene, only)
    first = min(
        (item.frame_start for item in scene.motionctrl.steps if item.action), default=scene.frame_current
    )

    def record(scene: bpy.types.Scene, result: Result, action: bpy.types.Action, first: int) -> None:
        steps.record(scene, result.steps, action, first)

    return generation(rig, scene, first, record, steps=requested)


CLASSES = (SplitPrompt, GenerateScene, RedoStep, ChangeSteps)
