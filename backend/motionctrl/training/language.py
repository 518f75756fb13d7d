"""Training the language model on all its tasks together: following plans, continuing, filling in and naming."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from motionctrl.data.actions import actions
from motionctrl.data.packing import TrainingSet
from motionctrl.model import humo
from motionctrl.model.backbone import Speller
from motionctrl.model.head import LEAPS
from motionctrl.model.language import (
    NAMING_STEPS,
    POSITIONS,
    Brief,
    LanguageModel,
    LanguageSettings,
    naming_steps,
)
from motionctrl.model.llama import SmallLlama
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.prq import STEP_FRAMES, Tokenizer
from motionctrl.model.sides import swap_sides
from motionctrl.training.loop import Run, Stage
from motionctrl.training.planner import mean_plan
from motionctrl.training.windows import Windows, WindowSampler

CAPTIONED_SHARE = 0.75
LEAD_STEPS = 5  # at most, of motion from before a window
HISTORY_NOISE, HISTORY_DROPOUT, PLAN_NOISE = 0.5, 0.2, 0.35  # at most; each window draws its own
FLOW_DRAWS = 2
LEAP_STEPS = 8  # of the flow, that a leap learns to match
LEAP_EVERY = 8  # positions; each leap is learnt on one of them
ROWS_A_NAME = 3  # a batch has a window to name for every so many rows of motion
ENCODING_FRAMES = 48  # at once, for each row of the batch


class LanguageStage(Stage):
    learning_rate = 2.5e-3
    weight_decay = 0.05

    def __init__(self, train: TrainingSet, val: TrainingSet, tokenizer: Tokenizer, run: Run) -> None:
        super().__init__()
        self.run, self.replays = run, not run.backbone
        names = {key: (action.name, swap_sides(action.name)) for key, action in actions().items()}
        vocabulary = (
            "<start>",
            "<end>",
            *sorted({w for pair in names.values() for n in pair for w in n.split()}),
        )
        self.model: LanguageModel = LanguageModel(
            LanguageSettings(
                () if run.backbone else vocabulary,
                tokenizer.settings.latent,
                pretrained=run.backbone,
                four_bit=run.four_bit,
            )
        )
        self.sets = [
            (
                WindowSampler(data),
                _latents(data, tokenizer, run),
                _spell([names[key] for key in data.action_keys], self.model.speller).to(run.device),
            )
            for data in (train, val)
        ]
        sampler, latents, _ = self.sets[0]
        sample = latents[::37].float()
        self.model.latent_mean.copy_(sample.mean(0).flatten().half())
        # One scale a part, so that a direction's size keeps saying how much it matters.
        self.model.latent_scale.copy_(
            sample.var(0).mean(1, keepdim=True).sqrt().expand_as(sample[0]).flatten().half()
        )
        self.model.plan_mean.copy_(mean_plan(sampler))
        self.predict = run.compiled(self._predict)

    def start_from(self, folder: Path) -> None:
        """The catalogue may have gained or lost words since; those that stay keep their vectors."""
        trained, words = LanguageModel.load(folder), self.model.settings.vocabulary
        old, new = trained.backbone, self.model.backbone
        if isinstance(old, SmallLlama) and isinstance(new, SmallLlama):
            known = dict(zip(trained.settings.vocabulary, old.embed_tokens.weight, strict=True))
            vectors = [
                known.get(word, fresh) for word, fresh in zip(words, new.embed_tokens.weight, strict=True)
            ]
            old.embed_tokens = nn.Embedding.from_pretrained(torch.stack(vectors))
            trained.settings = replace(trained.settings, vocabulary=words)
        self.check_settings(trained.settings)
        self.model.load_state_dict(trained.state_dict())

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        return self._losses(*self.sets[0])

    def validation_losses(self) -> dict[str, torch.Tensor]:
        return self._losses(*self.sets[1])

    def _losses(
        self, sampler: WindowSampler, latents: torch.Tensor, names: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        return self.motion_losses(sampler, latents) | {
            "names": 0.1 * self._naming_loss(sampler, latents, names)
        }

    def motion_losses(self, sampler: WindowSampler, latents: torch.Tensor) -> dict[str, torch.Tensor]:
        model, total = self.model, self.run.rows * POSITIONS
        count = total // 8
        windows = sampler.draw(count, CAPTIONED_SHARE)
        sampler.flip(windows)
        room = (windows.starts - windows.bounds[:, 0]) // STEP_FRAMES
        lead = torch.minimum(1 + sampler.below(torch.full_like(room, LEAD_STEPS)), room) * sampler.chance(
            count, 0.55
        )
        # A lead's first step is only ever read, as the past of the next.
        first_step = -(lead - 1).clamp(min=0)
        sizes = (windows.lengths + STEP_FRAMES - 1) // STEP_FRAMES - first_step
        position = torch.arange(total, device=room.device).view(-1, POSITIONS)
        owner = torch.searchsorted(sizes.cumsum(0), position, right=True)
        step = position - (sizes.cumsum(0) - sizes - first_step)[owner]
        frame = windows.starts[owner] + STEP_FRAMES * step

        def each_window(most: float, power: float = 1.0) -> torch.Tensor:
            return (most * torch.rand(count, device=room.device) ** power)[owner]

        target = model.standardize(latents[frame])
        noise = each_window(HISTORY_NOISE, 1.5)
        known = (step > -lead[owner]) & (torch.rand_like(noise) > each_window(HISTORY_DROPOUT, 3))
        previous = model.standardize(latents[(frame - STEP_FRAMES).clamp(min=0)])
        previous = (previous + noise[..., None] * torch.randn_like(previous)) * known[..., None]
        given = (torch.rand(count, PART_COUNT, device=room.device) < 0.65) & sampler.chance(count, 0.12)[
            :, None
        ]
        given = given[owner] & (step >= 0)[..., None]
        with self.run.autocast():
            embeddings = model.embed_past(previous, known, noise) + model.embed_given(target, given)
            embeddings = (
                embeddings
                + model.embed_brief(self._brief(sampler, windows), owner, step) * (step >= 0)[..., None]
            )
        wanted = (~given).repeat_interleave(target.shape[-1] // PART_COUNT, dim=-1)
        mask = (owner[:, :, None] == owner[:, None]).tril()
        return self.predict(embeddings.float(), mask, previous, target, wanted)

    def _brief(self, sampler: WindowSampler, windows: Windows) -> Brief:
        count, plans = len(windows.starts), sampler.plans(windows)
        roughness = PLAN_NOISE * torch.rand(count, 1, device=plans.device)
        plans[:, :-1] += roughness * torch.randn_like(plans[:, :-1])
        planned = (torch.rand(count, PART_COUNT, device=plans.device) < 0.5) | sampler.chance(count, 0.86)[
            :, None
        ]
        planned &= (windows.captioned | sampler.chance(count, 0.8))[:, None]
        sentence = sampler.data.sentences[windows.texts].float()
        sentence = (sentence + 0.6 * torch.randn_like(sentence)) * (
            windows.captioned & sampler.chance(count, 0.6)
        )[:, None]
        has_goal = torch.where(windows.captioned, sampler.chance(count, 0.12), sampler.chance(count, 0.5))
        return Brief(plans, planned, sentence, sampler.states(sampler.ends(windows)[1], windows, has_goal))

    def _predict(
        self,
        embeddings: torch.Tensor,
        mask: torch.Tensor,
        previous: torch.Tensor,
        target: torch.Tensor,
        wanted: torch.Tensor,
    ) -> dict[str, torch.Tensor]:
        head = self.model.head
        with self.run.autocast():
            mean, spread, context = head.expect(self.model.backbone(embeddings, mask), previous)
            # Given parts are noise to the flow, as they are when it runs.
            noise, filler = torch.randn(2, FLOW_DRAWS, *target.shape, device=target.device)
            standard = torch.where(wanted, ((target - mean) / spread).detach().clamp(-6, 6), filler)
            time = torch.rand_like(noise[..., 0])
            velocity = head.velocity(torch.lerp(noise, standard, time[..., None]), time, context)
        # Weighting the likelihood by the spread keeps lively motion from being written off as noise.
        likelihood = (((target - mean) / spread).square() / 2 + spread.log()) * spread.detach()
        return {
            "gaussian": 4 * (likelihood * wanted).mean(),
            "flow": ((velocity - (standard - noise)).square() * wanted).mean(),
            "leaps": self._leap_loss(noise[0], standard[0], context, wanted),
        }

    def _leap_loss(self, *positions: torch.Tensor) -> torch.Tensor:
        head = self.model.head
        noise, standard, context, wanted = (
            each.reshape(-1, LEAP_EVERY, each.shape[-1])[:, :LEAPS] for each in positions
        )
        starts = torch.arange(LEAPS, device=noise.device) / LEAPS
        states = torch.lerp(noise, standard, starts[:, None])
        with torch.no_grad(), self.run.autocast():
            reached = head.follow(states, starts, context, LEAP_STEPS)
        with self.run.autocast():
            leapt = [head.leap(states[:, number], number, context[:, number]) for number in range(LEAPS)]
        return LEAPS**2 * ((torch.stack(leapt, 1) - reached).square() * wanted).mean()

    def _naming_loss(
        self, sampler: WindowSampler, latents: torch.Tensor, names: torch.Tensor
    ) -> torch.Tensor:
        windows = sampler.draw(1 + self.run.rows // ROWS_A_NAME, 1.0, named=True)
        flipped = sampler.flip(windows)
        words = names[sampler.data.actions[windows.examples], flipped.long()]
        frames = windows.starts[:, None] + naming_steps(windows.lengths) * STEP_FRAMES
        with self.run.autocast():
            return naming_loss(
                self.model, self.model.standardize(latents[frames]), sampler.plans(windows), words
            )


def naming_loss(
    model: LanguageModel, vectors: torch.Tensor, plans: torch.Tensor, words: torch.Tensor
) -> torch.Tensor:
    """Of writing each clip's `words`, which are padded with -1, after reading its steps and its plan."""
    backbone = model.backbone
    read = torch.cat(
        [model.embed_clip(vectors, plans), backbone.embed_words(words[:, :-1].clamp(min=0))], dim=1
    )
    hidden = backbone(read, words.new_ones(1, read.shape[1], read.shape[1], dtype=torch.bool).tril())
    logits = backbone.word_logits(hidden[:, NAMING_STEPS:])
    return functional.cross_entropy(logits.flatten(0, 1), words[:, 1:].flatten(), ignore_index=-1)


