"""The projector's first half: an MLP on each of SigLIP's patches, pooled into three numbers a landmark."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from motionctrl.capture.landmarks import LANDMARKS
from motionctrl.model.layers import ResidualBlock, zero_linear
from motionctrl.model.stored import StoredModel
from motionctrl.vision.encoder import ENCODER_WIDTH, FEATURE_UNIT, FEATURE_WIDTH, Basis

DROPOUT = 0.1  # of a picture's features, in training


@dataclass(frozen=True)
class SpotterSettings:
    width: int = 128
    blocks: int = 2


class Spotter(StoredModel):
    name = "spotter"
    settings_type = SpotterSettings
    patch_mean: Tensor
    patch_axes: Tensor

    def __init__(self, settings: SpotterSettings) -> None:
        super().__init__(settings)
        width, blocks = settings.width, range(settings.blocks)
        self.read, self.place = nn.Linear(FEATURE_WIDTH, width), nn.Linear(2, width)
        self.contexts = nn.ModuleList(nn.Linear(3 * width, width) for _ in blocks)
        self.blocks = nn.ModuleList(ResidualBlock(width, width) for _ in blocks)
        self.point = zero_linear(width, 4 * len(LANDMARKS))
        self.register_buffer("patch_mean", torch.zeros(ENCODER_WIDTH))
        self.register_buffer("patch_axes", torch.zeros(ENCODER_WIDTH, FEATURE_WIDTH))

    @property
    def basis(self) -> Basis:
        return Basis(self.patch_mean, self.patch_axes)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """From pictures' (..., patches, 256): (..., landmarks, 3) places, and each one's log odds over the patches."""
        places = patch_places(features)
        scale = places.new_full((*features.shape[:-2], 1, FEATURE_WIDTH), 1 / FEATURE_UNIT)
        patches = self.read(features * functional.dropout(scale, DROPOUT, self.training)) + self.place(places)
        # Each patch is told what the whole picture holds, and on which side and how high.
        moments = functional.pad(3 * places, (0, 1), value=1).T / len(places)
        for block, context in zip(self.blocks, self.contexts, strict=True):
            patches = block(patches, context((moments @ patches.relu()).flatten(-2))[..., None, :])
        heat, shifts = self.point(patches).float().mT.unflatten(-2, (-1, 4)).split([1, 3], dim=-2)
        heat = heat.log_softmax(-1)
        return (heat.exp() * (functional.pad(places, (0, 1)).T + shifts / 4)).sum(-1), heat[..., 0, :]


def patch_places(features: Tensor) -> Tensor:
    """(patches, 2): right and down, from -1 to 1."""
    side = math.isqrt(features.shape[-2])
    steps = (torch.arange(side, device=features.device) * 2 + 1) / side - 1
    return torch.cartesian_prod(steps, steps).flip(1)
