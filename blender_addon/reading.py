"""Actions as clips. Blender plays them, so IK, constraints and drivers all count."""

from collections.abc import Sequence

import numpy as np

from .actions import Take
from .core.clip import Clip
from .core.errors import MotionCtrlError
from .rigging.channels import ROTATIONS, rotation_of
from .rigging.rig import Rig
from .rigging.stage import staged

FEW_FRAMES = 20


def keyed_frames(rig: Rig, take: Take | None = None) -> np.ndarray:
    return (take or rig.take).keyed_frames(rig.body_bones())


def whole_range(rig: Rig, take: Take | None = None) -> range:
    keyed = keyed_frames(rig, take)
    return range(keyed[0], keyed[-1] + 1)


def read_poses(rig: Rig, frames: Sequence[int], take: Take | None = None) -> np.ndarray:
    """(frames, bones, 4, 4) for the rig's `shown` bones, under that take or its own."""
    take = take or rig.take
    _check_rotation_modes(rig, take)
    with staged(rig.object) as stage:
        stage.play(take)
        if len(frames) > FEW_FRAMES:
            stage.keep_only(rig.shown.values())
        return stage.poses(frames, list(rig.shown.values()))


def read_fitted(rig: Rig, frames: Sequence[int], fps: float, take: Take | None = None) -> Clip:
    return rig.clip_of(read_poses(rig, frames, take), fps)


def read(rig: Rig, frames: Sequence[int], fps: float, take: Take | None = None) -> Clip:
    """With SMPL's proportions, for the backend."""
    return rig.plain(read_fitted(rig, frames, fps, take))


def read_up_to(rig: Rig, frame: int, fps: float) -> Clip:
    """The last second of the rig's take, ending on `frame`."""
    start = max(min(keyed_frames(rig)[0], frame), frame - round(fps))
    return read(rig, range(start, frame + 1), fps)


def _check_rotation_modes(rig: Rig, take: Take) -> None:
    keyed = take.by_bone()
    for bone in rig.map.bones.values():
        names = {curve.data_path.rpartition(".")[2] for curve in keyed.get(bone, ())}
        if names & set(ROTATIONS) and rotation_of(rig.object.pose.bones[bone]).name not in names:
            raise MotionCtrlError(
                f"The action keys '{bone}' in another rotation mode than the bone has now; "
                "switch the bone back, or convert the keys."
            )
