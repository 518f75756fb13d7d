"""The text-motion evaluator. It only measures: nothing that generates or makes training data reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from motionctrl.model import humo
from motionctrl.model.layers import ResidualBlock, waves
from motionctrl.model.stored import StoredModel
from motionctrl.model.text import TEXT_WIDTH

PATCH = 4  # frames that are read as one
ORDER_WAVES = 3


@dataclass(frozen=True)
class EvaluatorSettings:
    width: int = 192
    embedding: int = 64


class SequenceEncoder(nn.Module):
    """A padded sequence as one unit vector. Each item knows how far along it lies, so order counts."""

    def __init__(self, inputs: int, settings: EvaluatorSettings, depth: int) -> None:
        super().__init__()
        width = settings.width
        self.read = nn.Sequential(nn.Dropout(0.2), nn.Linear(inputs, width))
        self.order = nn.Linear(2 * ORDER_WAVES, width)
        self.blocks = nn.ModuleList(ResidualBlock(width, width, reach=1) for _ in range(depth))
        self.write = nn.Sequential(
            nn.LayerNorm(2 * width), nn.Dropout(0.2), nn.Linear(2 * width, settings.embedding)
        )

    def forward(self, items: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        progress = torch.arange(items.shape[1], device=items.device) / lengths[:, None]
        present = (progress < 1)[..., None]
        state = self.read(items) + self.order(waves(progress, ORDER_WAVES))
        for block in self.blocks:
            state = block(state * present)
        pooled = [(state * present).sum(1) / lengths[:, None], state.masked_fill(~present, -1e4).amax(1)]
        return normalize(self.write(torch.cat(pooled, dim=-1)).float(), dim=-1)


class Evaluator(StoredModel):
    """Puts a clip and a caption that fits it close together."""

    name = "evaluator"
    settings_type = EvaluatorSettings
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, settings: EvaluatorSettings) -> None:
        super().__init__(settings)
        self.motion_encoder = SequenceEncoder(PATCH * humo.WIDTH, settings, depth=3)
        self.text_encoder = SequenceEncoder(TEXT_WIDTH, settings, depth=2)
        self.register_buffer("mean", torch.zeros(humo.WIDTH))
        self.register_buffer("scale", torch.ones(humo.WIDTH))

    def embed_motions(self, motions: Sequence[torch.Tensor]) -> torch.Tensor:
        """From each clip's (frames, 263) features."""
        patches = [
            motion[: len(motion) // PATCH * PATCH].reshape(-1, PATCH, humo.WIDTH) for motion in motions
        ]
        padded, lengths = self._padded(patches)
        return self.motion_encoder(((padded - self.mean) / self.scale).flatten(2), lengths)

    def embed_texts(self, texts: Sequence[torch.Tensor]) -> torch.Tensor:
        """From each text's (words, 384) vectors."""
        padded, lengths = self._padded(texts)
        return self.text_encoder(3 * padded, lengths)

    def _padded(self, sequences: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        lengths = torch.tensor([len(sequence) for sequence in sequences], device=self.mean.device)
        return pad_sequence(list(sequences), batch_first=True).to(self.mean), lengths
