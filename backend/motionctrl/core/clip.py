"""A clip of motion on the SMPL skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import rotations as rot
from .skeleton import MIRRORED, PARENTS, SMPL_PROPORTIONS, Proportions, forward_kinematics

MODEL_FPS = 20.0
# Turns the clips' Y-up world into the Z-up world of AMASS and Blender, where the rest pose faces -Y.
Y_UP_TO_Z_UP = np.array([np.sqrt(0.5), np.sqrt(0.5), 0.0, 0.0])


@dataclass(frozen=True, eq=False)
class Clip:
    """Metres, Y up, floor at 0."""

    rotations: np.ndarray  # (frames, 22, 4) quaternions, each against its parent joint
    pelvis: np.ndarray  # (frames, 3) world positions
    fps: float = MODEL_FPS

    def __len__(self) -> int:
        return len(self.pelvis)

    def __getitem__(self, frames: slice) -> "Clip":
        return self.posed(self.rotations[frames], self.pelvis[frames])

    def posed(self, rotations: np.ndarray, pelvis: np.ndarray) -> "Clip":
        """Other frames of the same body, at the same rate."""
        return replace(self, rotations=rotations, pelvis=pelvis)

    @property
    def proportions(self) -> Proportions:
        return SMPL_PROPORTIONS

    @property
    def seconds(self) -> float:
        return len(self) / self.fps

    @cached_property
    def _world(self) -> tuple[np.ndarray, np.ndarray]:
        local = list(rot.quaternion_to_matrix(self.rotations.swapaxes(0, 1)))
        matrices, positions = forward_kinematics(local, self.pelvis, self.proportions.offsets)
        return np.stack(matrices, axis=1), np.stack(positions, axis=1)

    @property
    def world_matrices(self) -> np.ndarray:
        """(frames, 22, 3, 3); the columns are each joint's left, up and forward at rest."""
        return self._world[0]

    @property
    def positions(self) -> np.ndarray:
        """(frames, 22, 3) world positions of the joints."""
        return self._world[1]

    def mirrored(self) -> "Clip":
        return self.posed(self.rotations[:, MIRRORED] * [1, 1, -1, -1], self.pelvis * [-1, 1, 1])

    def moved(self, turn: np.ndarray, shift: np.ndarray | float = 0.0) -> "Clip":
        """Rotated about the origin by the quaternion `turn`, then shifted."""
        rotations = self.rotations.copy()
        rotations[:, 0] = rot.multiply(turn, rotations[:, 0])
        return self.posed(rotations, rot.rotate(turn, self.pelvis) + shift)

    def resampled(self, fps: float) -> "Clip":
        """The same motion and length at another rate."""
        if fps == self.fps:
            return self
        return self.sampled(np.arange(max(1, round(self.seconds * fps))) * self.fps / fps, fps)

    def retimed(self, frames: int, fps: float) -> "Clip":
        """Exactly `frames` frames, from this clip's first to its last."""
        return self.sampled(np.linspace(0, len(self) - 1, frames), fps)

    def sampled(self, times: np.ndarray, fps: float) -> "Clip":
        """Frames at fractional frame numbers, on a cubic curve; the ends are held beyond the clip."""
        times = np.clip(times, 0, len(self) - 1)
        rotations = _catmull_rom(rot.continuous(self.rotations), times)
        return replace(
            self, rotations=rot.normalize(rotations), pelvis=_catmull_rom(self.pelvis, times), fps=fps
        )


@dataclass(frozen=True, eq=False)
class FittedClip(Clip):
    """A clip on a character's own proportions. It stays in the add-on: requests take plain clips."""

    body: Proportions = SMPL_PROPORTIONS

    @property
    def proportions(self) -> Proportions:
        return self.body


def local_rotations(world: np.ndarray) -> np.ndarray:
    """A clip's `rotations`, from its `world_matrices`."""
    local = np.concatenate([world[:, :1], world[:, PARENTS[1:]].swapaxes(2, 3) @ world[:, 1:]], axis=1)
    return rot.matrix_to_quaternion(local)


def concatenate(clips: Sequence[Clip]) -> Clip:
    """The clips' frames one after another, as they are."""
    rotations = np.concatenate([clip.rotations for clip in clips])
    return clips[0].posed(rotations, np.concatenate([clip.pelvis for clip in clips]))


def _catmull_rom(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    padding = [(1, 2)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, padding, mode="reflect", reflect_type="odd")
    index = times.astype(int)
    t = (times - index).reshape(-1, *[1] * (values.ndim - 1))
    a, b, c, d = (padded[index + offset] for offset in range(4))
    return b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
