"""The language model: a causal transformer that reads and writes one time step a position.

A step's 20 codes enter as their summed vectors. The motion head draws the next step's vectors, which
the tokenizer turns into codes; the text head writes words. Anything else that can be embedded, such as
a picture, can stand in the same sequence.
"""

from dataclasses import dataclass, fields

import torch
from torch import nn

from motionctrl.model.backbone import Backbone
from motionctrl.model.device import constant_on
from motionctrl.model.head import MotionHead
from motionctrl.model.layers import waves
from motionctrl.model.llama import SmallLlama
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.plan import (
    KNOTS,
    PLAN_WIDTH,
    POSE_COUNT,
    STATE_WIDTH,
    TRAIT_COUNT,
    frames_of,
    knot_weights,
    rows_of,
    traits_of,
)
from motionctrl.model.prq import STEP_FRAMES
from motionctrl.model.stored import StoredModel
from motionctrl.model.text import TEXT_WIDTH

POSITIONS = 32  # that the backbone sees at once
PLAN_MOMENTS = torch.tensor([2, 10])  # frames after a step's start at which it reads the plan
WAVES = 5
NAMING_STEPS = 7  # of a clip, that the model reads before it names the clip


@dataclass(frozen=True)
class LanguageSettings:
    vocabulary: tuple[str, ...]
    latent: int
    width: int = 256
    layers: int = 5
    heads: int = 4
    hidden: int = 640
    head_width: int = 320
    head_hidden: int = 512
    head_blocks: int = 3
    pretrained: str | None = None  # a causal model that takes the place of the small Llama and its sizes
    four_bit: bool = False


@dataclass
class Brief:
    """What a stretch of motion should be. Each field has one row a stretch; zeros mean "not said"."""

    plan: torch.Tensor  # (PLAN_WIDTH)
    planned: torch.Tensor  # (5) which parts' share of the plan counts
    sentence: torch.Tensor  # (384)
    goal: torch.Tensor  # (STATE_WIDTH) the state just after the last frame

    def __getitem__(self, rows: torch.Tensor) -> Brief:
        return Brief(*(getattr(self, field.name)[rows] for field in fields(self)))


class LanguageModel(StoredModel):
    name = "language"
    settings_type = LanguageSettings
    latent_mean: torch.Tensor
    latent_scale: torch.Tensor
    plan_mean: torch.Tensor

    def __init__(self, settings: LanguageSettings) -> None:
        super().__init__(settings)
        self.backbone = _backbone(settings)
        self.speller = self.backbone.speller
        size, width = PART_COUNT * settings.latent, self.backbone.width
        self.past = nn.Linear(size + 2, width)
        self.given = nn.Linear(size + PART_COUNT, width, bias=False)
        self.moment = nn.Linear(len(PLAN_MOMENTS) * TRAIT_COUNT + 4 * WAVES, width, bias=False)
        self.whole = nn.Linear(PLAN_WIDTH + PART_COUNT + TEXT_WIDTH + STATE_WIDTH, width, bias=False)
        self.head = MotionHead(width, size, settings.head_width, settings.head_hidden, settings.head_blocks)
        self.register_buffer("latent_mean", torch.zeros(size))
        self.register_buffer("latent_scale", torch.ones(size))
        self.register_buffer("plan_mean", torch.zeros(PLAN_WIDTH))

    def standardize(self, latents: torch.Tensor) -> torch.Tensor:
        """The tokenizer's (..., 5, latent) as the (..., size) vectors that this model works in."""
        return (latents.flatten(-2) - self.latent_mean) / self.latent_scale

    def to_latents(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors * self.latent_scale + self.latent_mean).unflatten(-1, (PART_COUNT, -1))

    def embed_past(self, previous: torch.Tensor, known: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """The step before (zeros where not `known`), and how much noise it is taken to hold."""
        return self.past(torch.cat([previous, known[..., None].float(), 3 * noise[..., None]], dim=-1))

    def embed_given(self, vectors: torch.Tensor, parts: torch.Tensor) -> torch.Tensor:
        """The (..., 5) `parts` of this step that are already decided."""
        kept = vectors.unflatten(-1, (PART_COUNT, -1)) * parts[..., None]
        return self.given(torch.cat([kept.flatten(-2), parts.float()], dim=-1))

    def embed_brief(self, brief: Brief, owner: torch.Tensor, step: torch.Tensor) -> torch.Tensor:
        """For each position: the row `owner` of the brief, as it bears on that stretch's `step`."""
        rows = rows_of(brief.plan - self.plan_mean) * traits_of(brief.planned)[:, None]
        goal = brief.goal.clone()
        goal[:, :POSE_COUNT] -= rows_of(self.plan_mean)[0, :POSE_COUNT] * goal[:, -2:-1]
        whole = torch.cat(
            [rows.flatten(1), brief.plan[:, -1:], brief.planned, brief.sentence / 2, goal], dim=1
        )

        frames = frames_of(brief.plan)[owner]
        moments = (step[..., None] * STEP_FRAMES + constant_on(step.device, PLAN_MOMENTS)) / frames[..., None]
        local = (knot_weights(moments) @ rows[owner, :KNOTS]).flatten(-2)
        left = ((frames - step * STEP_FRAMES) / 40).clamp(max=1)
        timing = torch.cat([waves(moments[..., 0], WAVES), waves(left, WAVES)], dim=-1)
        return self.whole(whole)[owner] + self.moment(torch.cat([local, timing], dim=-1))

    def embed_clip(self, vectors: torch.Tensor, plans: torch.Tensor) -> torch.Tensor:
        """Finished clips, for naming: their (clips, NAMING_STEPS, size) steps, all given, with their plans."""
        count = len(plans)
        every = plans.new_ones(count, PART_COUNT, dtype=torch.bool)
        brief = Brief(plans, every, plans.new_zeros(count, TEXT_WIDTH), plans.new_zeros(count, STATE_WIDTH))
        owner = torch.arange(count, device=plans.device)[:, None].expand(-1, NAMING_STEPS)
        return self.embed_given(vectors, every[owner]) + self.embed_brief(
            brief, owner, naming_steps(frames_of(plans))
        )


def _backbone(settings: LanguageSettings) -> Backbone:
    if settings.pretrained:
        from motionctrl.model.pretrained import Pretrained

        return Pretrained(settings.pretrained, settings.four_bit)
    return SmallLlama(settings.vocabulary, settings.width, settings.hidden, settings.layers, settings.heads)


def naming_steps(frames: torch.Tensor) -> torch.Tensor:
    """(clips, NAMING_STEPS) steps, evenly spread over clips of so many frames."""
    shares = (torch.arange(NAMING_STEPS, device=frames.device) + 0.5) / NAMING_STEPS
    return (shares * frames[:, None] / STEP_FRAMES).long()
