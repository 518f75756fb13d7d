"""Our timeline markers, which their prefixes tell from the animator's."""

from collections.abc import Iterable
from contextlib import suppress

import bpy

from . import reading
from .core.contacts import foot_contacts
from .core.errors import MotionCtrlError
from .core.names import shortened
from .core.signals import spans
from .rigging.rig import Rig, scene_fps

STEP_PREFIX, CONTACT_PREFIX = "» ", "↓ "
SHORTEST_LIFT = 0.1  # s


def mark_steps(scene: bpy.types.Scene, steps: Iterable[tuple[int, str]]) -> None:
    _replace(scene, STEP_PREFIX, steps)


def mark_contacts(scene: bpy.types.Scene, armature: bpy.types.Object | None) -> None:
    """Wherever a foot lands in the present take, if the scene asks for that."""
    landings = []
    with suppress(MotionCtrlError):  # with no character or no take, there is nothing to mark
        if scene.motionctrl.show_contacts:
            rig, fps = Rig(armature), scene_fps(scene)
            frames = reading.whole_range(rig)
            planted = foot_contacts(reading.read_fitted(rig, frames, fps)).reshape(-1, 2, 2).any(-1)
            for side, foot in zip("LR", planted.T, strict=True):
                flights = [(a, z) for a, z in spans(~foot) if z - a >= SHORTEST_LIFT * fps and z < len(foot)]
                landings += [(frames[end], side) for _, end in flights]
    _replace(scene, CONTACT_PREFIX, landings)


def _replace(scene: bpy.types.Scene, prefix: str, markers: Iterable[tuple[int, str]]) -> None:
    for marker in [marker for marker in scene.timeline_markers if marker.name.startswith(prefix)]:
        scene.timeline_markers.remove(marker)
    for frame, text in markers:
        scene.timeline_markers.new(prefix + shortened(text), frame=frame)
