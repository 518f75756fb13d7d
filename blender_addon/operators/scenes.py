"""Operators for a scene's list of steps."""

import bpy
from bpy.props import EnumProperty, StringProperty

from .. import steps, takes
from ..core.errors import MotionCtrlError
from ..core.placement import origin_of, placed
from ..core.requests import Generate, Result, Split
from ..rig import Rig, active_armature, scene_fps
from ..settings import MAX_SEED, choices
from ..tasks import Task
from .base import HIDDEN, Asking, Reporting, show_take
from .generating import generation, part_prompts


class SplitPrompt(Asking):
    """Turn the prompt into a list of steps, in place of the present list"""

    bl_idname = "motionctrl.split_prompt"
    bl_label = "Split Prompt"

    prompt: StringProperty(options={"SKIP_SAVE"})

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
            steps.fill_list(rig, result.steps, scene.motionctrl.seed)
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
        settings = rig.object.motionctrl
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
        settings = Rig(active_armature(context)).object.motionctrl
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
    """A scene that was keyed before is made again in its place, in a copy of its action."""
    fps, settings = scene_fps(scene), scene.motionctrl
    if rig.object.motionctrl.action is None:
        return generation(rig, scene, steps.record, steps=steps.fresh(rig))
    replay = steps.replay(rig, fps, only)
    origin = origin_of(takes.read(rig, [replay.first], fps, replay.action))
    request = Generate(
        fps=fps, steps=replay.steps, parts=part_prompts(settings), left_handed=settings.left_handed
    )
    source_id = replay.action.session_uid

    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        source = next((action for action in bpy.data.actions if action.session_uid == source_id), None)
        if source is None:
            raise MotionCtrlError("The scene's action was deleted meanwhile, so nothing was changed.")
        patch = (replay.first, placed(result.clip, origin))
        action = takes.edited_take(rig, [patch], keep_later=False, source=source)
        steps.record(rig, scene, result.steps, replay.first, fps, replay.leading)
        return show_take(scene, action, replay.first, replay.first + len(result.clip) - 1)

    return Task(request, apply)


CLASSES = (SplitPrompt, GenerateScene, RedoStep, ChangeSteps)
