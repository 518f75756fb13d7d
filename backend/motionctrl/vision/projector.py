"""The projector: from SigLIP's patches to the steps and the plan that the language model reads of any clip.

It narrows each picture to three numbers a landmark, so that its second half can also learn without pictures.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from motionctrl.capture.landmarks import HIPS, LANDMARKS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.model.language import NAMING_STEPS, LanguageModel
from motionctrl.model.layers import ResidualBlock, zero_linear
from motionctrl.model.plan import TRAIT_COUNT, knot_weights, length_code
from motionctrl.model.stored import SHIPPED_WEIGHTS, StoredModel
from motionctrl.vision.glimpses import DETAILED, MOMENTS, SHARES
from motionctrl.vision.spotter import Spotter, SpotterSettings


@dataclass(frozen=True)
class ProjectorSettings:
    language_sha256: str  # see `digest_of`
    size: int  # of the language model's step vectors
    width: int = 256
    hidden: int = 320
    reaches: tuple[int, ...] = (0, 0, 1, 1)


class Projected(NamedTuple):
    """A row a stretch. The traits only guide training."""

    vectors: Tensor  # (NAMING_STEPS, size)
    plans: Tensor  # (PLAN_WIDTH)
    traits: Tensor  # (MOMENTS, 47)


def digest_of(language: LanguageModel) -> str:
    """Of the scales that its inputs are in. Its first training sets them, and teaching keeps them."""
    scales = torch.cat([language.latent_mean, language.latent_scale, language.plan_mean])
    return hashlib.sha256(scales.half().cpu().numpy().tobytes()).hexdigest()


class Projector(StoredModel):
    name = "projector"
    settings_type = ProjectorSettings
    eight_bit = ("",)
    trait_mean: Tensor

    def __init__(self, settings: ProjectorSettings) -> None:
        super().__init__(settings)
        width, count = settings.width, len(LANDMARKS)
        self.spotter = Spotter(SpotterSettings())
        self.pooled, self.detailed = (nn.Linear(3 * count, width) for _ in range(2))
        self.framing = nn.Linear(7, width)
        self.blocks = nn.ModuleList(
            ResidualBlock(width, settings.hidden, reach) for reach in settings.reaches
        )
        self.whole = nn.Linear(2 * width, settings.hidden)
        self.write_traits = zero_linear(width, 3 * TRAIT_COUNT)
        self.write_vectors = zero_linear(width * MOMENTS // NAMING_STEPS, settings.size)
        self.register_buffer("trait_mean", torch.zeros(TRAIT_COUNT))

    @classmethod
    def serving(cls, language: LanguageModel, weights: Path) -> Self:
        """The folder's own, or else the shipped one, which also suits the models taught from the shipped model."""
        for folder in (weights, SHIPPED_WEIGHTS):
            if cls.path_in(folder).exists() and cls.settings_in(folder).language_sha256 == digest_of(
                language
            ):
                return cls.load(folder)
        raise MotionCtrlError(
            f"No projector was trained for the language model in {weights}; "
            "use --vision pose, or train one with `motionctrl train-projector`."
        )

    def forward(self, pooled: Tensor, detailed: Tensor, framing: Tensor, frames: Tensor) -> Projected:
        return self.project(self.spotter(pooled)[0], self.spotter(detailed)[0], framing, frames)

    def project(self, pooled: Tensor, detailed: Tensor, framing: Tensor, frames: Tensor) -> Projected:
        """From the landmarks that were spotted at every moment, and in the detailed ones."""
        small, large = (
            5 * (marks - marks[..., HIPS, :].mean(-2, keepdim=True)).flatten(-2)
            for marks in (pooled, detailed)
        )
        lengths = length_code(frames)[:, None, None].expand(-1, MOMENTS, 1) / 4
        moves = torch.cat([2 * framing, 4 * torch.gradient(framing, dim=1)[0], lengths], dim=-1)
        state = self.pooled(small).float() + self.framing(moves)
        state[:, DETAILED] += self.detailed(large)
        for block in self.blocks:
            state = block(state, self.whole(torch.cat([state.mean(1), state.std(1)], dim=-1))[:, None])
        vectors = self.write_vectors(state.reshape(len(state), NAMING_STEPS, -1)).float()
        traits, above, below = self.write_traits(state).float().chunk(3, dim=-1)
        traits = traits + self.trait_mean
        weights = knot_weights(traits.new_tensor(SHARES))
        knots = (traits[:, :, None] * (weights / weights.sum(0))[..., None]).sum(1)
        rows = [
            knots.flatten(1),
            (traits + above).amax(1),
            (traits - below).amin(1),
            length_code(frames)[:, None],
        ]
        return Projected(vectors, torch.cat(rows, dim=1), traits)
