"""Generate."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty, StringProperty

from .. import markers, reading, recipes, steps, targets
from ..core import rotations as rot
from ..core.blending import bent_through, fading
from ..core.clip import Clip, FittedClip
from ..core.errors import MotionCtrlError
from ..core.placement import origin_of, placed
from ..core.requests import Generate as Request
from ..core.requests import Result, Step, has_words
from ..core.skeleton import JOINT_COUNT
from ..keying import Style, new_take
from ..layers import has_layer
from ..patching import edited_take
from ..recipes import Recipe
from ..rigging.rig import Rig, scene_fps
from ..settings import MAX_SEED, MAX_TAKES, title
from ..streaming import Stream
from ..tasks import Task
from .base import Asking, finder_of, show_take
from .basics import IDLE_PROPERTY

WORTH_SKIPPING = 1.5  # s; a take that has streamed for longer plays on from there

# Given the rig, the scene, the recipe and the steps as played, once the take is on the rig.
OnShown = Callable[[Rig, bpy.types.Scene, Recipe, Sequence[Step]], None]


class Generate(Asking):
    """Make a new action from the prompt, starting on this frame and where the character stands"""

    bl_idname = "motionctrl.generate"
    bl_label = "Generate"

    prompt: StringProperty(options={"SKIP_SAVE"})
    seconds: FloatProperty(description="At 0 the model picks the length", options={"SKIP_SAVE"})
    seed: IntProperty(options={"SKIP_SAVE"})
    takes: IntProperty(default=1, min=1, max=MAX_TAKES, options={"SKIP_SAVE"})

    def all_tasks(self, context: bpy.types.Context, rig: Rig) -> list[Task]:
        scene, seed = context.scene, self.option(context, "seed")
        seconds = self.seconds or None if self.properties.is_property_set("seconds") else panel_seconds(scene)
        recipe = recipe_for(rig, scene, prompt=self.option(context, "prompt"), seconds=seconds, seed=seed)
        others = [
            (seed + number) % (MAX_SEED + 1)
            for number in range(1, self.option(context, "takes", "take_count"))
        ]
        return [
            generation(rig, scene, recipe, list_steps, streams=not self.waits),
            *(generation(rig, scene, recipe.with_seed(other), None) for other in others),
        ]


def panel_seconds(scene: bpy.types.Scene) -> float | None:
    return scene.motionctrl.frame_count / scene_fps(scene) or scene.motionctrl.seconds or None


def recipe_for(rig: Rig, scene: bpy.types.Scene, **fields: Any) -> Recipe:
    """For new motion from the current frame, with all of the panel's options."""
    settings, fps, first = scene.motionctrl, scene_fps(scene), scene.frame_current
    # Corrections are added on top of the new take too, so it starts from the pose without them.
    pose = reading.read(rig, [first], fps) if has_layer(rig.object) else rig.plain(rig.pose(fps))
    origin, continues = origin_of(pose), settings.start_from == "CLIP"
    idle = placed(rig.plain(_idle_pose(rig, fps)), origin) if settings.ends == "IDLE" else None
    past = (
        reading.read_up_to(rig, first, fps)
        if continues
        else {"FREE": idle, "POSE": pose}[settings.start_from]
    )
    path = settings.path and targets.floor_points(rig, settings.path)
    # With no past, motion starts at the origin and is moved to the character. A curve says where itself.
    moved = past is None and (path is None or len(path) == 1)
    if moved and path is not None:
        path = rot.rotate(rot.about_y(-origin.heading), np.insert(path, 1, 0, axis=1) - origin.point)[:, ::2]
    request = Request(
        fps=fps,
        parts=part_prompts(settings),
        past=past,
        end_pose=idle,
        loop=settings.ends == "LOOP",
        speed=settings.speed / rig.metres(scene) if settings.use_speed else None,
        direction=math.degrees(settings.direction) if settings.use_speed else 0.0,
        path=path,
        left_handed=settings.left_handed,
        **fields,
    )
    return Recipe(request, first, origin if moved else None, continues)


