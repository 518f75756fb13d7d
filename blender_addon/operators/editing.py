"""Operators that change a range of the present action. Each makes a new take."""

from collections.abc import Iterable
from itertools import pairwise

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty, StringProperty

from .. import reading, targets, tasks
from ..actions import take_for
from ..core import requests
from ..core import rotations as rot
from ..core.clip import concatenate
from ..core.errors import MotionCtrlError
from ..core.parts import WHOLE_BODY, owned_joints
from ..core.pinning import APPROACH, pinned
from ..core.requests import Result
from ..core.skeleton import JOINT, JOINT_COUNT
from ..keying import Style
from ..patching import edited_take
from ..rigging.rig import Rig, scene_fps
from ..settings import choices
from ..tasks import Task
from .base import Asking, Reporting, active_rig, finder_of, show_take

CONTEXT_SECONDS = 1.0  # to each side of a range, that the model sees
UNCHANGED = 1e-6  # radians or metres


class Ranged(Reporting):
    frame_start: IntProperty(options={"SKIP_SAVE"})
    frame_end: IntProperty(description="Included", options={"SKIP_SAVE"})

    def frames(self, context: bpy.types.Context, rig: Rig, margin: float) -> tuple[range, range]:
        """The range to change; and that range with `margin` seconds of the action to each side."""
        whole, extra = reading.whole_range(rig), round(margin * scene_fps(context.scene))
        first, last = self.option(context, "frame_start"), self.option(context, "frame_end")
        if not whole[0] <= first <= last <= whole[-1]:
            raise MotionCtrlError(
                f"Frames {first} to {last} must run forward within the action's {whole[0]} to {whole[-1]}."
            )
        return range(first, last + 1), range(
            max(whole.start, first - extra), min(whole.stop, last + 1 + extra)
        )


class OnRange(Ranged, Asking):
    prompt: StringProperty(options={"SKIP_SAVE"})
    seed: IntProperty(options={"SKIP_SAVE"})

    def wish(self, context: bpy.types.Context) -> dict[str, object]:
        prompt, seed = self.option(context, "prompt", "edit_prompt"), self.option(context, "seed")
        return {"prompt": prompt, "seed": seed, "left_handed": context.scene.motionctrl.left_handed}


class Redo(OnRange):
    """Make the chosen parts again over the range, or the whole body if none is chosen. All else is kept"""

    bl_idname = "motionctrl.redo"
    bl_label = "Redo Range"

    parts: EnumProperty(items=choices(WHOLE_BODY), options={"ENUM_FLAG", "SKIP_SAVE"})

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        fps, (frames, seen) = scene_fps(context.scene), self.frames(context, rig, CONTEXT_SECONDS)
        start, end = (frames.start - seen.start) / fps, (frames.stop - seen.start) / fps
        parts = tuple(sorted(self.option(context, "parts")))
        request = requests.Edit(
            reading.read(rig, seen, fps), parts=parts, start=start, end=end, **self.wish(context)
        )
        return _patching(rig, request, seen.start, [frames], owned_joints(parts or WHOLE_BODY))


class FillBetweenKeys(OnRange):
    """Make the motion between the key poses in the range. The key poses stay exactly as they are"""

    bl_idname = "motionctrl.fill_between_keys"
    bl_label = "Fill Between Keys"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        first, last = self.option(context, "frame_start"), self.option(context, "frame_end")
        keys = [frame for frame in reading.keyed_frames(rig).tolist() if first <= frame <= last]
        gaps = [range(left + 1, right) for left, right in pairwise(keys) if right - left > 1]
        if not gaps:
            raise MotionCtrlError(
                f"Frames {first} to {last} hold no two key poses with a gap between them; "
                "widen the range, or use Redo Range."
            )
        poses = reading.read_fitted(rig, keys, scene_fps(context.scene))
        plain = concatenate([rig.plain(poses[number : number + 1]) for number in range(len(keys))])
        return _patching(rig, requests.Between(plain, tuple(keys), **self.wish(context)), keys[0], gaps)


class Pin(Ranged):
    """Hold a hand, a foot or the seat at an object over the range"""

    bl_idname = "motionctrl.pin"
    bl_label = "Pin"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        scene, settings, rig = context.scene, context.scene.motionctrl, active_rig(context)
        if settings.pin_object is None:
            raise MotionCtrlError("Choose the object to pin to.")
        target, fps = settings.pin_target, scene_fps(scene)
        # A seat is reached by all the steps before it.
        frames, seen = self.frames(context, rig, requests.MAX_SECONDS if target == "seat" else 2 * APPROACH)
        poses, rows = (
            reading.read_poses(rig, seen),
            slice(frames.start - seen.start, frames.stop - seen.start),
        )
        old, points = rig.clip_of(poses, fps), targets.positions(rig, settings.pin_object, scene, frames)
        if target.endswith("hand"):  # a rig's spine need not bend where the clip's does
            shoulder = target.replace("hand", "shoulder")
            actual = rig.figure.from_armature(poses[rows, list(rig.shown).index(shoulder), :3, 3])
            points = points + old.positions[rows, JOINT[shoulder]] - actual
        new = pinned(requests.Pin(old, target, points, rows.start / fps, rows.stop / fps))
        changed = rot.angle_between(old.rotations, new.rotations) > UNCHANGED
        changed[:, 0] |= abs(new.pelvis - old.pelvis).max(1) > UNCHANGED
        if not changed.any():
            raise MotionCtrlError("That is pinned there already.")
        first, last = (seen[row] for row in np.flatnonzero(changed.any(1))[[0, -1]])
        joints, spans = np.flatnonzero(changed.any(0)).tolist(), [range(first, last + 1)]
        take = edited_take(rig, rig.take, new, seen.start, spans, Style.of(scene), joints, kept=[frames])
        tasks.tell(show_take(rig, scene, take, first, last))


class Join(Asking):
    """Play another action after the present one, with a transition between them"""

    bl_idname = "motionctrl.join"
    bl_label = "Join"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        settings, fps = context.scene.motionctrl, scene_fps(context.scene)
        if settings.join_action is None:
            raise MotionCtrlError("Choose the action to play next.")
        end, later = reading.whole_range(rig)[-1], take_for(rig.object, settings.join_action)
        first = reading.read_up_to(rig, end, fps)
        second = reading.read(rig, reading.whole_range(rig, later), fps, later)
        request = requests.Join(first, second, settings.join_method, seed=settings.seed)
        return _patching(rig, request, end + 1 - len(first), [range(end + 1, end + 1)])


def _patching(
    rig: Rig,
    request: requests.Request,
    first: int,
    ranges: list[range],
    joints: Iterable[int] = range(JOINT_COUNT),
) -> Task:
    """The result's clip starts on frame `first`. An empty range stands for all from there on, as the take's end."""
    find_source = finder_of(rig.take)

    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        spans = [span or range(span.start, first + len(result.clip)) for span in ranges]
        clip, style = rig.fitted(result.clip), Style.of(scene)
        take = edited_take(rig, find_source(), clip, first, spans, style, joints, keep_later=bool(ranges[-1]))
        return show_take(rig, scene, take, spans[0][0], spans[-1][-1])

    return Task(request, apply)


CLASSES = (Redo, FillBetweenKeys, Pin, Join)
