"""Motion from a video, and a key pose from a photo."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from bpy.props import IntProperty, StringProperty

from .. import layers, playback, tasks
from ..actions import Take
from ..core.amass import read_amass
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.media import FOOTAGE_SUFFIXES
from ..core.placement import origin_of, placed
from ..keying import Style, new_take
from ..rigging.rig import Rig, scene_fps
from ..service.installing import has_capture
from ..service.supervisor import supervisor
from .base import HIDDEN, FileOpening, Working, active_rig, chosen_path, show_take


class Capture(Working, FileOpening):
    """Make a new action from a video, or key a photo's pose on this frame in a copy of the action"""

    bl_idname = "motionctrl.capture"
    bl_label = "Capture"
    bl_options: set[str] = set()  # the result pushes its own undo step

    filter_glob: StringProperty(default=";".join(f"*{end}" for end in FOOTAGE_SUFFIXES), options=HIDDEN)
    person: IntProperty(min=0, options=HIDDEN)
    span: IntProperty(min=0, options=HIDDEN)

    def begin(self, context: bpy.types.Context) -> None:
        footage, rig, scene = (
            chosen_path(self.filepath, "a video or a photo"),
            active_rig(context),
            context.scene,
        )
        if not has_capture():
            raise MotionCtrlError("Capture is not installed yet; press Install Capture.")
        first, fps, ids = scene.frame_current, scene_fps(scene), (rig.object.session_uid, scene.session_uid)
        origin = origin_of(rig.plain(rig.pose(fps)))
        scratch = tempfile.TemporaryDirectory()  # it goes when the job does
        file = Path(scratch.name, "captured.npz")

        def finish(output: list[str]) -> str:
            with scratch:
                clip = placed(read_amass(file), origin)
            armature, scene = tasks.find_again("The capture", *ids)
            message = _show(Rig(armature), scene, footage.stem, clip, first)
            tasks.push_undo("Capture")
            notes = [line.removeprefix("note: ") for line in output if line.startswith("note: ")]
            return " ".join([message, *notes])

        chosen = [
            f"--{name}={number}" for name in ("person", "span") if (number := self.option(context, name))
        ]
        supervisor.run(
            "Capturing", ["capture", footage, "-o", file, f"--fps={fps}", "--progress", *chosen], finish
        )


def _show(rig: Rig, scene: bpy.types.Scene, name: str, clip: Clip, first: int) -> str:
    playback.rewind()
    tasks.put_pose_back()
    take, present = new_take(rig, name, rig.fitted(clip), first, Style.of(scene)), layers.take_of(rig.object)
    if len(clip) == 1 and present and present.bag:
        take = _with_pose(rig, present, take, first)
    return show_take(rig, scene, take, first, first + len(clip) - 1)


def _with_pose(rig: Rig, present: Take, pose: Take, frame: int) -> Take:
    """A copy of `present`, with a key for each of the body's channels in `pose`, which is used up."""
    take, body = present.copy(), rig.body_bones()
    for channel in (channel for channel in pose.channels() if channel.bone in body):
        values = pose.played(rig.object, channel, np.array([frame]))[0]
        if len(values) == 4 and values @ present.played(rig.object, channel, np.array([frame]))[0] < 0:
            values = -values  # the same rotation, reached the short way
        for index, value in enumerate(values):
            take.curve(channel, index).keyframe_points.insert(frame, value)
    bpy.data.actions.remove(pose.action)
    return take


CLASSES = (Capture,)
