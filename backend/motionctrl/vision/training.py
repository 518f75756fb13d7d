"""Training the projector, while the encoder and the language model stay as they are."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from motionctrl.capture.footage import is_photo, read_photo
from motionctrl.capture.landmarks import OPPOSITES
from motionctrl.core.errors import MotionCtrlError
from motionctrl.data.actions import actions
from motionctrl.model.decoding import MAX_NAME_WORDS
from motionctrl.model.language import LanguageModel, naming_steps
from motionctrl.model.plan import measure_plans
from motionctrl.model.prq import Tokenizer
from motionctrl.model.sides import swap_sides
from motionctrl.training.language import naming_loss
from motionctrl.training.loop import Run, Stage, train
from motionctrl.training.pipeline import training_sets
from motionctrl.vision.glimpses import DETAILED, LONGEST, SHARES
from motionctrl.vision.projector import Projector, ProjectorSettings, digest_of
from motionctrl.vision.shots import Label, Reels, Shots, film_shots
from motionctrl.vision.spotter import Spotter, SpotterSettings, patch_places

POOLED_PICTURES, DETAILED_PICTURES = 56, 6  # in a batch of the spotter's
SPOTTER_SHARE = 0.64  # of the time
SHOTS, SKETCHES, NAMED = (
    12,
    100,
    16,
)  # in a batch; the last are those that the language model is asked to name
NAMING_FROM = 0.5  # of the run; until then the language model would only cost time
ENCODING_SHOTS = 100
LONGEST_NAME = MAX_NAME_WORDS + 2  # with its start and its end
MISS = torch.tensor([0.07, 0.055, 0.14])  # of a usual landmark, in halves of the crop

Columns = dict[str, Tensor]


def train_projector(corpus: Path, weights: Path, run: Run, shots: int, backdrops: Path | None) -> None:
    """For the model in `weights`. The run's folder keeps the filmed shots, and both they and the training resume."""
    language, tokenizer = LanguageModel.load(weights).to(run.device), Tokenizer.load(weights).to(run.device)
    sets, photos = partial(training_sets, corpus, run), _backdrops(backdrops)
    reels = film_shots(run.folder / "shots", sets, shots, photos, run.device)
    torch.manual_seed(run.seed)
    train(SpotterStage(reels, run), replace(run, minutes=SPOTTER_SHARE * run.minutes))
    stage = ProjectorStage(language, tokenizer, Spotter.load(run.folder), reels, run)
    train(stage, replace(run, minutes=(1 - SPOTTER_SHARE) * run.minutes))


class SpotterStage(Stage):
    learning_rate, weight_decay = 4e-3, 0.1

    def __init__(self, reels: Reels, run: Run) -> None:
        super().__init__()
        self.run, self.reels = run, reels
        self.model: Spotter = Spotter(SpotterSettings())
        self.model.patch_mean.copy_(reels.basis.mean)
        self.model.patch_axes.copy_(reels.basis.axes)

    def losses(self, progress: float) -> dict[str, Tensor]:
        return self._losses(self.reels.shots.columns, 1)

    def validation_losses(self) -> dict[str, Tensor]:
        return self._losses(self.reels.val.columns, 10)

    def _losses(self, shots: Columns, batches: int) -> dict[str, Tensor]:
        losses = {}
        for name, count, weight, marks in (
            ("pooled", POOLED_PICTURES, 1.0, shots["landmarks"]),
            ("detailed", DETAILED_PICTURES, 0.3, shots["landmarks"][:, DETAILED]),
        ):
            drawn = tuple(torch.randint(size, (batches * count,)) for size in marks.shape[:2])
            features, wanted = (
                shots[name][drawn].to(self.run.device),
                marks[drawn].to(self.run.device).float(),
            )
            with self.run.autocast():
                spotted, heat = self.model(features)
            places = patch_places(features)
            near = (-len(places) / 2 * (wanted[..., None, :2] - places).square().sum(-1)).softmax(-1)
            losses[name] = weight * functional.l1_loss(spotted, wanted)
            losses[f"{name} heat"] = -0.05 * weight * (near * heat).sum(-1).mean()
        return losses