def _spell(names: list[tuple[str, str]], speller: Speller) -> torch.Tensor:
    """(actions, 2, words): each action's name and its mirror image's, padded with -1."""
    spelt = [torch.tensor(speller.spell(name)) for pair in names for name in pair]
    return pad_sequence(spelt, batch_first=True, padding_value=-1).unflatten(0, (-1, 2))


@torch.no_grad()
def _latents(data: TrainingSet, tokenizer: Tokenizer, run: Run) -> torch.Tensor:
    """(2 * frames, 5, latent): for every frame, the vectors of a step that starts there."""
    margin, at_once = 3 * STEP_FRAMES, ENCODING_FRAMES * run.rows
    # Clips lie end to end with their ends held, so that no step sees another clip.
    spans = [torch.arange(a - margin, z + margin).clamp(a, z - 1) for a, z in data.clips.tolist()]
    inside = torch.cat(
        [functional.pad(torch.ones(len(span) - 2 * margin), (margin, margin)) for span in spans]
    ).bool()
    index = functional.pad(torch.cat(spans), (margin, margin + at_once)).to(run.device)
    phases = torch.arange(at_once + 2 * margin - 1, device=run.device).unfold(0, STEP_FRAMES, 1).T
    halves: list[list[torch.Tensor]] = [[], []]
    for start in tqdm(range(0, len(inside), at_once), desc="tokenizing"):
        features = data.features[index[start + phases]].float()
        for half, version in zip(halves, (features, humo.mirror(features)), strict=True):
            with run.autocast():
                steps = tokenizer.encode_parts(tokenizer.split(version))
            half.append(steps.transpose(0, 1).flatten(0, 1)[margin : margin + at_once].half())
    return torch.cat([torch.cat(half)[: len(inside)][inside] for half in halves])
