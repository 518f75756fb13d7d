"""Operators that change a range of the present action. Each makes a new take."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty, StringProperty

from .. import takes, targets
from ..core import requests
from ..core import rotations as rot
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.parts import WHOLE_BODY, owned_joints
from ..core.requests import Result
from ..rig import Rig, scene_fps
from ..settings import choices
from ..tasks import Task
from .base import Asking, show_take, unchanged_action

CONTEXT_SECONDS = 1.0  # to each side of a range, that the model sees
UNCHANGED = 1e-6  # radians or metres


class OnRange(Asking):
    prompt: StringProperty(options={"SKIP_SAVE"})
    seed: IntProperty(options={"SKIP_SAVE"})
    frame_start: IntProperty(options={"SKIP_SAVE"})
    frame_end: IntProperty(description="Included", options={"SKIP_SAVE"})

    def frames(self, context: bpy.types.Context, rig: Rig) -> tuple[range, range]:
        """The range to change, and the action's own."""
        keyed = takes.keyed_frames(rig)
        first, last = self.option(context, "frame_start"), self.option(context, "frame_end")
        if not keyed[0] <= first <= last <= keyed[-1]:
            raise MotionCtrlError(
                f"Frames {first} to {last} must run forward within the action's {keyed[0]} to {keyed[-1]}."
            )
        return range(first, last + 1), range(keyed[0], keyed[-1] + 1)

    def wish(self, context: bpy.types.Context) -> dict[str, object]:
        prompt, seed = self.option(context, "prompt", "edit_prompt"), self.option(context, "seed")
        return {"prompt": prompt, "seed": seed, "left_handed": context.scene.motionctrl.left_handed}


class Redo(OnRange):
    """Make the chosen parts again over the range, or the whole body if none is chosen. All else is kept"""

    bl_idname = "motionctrl.redo"
    bl_label = "Redo Range"

    parts: EnumProperty(items=choices(WHOLE_BODY), options={"ENUM_FLAG", "SKIP_SAVE"})

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        fps, (frames, whole) = scene_fps(context.scene), self.frames(context, rig)
        margin = round(CONTEXT_SECONDS * fps)
        seen = range(max(whole.start, frames.start - margin), min(whole.stop, frames.stop + margin))
        start, end = frames.start - seen.start, frames.stop - seen.start
        parts = tuple(sorted(self.option(context, "parts")))
        request = requests.Edit(
            takes.read(rig, seen, fps), parts=parts, start=start / fps, end=end / fps, **self.wish(context)
        )
        return _patching(
            rig, request, lambda clip: ([(frames.start, clip[start:end])], owned_joints(parts or WHOLE_BODY))
        )


class FillBetweenKeys(OnRange):
    """Make the motion between the key poses in the range. The key poses stay exactly as they are"""

    bl_idname = "motionctrl.fill_between_keys"
    bl_label = "Fill Between Keys"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        first, last = self.option(context, "frame_start"), self.option(context, "frame_end")
        keys = [frame for frame in takes.keyed_frames(rig).tolist() if first <= frame <= last]
        gaps = [(left + 1, right) for left, right in pairwise(keys) if right - left > 1]
        if not gaps:
            raise MotionCtrlError(
                f"Frames {first} to {last} hold no two key poses with a gap between them; "
                "widen the range, or use Redo Range."
            )
        request = requests.Between(
            takes.read(rig, keys, scene_fps(context.scene)), tuple(keys), **self.wish(context)
        )
        return _patching(
            rig,
            request,
            lambda clip: ([(a, clip[a - keys[0] : z - keys[0]]) for a, z in gaps], takes.ALL_JOINTS),
        )


class Pin(OnRange):
    """Hold a hand, a foot or the seat at an object over the range"""

    bl_idname = "motionctrl.pin"
    bl_label = "Pin"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        scene, settings = context.scene, context.scene.motionctrl
        if settings.pin_object is None:
            raise MotionCtrlError("Choose the object to pin to.")
        fps, (frames, whole) = scene_fps(scene), self.frames(context, rig)
        old, points = takes.read(rig, whole, fps), targets.positions(rig, settings.pin_object, scene, frames)
        request = requests.Pin(
            old,
            settings.pin_target,
            points,
            (frames.start - whole.start) / fps,
            (frames.stop - whole.start) / fps,
        )

        def changes(clip: Clip) -> tuple[list[tuple[int, Clip]], list[int]]:
            changed = rot.angle_between(old.rotations, clip.rotations) > UNCHANGED
            changed[:, 0] |= abs(clip.pelvis - old.pelvis).max(1) > UNCHANGED
            if not changed.any():
                raise MotionCtrlError("That is pinned there already.")
            start, last = np.flatnonzero(changed.any(1))[[0, -1]].tolist()
            return [(whole.start + start, clip[start : last + 1])], np.flatnonzero(changed.any(0)).tolist()

        return _patching(rig, request, changes)


class Join(Asking):
    """Play another action after the present one, with a transition between them"""

    bl_idname = "motionctrl.join"
    bl_label = "Join"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        settings, fps = context.scene.motionctrl, scene_fps(context.scene)
        if settings.join_action is None:
            raise MotionCtrlError("Choose the action to play next.")
        end, later = int(takes.keyed_frames(rig)[-1]), takes.keyed_frames(rig, settings.join_action)
        first = takes.read_up_to(rig, end, fps)
        second = takes.read(rig, range(later[0], later[-1] + 1), fps, settings.join_action)
        request = requests.Join(first, second, settings.join_method, seed=settings.seed)
        return _patching(
            rig, request, lambda clip: ([(end + 1, clip[len(first) :])], takes.ALL_JOINTS), keep_later=False
        )


def _patching(
    rig: Rig,
    request: requests.Request,
    changes: Callable[[Clip], tuple[list[tuple[int, Clip]], Iterable[int]]],
    keep_later: bool = True,
) -> Task:
    """`changes` picks, from the result's clip, the (first frame, clip) patches and the joints that they are for."""
    check = unchanged_action(rig)

    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        check(rig)
        patches, joints = changes(result.clip)
        action = takes.edited_take(rig, patches, joints, keep_later)
        return show_take(scene, action, patches[0][0], patches[-1][0] + len(patches[-1][1]) - 1)

    return Task(request, apply)


CLASSES = (Redo, FillBetweenKeys, Pin, Join)