class ProjectorStage(Stage):
    """The second half, after the spotter."""

    learning_rate, weight_decay = 3e-3, 0.1

    def __init__(
        self, language: LanguageModel, tokenizer: Tokenizer, spotter: Spotter, reels: Reels, run: Run
    ) -> None:
        super().__init__()
        self.run = run
        self.frozen = (language.requires_grad_(False),)  # in a tuple, it is neither trained nor stored
        self.model: Projector = Projector(ProjectorSettings(digest_of(language), len(language.latent_mean)))
        self.model.spotter = spotter.requires_grad_(False).eval().to(run.device)
        self.shots, self.sketches, self.held_out = (
            self._spotted(_with_answers(each, language, tokenizer, run))
            for each in (reels.shots, reels.sketches, reels.val)
        )
        self.model.trait_mean.copy_(self.sketches["traits"].mean((0, 1)).half())

    def losses(self, progress: float) -> dict[str, Tensor]:
        shots, sketches = self._rows(self.shots, SHOTS), _misread(self._rows(self.sketches, SKETCHES))
        both = {name: torch.cat([sketches[name], shots[name]]) for name in sketches}
        return self._reading_losses(both, NAMED * (progress > NAMING_FROM))

    def validation_losses(self) -> dict[str, Tensor]:
        shots = {name: column.to(self.run.device) for name, column in self.held_out.items()}
        return self._reading_losses(shots, len(shots["frames"]))

    def _rows(self, columns: Columns, count: int) -> Columns:
        rows = torch.randint(len(columns["frames"]), (count,))
        return {name: column[rows].to(self.run.device) for name, column in columns.items()}

    def _spotted(self, shots: Columns) -> Columns:
        """With landmarks in place of any pictures' features."""
        for name in shots.keys() & {"pooled", "detailed"}:
            pieces = shots[name].split(ENCODING_SHOTS)
            shots[name] = torch.cat(
                [self.model.spotter(each.to(self.run.device))[0].cpu() for each in pieces]
            )
        return shots

    def _reading_losses(self, shots: Columns, most_named: int) -> dict[str, Tensor]:
        with self.run.autocast():
            seen = self.model.project(shots["pooled"], shots["detailed"], shots["framing"], shots["frames"])
        losses = {
            name: functional.smooth_l1_loss(guess, shots[name], beta=0.5)
            for name, guess in seen._asdict().items()
        }
        named = (shots["words"][:, 0] >= 0).nonzero()[:, 0][:most_named]
        if len(named):
            losses["names"] = 0.15 * self._naming_loss(
                seen.vectors[named], seen.plans[named], shots["words"][named]
            )
        return losses

    def _naming_loss(self, vectors: Tensor, plans: Tensor, words: Tensor) -> Tensor:
        (language,), words = self.frozen, words[:, (words >= 0).any(0)]
        with self.run.autocast():
            return naming_loss(language, vectors, plans, words)


def _misread(sketches: Columns) -> Columns:
    """With landmarks as they might be spotted: unsure of left and right, drawn to their usual places, and off."""
    marks = sketches["landmarks"]
    once, often = marks[:, :1], marks[..., :1, :1]
    doubt = (0.3 * torch.rand_like(often[:, :1]) ** 3 + 0.5 * torch.rand_like(often) ** 8).expand_as(marks)
    blurred = torch.lerp(marks, marks[:, :, OPPOSITES], doubt)
    usual = torch.rand_like(once[..., :1]) ** 4 * torch.rand_like(often[:, :1])
    blurred = torch.lerp(blurred, marks.mean((0, 1)), usual)
    miss = MISS.to(marks) * (0.3 + torch.rand_like(often[:, :1]))
    blurred = blurred + miss * torch.randn_like(once)
    return sketches | {
        name: seen + miss * torch.randn_like(seen) * (0.5 * torch.randn_like(seen[..., :1])).exp()
        for name, seen in (("pooled", blurred), ("detailed", blurred[:, DETAILED]))
    }


@torch.no_grad()
def _with_answers(shots: Shots, language: LanguageModel, tokenizer: Tokenizer, run: Run) -> Columns:
    """Each shot's true motion as the language model would read it, and its name's words, padded with -1."""
    columns, frames = dict(shots.columns), shots.columns["frames"]
    rows, traits = torch.arange(len(frames)), columns["traits"]
    with run.autocast():
        motions = columns.pop("motion").split(ENCODING_SHOTS)
        latents = torch.cat(
            [tokenizer.encode_parts(tokenizer.split(each.to(run.device).float())) for each in motions]
        )
    moments = (torch.from_numpy(SHARES) * frames[:, None]).long()
    words = [torch.tensor(_spelt(label, language)) for label in shots.labels]
    return columns | {
        "vectors": language.standardize(latents).cpu()[rows[:, None], naming_steps(frames)],
        "plans": measure_plans(traits.flatten(0, 1), rows * LONGEST, frames),
        "traits": traits[rows[:, None], moments].float(),
        "landmarks": columns["landmarks"].float(),
        "words": torch.stack([functional.pad(row, (0, LONGEST_NAME - len(row)), value=-1) for row in words]),
    }


def _spelt(label: Label, language: LanguageModel) -> list[int]:
    """No name, where the catalogue or the model has not that action."""
    if label:
        with suppress(KeyError, ValueError):
            name = actions()[label[0]].name
            return language.speller.spell(swap_sides(name) if label[1] else name)
    return [-1]


def _backdrops(folder: Path | None) -> list[Image.Image]:
    if folder is None:
        return []
    if not (paths := sorted(filter(is_photo, folder.glob("*")))):
        raise MotionCtrlError(f"{folder} has no photos to use as backdrops.")
    return [read_photo(path) for path in paths]
