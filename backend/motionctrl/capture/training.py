"""Training the lifter on corpus motion, seen by random cameras through an imitation of the estimator's errors.

python -m motionctrl.capture.training --corpus DIR -o RUN
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from motionctrl.capture import landmarks
from motionctrl.capture.landmarks import HIPS, LANDMARKS, OPPOSITES
from motionctrl.capture.lifter import (
    BONES,
    SKIN,
    STEP_SCALE,
    Lifted,
    Lifter,
    LifterSettings,
    View,
    against_parents,
    body_points,
    facing,
    projected,
)
from motionctrl.core import rotations as rot
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.skeleton import JOINT, JOINT_COUNT, MIRRORED, joints
from motionctrl.data.corpus import read_corpus
from motionctrl.training.loop import Run, Stage, train

BATCH, FRAMES = 40, 32
ARM_JOINTS = joints(
    *(f"{s}_{n}" for s in ("left", "right") for n in ("collar", "shoulder", "elbow", "wrist"))
)
# (4, landmarks): how far along each limb a landmark lies, for the legs and then the arms.
ALONG = torch.zeros(4, len(LANDMARKS))
for limb, marks in enumerate(
    [*np.split(np.array(landmarks.LEGS), 2), *np.split(np.array(landmarks.ARMS), 2)]
):
    ALONG[limb, marks] = torch.tensor([0.55, 1, 1.1, 1.1])[: len(marks)]


def _some(share: float, *shape: int) -> Tensor:
    return torch.rand(BATCH, *shape) < share


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(BATCH, *shape)


def _wander(knots: int, *shape: int) -> Tensor:
    """(batch, frames, ...) noise of about size 1 that changes course `knots` times."""
    blend = functional.interpolate(torch.eye(knots)[None], FRAMES, mode="linear")[0].T
    return (blend @ torch.randn(BATCH, knots, int(np.prod(shape)))).view(BATCH, FRAMES, *shape)


class Motions:
    """A split's frames, from which windows are drawn. Rare poses are drawn more."""

    def __init__(self, corpus: Path, split: str) -> None:
        rows = []
        for clip in (take.read() for take in read_corpus(corpus, split)):
            if len(clip) >= FRAMES:
                pose = (clip.positions - clip.pelvis[:, None]) @ clip.world_matrices[:, 0]
                fits = np.roll(np.arange(len(clip)) <= len(clip) - FRAMES, FRAMES // 2)
                columns = clip.world_matrices, clip.pelvis, foot_contacts(clip), pose, fits
                rows.append([torch.tensor(column, dtype=torch.float32) for column in columns])
        self.turns, self.pelvis, self.contacts, poses, fits = map(torch.cat, zip(*rows, strict=True))
        rarity = (poses - poses[::50].median(0).values).norm(dim=-1).mean(-1) + 0.05
        self.odds = (
            (fits * rarity.clamp(max=0.35) * torch.where(self.pelvis[:, 1] < 0.7, 1.5, 1)).double().cumsum(0)
        )

    def _frames(self) -> Tensor:
        middles = torch.searchsorted(self.odds, torch.rand(BATCH).double() * self.odds[-1])
        return middles[:, None] + (torch.arange(FRAMES) - FRAMES // 2) * ~_some(0.08, 1)  # some hold still

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        """Rotations, pelvis and contacts. Half are mirrored, and a quarter have another window's arms."""
        frames, half, quarter = self._frames(), BATCH // 2, slice(0, None, 4)
        turns, pelvis, contacts = self.turns[frames], self.pelvis[frames], self.contacts[frames]
        other, chest = self.turns[self._frames()[quarter]], [JOINT["spine3"]]
        turns[quarter, :, ARM_JOINTS] = (
            turns[quarter, :, chest] @ other[:, :, chest].mT @ other[:, :, ARM_JOINTS]
        )
        flip = torch.tensor([-1.0, 1, 1])
        turns[:half] = turns[:half, :, MIRRORED] * torch.outer(flip, flip)
        pelvis[:half], contacts[:half] = pelvis[:half] * flip, contacts[:half].roll(2, -1)
        return turns, pelvis, contacts


def _cameras() -> Tensor:
    """(batch, 3, 3) cameras' axes in the world: on any side, mostly level, sometimes looking well down."""
    pitch = torch.where(_some(0.25), _uniform(-0.75, 0), 0.14 * torch.randn(BATCH) - 0.07)
    angles = torch.stack([pitch, _uniform(0, 2 * np.pi), 0.03 * torch.randn(BATCH)])
    x, y, z = rot.axis_angle_to_matrix(angles.numpy()[..., None] * np.eye(3)[:, None])
    return torch.tensor(y @ x @ z, dtype=torch.float32)


def _misread(marks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Landmarks from the pelvis as the estimator might give them: places, depths and visibility."""
    count, level = len(LANDMARKS), _uniform(0.4, 1.5, 1, 1, 1)
    behind = (marks[:, :, OPPOSITES, 2] - marks[..., 2]) @ (ALONG / ALONG.sum(1, keepdim=True)).T
    hidden = torch.sigmoid(1.5 * _wander(3, 4) + torch.randn(BATCH, 1, 4) + 5 * behind.clamp(0, 0.4) - 2.8)
    hidden[..., :2] = hidden[..., :2].maximum(_some(0.12, 1, 1) * _uniform(0.3, 1, 1, 1))
    mistaken = (_wander(4, 4) + 0.5 * _wander(FRAMES, 4) + hidden + behind > 1.9) * 0.22
    astray = (0.17 * hidden**3 + mistaken)[..., None] * (_wander(3, 4, 3) + 0.3 * _wander(12, 4, 3))
    noise = 0.006 * _wander(FRAMES, count, 3) + 0.014 * _wander(5, count, 3)
    marks = marks + level * (noise * (1 + 2 * hidden @ ALONG)[..., None] + ALONG.T @ astray)
    swapped = _some(0.25, 1, 1) & (_wander(12, 1) > 1.1) & (ALONG[:2].sum(0) > 0)
    marks = torch.where(swapped[..., None], marks[:, :, OPPOSITES], marks)
    depths = marks[..., 2] * _uniform(0.6, 1.2, 1, 1) + marks[..., 1] * (0.25 * torch.randn(BATCH, 1, 1))
    depths = (
        depths + 0.05 * _wander(6, count) + 0.1 * _wander(4, 4) @ ALONG + 0.1 * _wander(3, 1) * ALONG.sum(0)
    )
    visibility = (1 - (hidden @ ALONG) * (1 + 0.25 * _wander(3, count))).clamp(0.01, 1)
    missed = _some(0.15, 1, 1) & (_wander(8, 1) > 0.8)
    return marks, depths - depths[..., HIPS].mean(-1, keepdim=True), visibility * ~missed


def example(motions: Motions) -> tuple[Tensor, Lifted]:
    """A batch of the lifter's input, and its right answer."""
    turns, pelvis, contacts = motions.draw()
    camera = _cameras()
    path = pelvis - pelvis.mean(1, keepdim=True)
    step = torch.diff(path, dim=1, prepend=2 * path[:, :1] - path[:, 1:2]) @ camera
    followed = _some(0.2, 1, 1) * _uniform(0.5, 1, 1, 1) * torch.tensor([1, 0, 1])
    path = (path * (1 - followed)) @ camera + _some(0.2, 1, 1) * 0.04 * _wander(5, 3)
    distance = _uniform(0.6, 2, 1).exp() + path[..., 2].amax(1, keepdim=True)
    path += (
        distance[..., None]
        * torch.stack([_uniform(-0.4, 0.4), _uniform(-0.2, 0.2), -torch.ones(BATCH)], -1)[:, None]
    )

    lengths, nudges = 0.045 * torch.randn(BATCH, JOINT_COUNT, 1), 0.009 * torch.randn(BATCH, *SKIN.shape)
    nudges[:, HIPS] *= 1.8
    skin = SKIN + nudges + nudges[:, OPPOSITES] * torch.tensor([-1, 1, 1])
    marks = body_points(turns, BONES * (1 + lengths + lengths[:, MIRRORED]), skin)[1] @ camera[:, None]
    turn = facing(marks + path[:, :, None])
    misread, depths, visibility = _misread(marks @ turn)
    tangents = projected(misread @ turn.mT + path[:, :, None]) * _uniform(-0.35, 0.35, 1, 1, 1).exp()  # lens
    axes = camera[:, None] @ turn
    seen = (axes.mT @ turns.transpose(2, 3).flatten(-2)).unflatten(-1, (JOINT_COUNT, 3)).transpose(2, 3)
    answer = Lifted(seen, axes[:, :, 1], (step[:, :, None] @ turn)[:, :, 0], pelvis[..., 1:2], contacts)
    return View.of(tangents, depths, visibility).features(), answer


class LifterStage(Stage):
    learning_rate, weight_decay = 4e-3, 0.02

    def __init__(self, corpus: Path, run: Run) -> None:
        super().__init__()
        self.model, self.run = Lifter(LifterSettings()), run
        self.motions, self.held_out = Motions(corpus, "train"), Motions(corpus, "val")

    def losses(self, progress: float) -> dict[str, Tensor]:
        features, answer = example(self.motions)
        with self.run.autocast():
            lifted = self.model(features)
        wrong = lifted.turns - answer.turns
        misses = body_points(wrong)[0]
        own = [against_parents(turns[:, 1::6]) for turns in (lifted.turns, answer.turns)]
        return {
            "places": 6 * misses.abs().mean(),
            "speeds": 12 * misses.diff(dim=1).abs().mean(),
            "turns": wrong.abs().mean() + functional.l1_loss(*own),
            "up": functional.l1_loss(lifted.up, answer.up),
            "step": STEP_SCALE * functional.l1_loss(lifted.step, answer.step),
            "height": functional.l1_loss(lifted.height, answer.height),
            "contacts": 0.3 * functional.binary_cross_entropy_with_logits(lifted.contacts, answer.contacts),
        }

    def validate(self) -> dict[str, float]:
        batches = (example(self.held_out) for _ in range(10))
        misses = [body_points(self.model(given).turns - answer.turns)[0] for given, answer in batches]
        return {"mm": 1000 * torch.cat(misses).norm(dim=-1).mean().item()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the lifter, or resume its run.")
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=14)
    options = parser.parse_args()
    torch.manual_seed(0)
    run = Run(options.output, options.minutes, torch.device("cpu"))
    train(LifterStage(options.corpus, run), run)


if __name__ == "__main__":
    main()