def generation(
    rig: Rig,
    scene: bpy.types.Scene,
    recipe: Recipe,
    on_shown: OnShown | None,
    streams: bool = False,
    adds: bool = False,
) -> Task:
    """A take that is shown starts a new list of takes, unless it `adds` to it. Without `on_shown` it is only listed."""
    first, find_source = recipe.first, finder_of(rig.take) if recipe.continues else None
    from_this_pose = scene.motionctrl.start_from == "POSE" and not adds and not has_layer(rig.object)
    own_pose = rig.pose(recipe.request.fps) if from_this_pose else None
    past, end = recipe.request.past, recipe.request.end_pose
    # A take that is redone keeps to the idle pose that it was made for, which may no longer be the saved one.
    idle = _idle_pose(rig, recipe.request.fps) if end and not adds else None
    starts_idle = past is end
    streams &= scene.motionctrl.play_result and not recipe.request.loop
    stream = Stream(rig, Style.of(scene), recipe.placed) if streams else None

    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        clip, style, candidates = (
            rig.fitted(recipe.placed(result.clip)),
            Style.of(scene),
            rig.object.motionctrl.candidates,
        )
        if own_pose:
            clip = _through(clip, 0, own_pose)
        for frame in [len(clip) - 1, *[0] * starts_idle] if idle else ():
            clip = _through(clip, frame, placed(idle, origin_of(clip, frame)))
        if find_source:
            new = [range(first + 1, first + len(clip))]
            take = edited_take(rig, find_source(), clip, first, new, style, keep_later=False)
        else:
            # The model names what it sees first, which says too little of a scene.
            name = result.name if len(result.steps) == 1 else ", ".join(step.prompt for step in result.steps)
            take = new_take(rig, name or "Take", clip, first, style)
        recipes.store(take, recipe, result.steps)
        if on_shown and not adds:
            candidates.clear()
        candidates.add().action, take.action.use_fake_user = take.action, True
        if on_shown is None:
            return f"Made {len(candidates)} takes; flip through them, and keep one."
        seen = round(stream.seconds * clip.fps) if stream and stream.seconds > WORTH_SKIPPING else 0
        message = show_take(rig, scene, take, first, first + len(clip) - 1, seen)
        on_shown(rig, scene, recipe, result.steps)
        return message

    return Task(recipe.request, apply, stream=stream)


def _through(clip: Clip, frame: int, pose: Clip) -> Clip:
    """A pose comes back a little changed from its trip through SMPL's proportions."""
    return bent_through(clip, frame, pose, fading(len(clip), frame, min(len(clip) - 1, clip.fps / 2)))


def list_steps(rig: Rig, scene: bpy.types.Scene, recipe: Recipe, played: Sequence[Step]) -> None:
    """A take of several steps fills the character's list, and marks them."""
    markers.mark_steps(scene, [])
    if len(played) > 1:
        steps.fill_list(rig, played, 0, keep_lengths=recipe.request.seconds is not None)
        steps.record(rig, scene, played, recipe.first, recipe.request.fps)


def _idle_pose(rig: Rig, fps: float) -> Clip:
    if IDLE_PROPERTY not in rig.object:
        raise MotionCtrlError("This character has no idle pose yet; pose it, and press Save Idle Pose.")
    numbers = np.array(rig.object[IDLE_PROPERTY])
    return FittedClip(
        numbers[:-3].reshape(1, JOINT_COUNT, 4), numbers[None, -3:], fps, rig.figure.proportions
    )


def part_prompts(settings: bpy.types.PropertyGroup) -> dict[str, str]:
    prompts: dict[str, str] = {}
    for item in settings.part_prompts:
        if has_words(item.prompt) and prompts.setdefault(item.part, item.prompt) != item.prompt:
            raise MotionCtrlError(f"{title(item.part)} has two prompts; keep one.")
    return prompts


CLASSES = (Generate,)
