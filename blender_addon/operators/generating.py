"""Generate."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty, StringProperty

from .. import steps, takes, targets
from ..core import rotations as rot
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.placement import origin_of, placed
from ..core.requests import Generate as Request
from ..core.requests import Result, Step, has_words
from ..core.skeleton import JOINT_COUNT
from ..rig import Rig, scene_fps
from ..settings import title
from ..tasks import Task
from .base import Asking, show_take, unchanged_action
from .basics import IDLE_PROPERTY

# Given the rig, the scene, the steps as played, their first frame and the frame rate.
OnKeyed = Callable[[Rig, bpy.types.Scene, Sequence[Step], int, float], None]


class Generate(Asking):
    """Make a new action from the prompt, starting on this frame and where the character stands"""

    bl_idname = "motionctrl.generate"
    bl_label = "Generate"

    prompt: StringProperty(options={"SKIP_SAVE"})
    seconds: FloatProperty(description="At 0 the model picks the length", options={"SKIP_SAVE"})
    seed: IntProperty(options={"SKIP_SAVE"})

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        scene, settings = context.scene, context.scene.motionctrl
        exact = settings.frame_count and not self.properties.is_property_set("seconds")
        seconds = (
            settings.frame_count / scene_fps(scene) if exact else self.option(context, "seconds") or None
        )

        def list_steps(
            rig: Rig, scene: bpy.types.Scene, played: Sequence[Step], first: int, fps: float
        ) -> None:
            if len(played) > 1:
                steps.fill_list(rig, played, 0, keep_lengths=seconds is not None)
                steps.record(rig, scene, played, first, fps)

        fields = {
            "prompt": self.option(context, "prompt"),
            "seconds": seconds,
            "seed": self.option(context, "seed"),
        }
        return generation(rig, scene, list_steps, **fields)


def generation(rig: Rig, scene: bpy.types.Scene, on_keyed: OnKeyed, **fields: Any) -> Task:
    """A task for new motion from the current frame, with all of the panel's options."""
    settings, fps, first = scene.motionctrl, scene_fps(scene), scene.frame_current
    pose = rig.pose(fps)
    origin, continues = origin_of(pose), settings.start_from == "CLIP"
    idle = placed(_idle_pose(rig, fps), origin) if settings.ends == "IDLE" else None
    past = (
        {"FREE": idle, "POSE": pose}[settings.start_from]
        if not continues
        else takes.read_up_to(rig, first, fps)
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
        speed=settings.speed if settings.use_speed else None,
        direction=math.degrees(settings.direction) if settings.use_speed else 0.0,
        path=path,
        left_handed=settings.left_handed,
        **fields,
    )
    check = unchanged_action(rig) if continues else None

    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        clip = result.clip
        if moved:
            clip = clip.moved(rot.about_y(origin.heading), origin.point)
        if check:
            check(rig)
            action = takes.edited_take(rig, [(first + 1, clip[1:])], keep_later=False)
        else:
            steps.clear_markers(scene)
            action = takes.new_take(rig, result.name or "Take", clip, first)
        action["motionctrl_prompt"], action["motionctrl_seed"] = (
            "; ".join(step.prompt for step in result.steps),
            request.seed,
        )
        on_keyed(rig, scene, result.steps, first, fps)
        return show_take(scene, action, first, first + len(clip) - 1)

    return Task(request, apply)


def _idle_pose(rig: Rig, fps: float) -> Clip:
    if IDLE_PROPERTY not in rig.object:
        raise MotionCtrlError("This character has no idle pose yet; pose it, and press Save Idle Pose.")
    numbers = np.array(rig.object[IDLE_PROPERTY])
    return Clip(numbers[:-3].reshape(1, JOINT_COUNT, 4), numbers[None, -3:], fps)


def part_prompts(settings: bpy.types.PropertyGroup) -> dict[str, str]:
    prompts: dict[str, str] = {}
    for item in settings.part_prompts:
        if has_words(item.prompt) and prompts.setdefault(item.part, item.prompt) != item.prompt:
            raise MotionCtrlError(f"{title(item.part)} has two prompts; keep one.")
    return prompts


CLASSES = (Generate,)
