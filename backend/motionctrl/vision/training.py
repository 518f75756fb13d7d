"""Training the projector, while the encoder and the language model stay as they are."""

from functools import partial
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from motionctrl.capture.footage import is_photo, read_photo
from motionctrl.core.errors import MotionCtrlError
from motionctrl.data.actions import actions
from motionctrl.model.language import NAMING_STEPS, LanguageModel, naming_steps
from motionctrl.model.plan import measure_plans
from motionctrl.model.prq import Tokenizer
from motionctrl.model.sides import swap_sides
from motionctrl.model.stored import SHIPPED_WEIGHTS
from motionctrl.training.loop import Run, Stage, train
from motionctrl.training.pipeline import _training_sets
from motionctrl.vision.encoder import Basis
from motionctrl.vision.glimpses import DETAILED, LONGEST, SHARES
from motionctrl.vision.projector import Projector, ProjectorSettings, digest_of
from motionctrl.vision.shots import Label, Shots, film_shots

BATCH = 32
NAMING_FROM = 0.5  # of the run; until then the language model would only cost time
ENCODING_SHOTS = 100

Columns = dict[str, Tensor]


def train_projector(corpus: Path, weights: Path, run: Run, shots: int, backdrops: Path | None) -> None:
    """For the model in `weights`. The run's folder keeps the filmed shots, and both they and the training resume."""
    if run.folder.resolve() == SHIPPED_WEIGHTS.resolve():
        raise MotionCtrlError("That folder holds the shipped model; train in another.")
    language, tokenizer = LanguageModel.load(weights).to(run.device), Tokenizer.load(weights).to(run.device)
    sets, photos = partial(_training_sets, corpus, run), _backdrops(backdrops)
    filmed = film_shots(run.folder / "shots", sets, shots, photos, run.device)
    torch.manual_seed(run.seed)
    train(ProjectorStage(language, tokenizer, *filmed, run), run)


class ProjectorStage(Stage):
    learning_rate, weight_decay = 3e-3, 0.1

    def __init__(
        self, language: LanguageModel, tokenizer: Tokenizer, basis: Basis, shots: Shots, val: Shots, run: Run
    ) -> None:
        super().__init__()
        self.run = run
        self.frozen = (language.requires_grad_(False),)  # in a tuple, it is neither trained nor stored
        self.model: Projector = Projector(ProjectorSettings(digest_of(language), len(language.latent_mean)))
        self.shots, self.held_out = (_with_answers(each, language, tokenizer, run) for each in (shots, val))
        self.model.patch_mean.copy_(basis.mean)
        self.model.patch_axes.copy_(basis.axes)
        self.model.trait_mean.copy_(self.shots["traits"].mean((0, 1)).half())

    def losses(self, progress: float) -> dict[str, Tensor]:
        rows = torch.randint(len(self.shots["frames"]), (BATCH,))
        return self._losses(
            {name: column[rows] for name, column in self.shots.items()}, progress > NAMING_FROM
        )

    def validation_losses(self) -> dict[str, Tensor]:
        return self._losses(self.held_out, naming=True)

    def _losses(self, shots: Columns, naming: bool) -> dict[str, Tensor]:
        shots = {name: column.to(self.run.device) for name, column in shots.items()}
        with self.run.autocast():
            seen = self.model(shots["pooled"], shots["detailed"], shots["framing"], shots["frames"])
        marks = shots["landmarks"].float()
        losses = {
            "landmarks": 6 * functional.l1_loss(seen.pooled_landmarks, marks)
            + 2 * functional.l1_loss(seen.detailed_landmarks, marks[:, DETAILED]),
            "traits": functional.smooth_l1_loss(seen.traits, shots["traits"], beta=0.5),
            "plans": functional.smooth_l1_loss(seen.plans, shots["plans"], beta=0.5),
            "vectors": functional.smooth_l1_loss(seen.vectors, shots["vectors"], beta=0.5),
        }
        if naming and (named := shots["words"][:, 0] >= 0).any():
            losses["names"] = 0.15 * self._naming_loss(
                seen.vectors[named], seen.plans[named], shots["words"][named]
            )
        return losses

    def _naming_loss(self, vectors: Tensor, plans: Tensor, words: Tensor) -> Tensor:
        (language,), words = self.frozen, words[:, (words >= 0).any(0)]
        with self.run.autocast():
            read = language.embed_clip(vectors, plans), language.embed_words(words[:, :-1].clamp(min=0))
            logits = language.word_logits(language(torch.cat(read, dim=1))[:, NAMING_STEPS:])
        return functional.cross_entropy(logits.flatten(0, 1), words[:, 1:].flatten(), ignore_index=-1)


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
        "words": pad_sequence(words, batch_first=True, padding_value=-1),
    }


def _spelt(label: Label, language: LanguageModel) -> list[int]:
    """No name, where the catalogue or the model has not that action."""
    try:
        name = label and actions()[label[0]].name
        words = language.speller.encode(swap_sides(name) if label[1] else name) if label and name else []
    except (KeyError, ValueError):
        words = []
    return [language.speller.start, *words, language.speller.end] if words else [-1]


def _backdrops(folder: Path | None) -> list[Image.Image]:
    if folder is None:
        return []
    if not (paths := sorted(filter(is_photo, folder.glob("*")))):
        raise MotionCtrlError(f"{folder} has no photos to use as backdrops.")
    return [read_photo(path) for path in paths]
