"""Operators for a scene's list of steps."""

from collections.abc import Sequence
from dataclasses import replace

import bpy
from bpy.props import EnumProperty, StringProperty

from .. import reading, recipes, steps
from ..core.clip import concatenate
from ..core.errors import MotionCtrlError
from ..core.placement import origin_of, placed
from ..core.requests import Generate, Result, Split, Step
from ..keying import Style
from ..patching import edited_take
from ..recipes import Recipe
from ..rigging.rig import Rig, active_armature, checked, scene_fps
from ..settings import MAX_SEED, choices
from ..tasks import Task
from .base import HIDDEN, Asking, Reporting, finder_of, show_take
from .generating import generation, part_prompts, recipe_for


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
        return _scene_task(rig, context.scene, None, not self.waits)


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
        return _scene_task(rig, context.scene, settings.step_index, not self.waits)


class ChangeSteps(Reporting):
    """Add, remove or move a step"""

    bl_idname = "motionctrl.change_steps"
    bl_label = "Change Steps"
    bl_options = {"UNDO", "INTERNAL"}

    change: EnumProperty(items=choices(("add", "remove", "up", "down")), options=HIDDEN)

    def run(self, context: bpy.types.Context) -> None:
        settings = checked(active_armature(context)).motionctrl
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


def _scene_task(rig: Rig, scene: bpy.types.Scene, only: int | None, streams: bool) -> Task:
    """A scene that was keyed before is made again in its place, in a copy of its action."""
    fps, settings, listed = scene_fps(scene), scene.motionctrl, steps.fresh(rig)
    if rig.object.motionctrl.action is None:
        return generation(rig, scene, recipe_for(rig, scene, steps=listed), _record, streams)
    replay = steps.replay(rig, fps, only)
    origin, find_source = (
        origin_of(reading.read(rig, [replay.first], fps, replay.take)),
        finder_of(replay.take),
    )
    request = Generate(
        fps=fps, steps=replay.steps, parts=part_prompts(settings), left_handed=settings.left_handed
    )

    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        made, edges = placed(result.clip, origin), steps.edges_of(result.steps, replay.first, fps)
        clip, start, kept = rig.fitted(made), replay.first, []
        # Locked steps go back as they were read, and those that have not even moved keep their very keys.
        for place, (own_first, own) in replay.kept.items():
            row = edges[place] - replay.first
            stays = start == own_first == edges[place] and start + len(own) < edges[-1]
            own = own if stays else placed(own, origin_of(clip, row))
            clip = concatenate([clip[:row], own, clip[row + len(own) :]])
            start += len(own) * stays
            kept.append(range(edges[place], edges[place] + len(own)))
        changed = [range(start, replay.first + len(clip))]
        take = edited_take(
            rig, find_source(), clip, replay.first, changed, Style.of(scene), keep_later=False, kept=kept
        )
        first, played = edges[replay.leading], result.steps[replay.leading :][: len(listed)]
        recipe = Recipe(replace(request, steps=listed), first, origin_of(made, first - replay.first))
        recipes.store(take, recipe, played)
        message = show_take(rig, scene, take, replay.first, changed[0][-1])
        _record(rig, scene, recipe, played)
        return message

    return Task(request, apply)


def _record(rig: Rig, scene: bpy.types.Scene, recipe: Recipe, played: Sequence[Step]) -> None:
    steps.record(rig, scene, played, recipe.first, recipe.request.fps)


CLASSES = (SplitPrompt, GenerateScene, RedoStep, ChangeSteps)
