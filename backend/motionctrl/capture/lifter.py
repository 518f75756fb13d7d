"""A small network that lifts landmarks in a picture to the body's rotations, travel and foot contacts."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from motionctrl.capture.landmarks import CARRIERS, HIPS, LANDMARKS, SHOULDERS, SITES
from motionctrl.core.skeleton import FEET, JOINT_COUNT, OFFSETS, PARENTS
from motionctrl.model.layers import zero_linear
from motionctrl.model.stored import StoredModel

WEIGHTS = Path(__file__).parent
STEP_SCALE = 10  # brings a frame's travel to about 1


def _ancestry() -> Tensor:
    """(22, 22): 1 where the second joint is the first, or lies between it and the pelvis."""
    table = torch.eye(JOINT_COUNT)
    for joint, parent in enumerate(PARENTS[1:], start=1):
        table[joint] += table[parent]
    return table


_ANCESTRY = _ancestry()
_CHILD_OF = functional.one_hot(torch.tensor([0, *PARENTS[1:]]), JOINT_COUNT).float()
_CARRIED_BY = functional.one_hot(torch.tensor(CARRIERS), JOINT_COUNT).float()
BONES, SKIN = torch.tensor(OFFSETS, dtype=torch.float32), torch.tensor(SITES)


def body_points(turns: Tensor, bones: Tensor = BONES, skin: Tensor = SKIN) -> tuple[Tensor, Tensor]:
    """The joints and the landmarks, from the pelvis, for (..., frames, 22, 3, 3) rotations against one frame.

    Both are linear in such rotations, so one product stands for the walk down the skeleton.
    """
    joints = torch.einsum("jb,bp,...bk->...jpk", _ANCESTRY, _CHILD_OF, bones)
    marks = joints[..., CARRIERS, :, :] + _CARRIED_BY[..., None] * skin[..., None, :]
    levers = torch.cat([joints, marks], dim=-3).flatten(-2)
    rows = turns.transpose(-2, -3).flatten(-2)
    points = (rows.flatten(-3, -2) @ levers.mT).unflatten(-2, (-1, 3)).mT
    return points[..., :JOINT_COUNT, :], points[..., JOINT_COUNT:, :]


def against_parents(turns: Tensor) -> Tensor:
    """The 21 joints' own rotations."""
    return turns[..., PARENTS[1:], :, :].mT @ turns[..., 1:, :, :]


def unit(vectors: Tensor) -> Tensor:
    return vectors * ((vectors * vectors).sum(-1, keepdim=True) + 1e-8).rsqrt()


def frames_of(first: Tensor, second: Tensor) -> Tensor:
    """The rotation matrices nearest to two first columns, favouring neither."""
    first, second = unit(first), unit(second)
    middle, across = unit(first + second) * 0.5**0.5, unit(first - second) * 0.5**0.5
    return torch.stack([middle + across, middle - across, 2 * torch.linalg.cross(across, middle)], dim=-1)


def facing(points: Tensor) -> Tensor:
    """(..., 3, 3) the right, up and back of a camera that is turned to the trunk of these landmarks."""
    back = -unit(points[..., HIPS + SHOULDERS, :].mean(-2))
    right = unit(torch.stack([back[..., 2], torch.zeros_like(back[..., 0]), -back[..., 0]], dim=-1))
    return torch.stack([right, torch.linalg.cross(back, right), back], dim=-1)


def projected(points: Tensor) -> Tensor:
    return points[..., :2] / -points[..., 2:].clamp(max=-0.1)


class View(NamedTuple):
    """Landmarks as a camera that turns to follow the body sees them, so that its place in the picture is moot."""

    turn: Tensor  # (..., frames, 3, 3) that camera's axes, in the real camera's frame
    points: Tensor  # (..., frames, landmarks, 2) tangents of angles to the right and up
    depths: Tensor  # (..., frames, landmarks) the estimator's guesses, in metres towards the camera
    visibility: Tensor  # (..., frames, landmarks); all 0 in a frame that was not seen

    @classmethod
    def of(cls, tangents: Tensor, depths: Tensor, visibility: Tensor) -> View:
        rays = functional.pad(tangents, (0, 1), value=-1.0)
        turn = facing(rays)
        return cls(turn, projected(rays @ turn), depths, visibility)

    def features(self) -> Tensor:
        spread = self.points.square().mean((-1, -2)).sqrt()
        size = functional.avg_pool1d(spread[..., None, :], 21, 1, 10, count_include_pad=False).mT
        back = self.turn[..., 2]
        drift = torch.diff(back, dim=-2, prepend=back[..., :1, :])[..., :2] / size
        seen = self.visibility.amax(-1, keepdim=True) > 0
        pose = torch.cat([self.points.flatten(-2) / size, 2 * self.depths, self.visibility], dim=-1)
        return torch.cat([pose * seen, 4 * drift, size.log() + 2.5, back[..., 1:2]], dim=-1)


class Lifted(NamedTuple):
    """For each frame, in the following camera's frame."""

    turns: Tensor  # (22, 3, 3) each joint's rotation
    up: Tensor  # (3) against gravity
    step: Tensor  # (3) the pelvis's travel since the frame before
    height: Tensor  # (1) the pelvis's, over the floor
    contacts: Tensor  # (4) logits


@dataclass(frozen=True)
class LifterSettings:
    width: int = 176
    hidden: int = 240
    reaches: tuple[int, ...] = (1, 2, 4, 8, 1)


class _Block(nn.Module):
    """A residual MLP on a mix of each frame with those `reach` before and after it."""

    def __init__(self, width: int, hidden: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Parameter(torch.randn(3, width) * 0.5 + torch.tensor([[0], [0.5], [0]]))
        self.expand, self.shrink = nn.Linear(width, hidden), zero_linear(hidden, width)

    def forward(self, state: Tensor) -> Tensor:
        seen = self.norm(state)
        padded, frames = functional.pad(seen, (0, 0, self.reach, self.reach)), state.shape[-2]
        mixed = (
            seen * self.mix[1]
            + padded[..., :frames, :] * self.mix[0]
            + padded[..., -frames:, :] * self.mix[2]
        )
        return state + self.shrink(functional.silu(self.expand(mixed)))


class Lifter(StoredModel):
    name = "lifter"
    settings_type = LifterSettings
    OUTPUTS = (6 * JOINT_COUNT, 3, 3, 1, len(FEET))

    def __init__(self, settings: LifterSettings) -> None:
        super().__init__(settings)
        self.body = nn.Sequential(
            nn.Linear(4 * len(LANDMARKS) + 4, settings.width),
            *(_Block(settings.width, settings.hidden, reach) for reach in settings.reaches),
        )
        self.head = nn.Linear(settings.width, sum(self.OUTPUTS))

    def forward(self, features: Tensor) -> Lifted:
        state = self.body(features)
        with torch.autocast("cpu", enabled=False):
            sixes, up, step, height, contacts = self.head(state.float()).split(self.OUTPUTS, dim=-1)
            turns = frames_of(*sixes.unflatten(-1, (2, JOINT_COUNT, 3)).unbind(-3))
        return Lifted(
            turns, up / 4 + torch.tensor([0, 1, 0]), step / STEP_SCALE, height / 4 + 0.9, 4 * contacts
        )
