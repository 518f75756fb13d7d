"""PRQ, the part-level residual quantizer: four frames become 5 parts x 4 layers of codes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from motionctrl.model import humo
from motionctrl.model.layers import ResidualBlock
from motionctrl.model.parts import PART_COLUMNS, PART_COUNT, PART_WIDTH
from motionctrl.model.stored import StoredModel

STEP_FRAMES = 4
# A step reads and writes two frames beyond each end, and neighbours cross-fade there.
OVERLAP = STEP_FRAMES // 2
WINDOW = 2 * STEP_FRAMES


@dataclass(frozen=True)
class TokenizerSettings:
    width: int = 192
    latent: int = 20
    layers: int = 4
    codes: int = 1024
    encoder_reaches: tuple[int, ...] = (1, 0)
    decoder_reaches: tuple[int, ...] = (1, 0, 1, 0)


def feature_scales() -> torch.Tensor:
    """One unit for each group of columns. The pelvis's children get a fine one: they give its tilt."""
    scales = np.ones(humo.WIDTH)
    scales[humo.ROOT] = 0.05, 0.02, 0.03, 0.12
    scales[humo.ROTATIONS] = 0.4
    scales[humo.POSITIONS] = 0.15
    scales[humo.POSITIONS[np.subtract(humo.PELVIS_CHILDREN, 1)]] = 0.03
    return torch.tensor(scales, dtype=torch.float32)


class Tokenizer(StoredModel):
    """The parts share the codebooks and the networks' trunks; only the outermost layers are their own."""

    name = "tokenizer"
    settings_type = TokenizerSettings
    mean: torch.Tensor
    scale: torch.Tensor
    codebooks: torch.Tensor
    columns: torch.Tensor
    averaging: torch.Tensor

    def __init__(self, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.read = nn.ModuleList(nn.Linear(WINDOW * PART_WIDTH, width) for _ in range(PART_COUNT))
        self.encoder = nn.Sequential(
            *(ResidualBlock(width, width * 3 // 2, r) for r in settings.encoder_reaches)
        )
        self.to_latent = nn.Linear(width, settings.latent)
        self.from_latent = nn.ModuleList(nn.Linear(settings.latent, width) for _ in range(PART_COUNT))
        self.decoder = nn.Sequential(
            *(ResidualBlock(width, width * 3 // 2, r) for r in settings.decoder_reaches)
        )
        self.write = nn.ModuleList(nn.Linear(width, WINDOW * PART_WIDTH) for _ in range(PART_COUNT))
        self.register_buffer("mean", torch.zeros(humo.WIDTH))
        self.register_buffer("codebooks", torch.zeros(settings.layers, settings.codes, settings.latent))
        self.register_buffer("scale", feature_scales(), persistent=False)
        self.register_buffer("columns", torch.from_numpy(PART_COLUMNS), persistent=False)
        carried = functional.one_hot(self.columns.flatten(), humo.WIDTH).float()
        self.register_buffer("averaging", carried / carried.sum(0).clamp(min=1), persistent=False)

    @property
    def lookahead(self) -> int:
        """How many later steps a step's frames depend on."""
        return sum(self.settings.decoder_reaches) + 1

    def split(self, features: torch.Tensor) -> torch.Tensor:
        """(batch, frames, 263) to scaled (batch, frames, 5, 71)."""
        return ((features - self.mean) / self.scale)[..., self.columns]

    def merge(self, parts: torch.Tensor) -> torch.Tensor:
        """The inverse of `split`, with shared columns averaged. No part carries the velocities."""
        return parts.flatten(-2) @ self.averaging * self.scale + self.mean

    def encode_parts(self, parts: torch.Tensor) -> torch.Tensor:
        """(batch, frames, 5, 71) to (batch, steps, 5, latent); a last step is filled with the last frame."""
        frames = parts.shape[1]
        held = torch.arange(-OVERLAP, frames + -frames % STEP_FRAMES + OVERLAP, device=parts.device)
        padded = parts.movedim(2, 0)[:, :, held.clamp(0, frames - 1)]
        windows = padded.flatten(-2).unfold(-1, WINDOW * PART_WIDTH, STEP_FRAMES * PART_WIDTH)
        state = torch.stack([read(part) for read, part in zip(self.read, windows, strict=True)])
        return self.to_latent(self.encoder(state)).movedim(0, 2).float()

    def decode_parts(self, latents: torch.Tensor) -> torch.Tensor:
        """(batch, steps, 5, latent) to (batch, frames, 5, 71)."""
        state = torch.stack(
            [lift(part) for lift, part in zip(self.from_latent, latents.unbind(2), strict=True)]
        )
        state = self.decoder(state)
        windows = torch.stack([write(part) for write, part in zip(self.write, state, strict=True)], dim=2)
        early, late = windows.float().unflatten(-1, (2, STEP_FRAMES, PART_WIDTH)).movedim(2, -2).unbind(2)
        fade = ((torch.arange(STEP_FRAMES, device=latents.device) + 0.5) / STEP_FRAMES)[:, None, None]
        blended = torch.lerp(late[:, :-1], early[:, 1:], fade).flatten(1, 2)
        return torch.cat([early[:, 0, OVERLAP:], blended, late[:, -1, :OVERLAP]], dim=1)

    def quantize(self, latents: torch.Tensor) -> torch.Tensor:
        """(..., latent) to (..., layers) codes."""
        return self.nearest_codes(latents.flatten(0, -2)).unflatten(0, latents.shape[:-1])

    def nearest_codes(self, residual: torch.Tensor) -> torch.Tensor:
        """For (rows, latent), with each layer taking what the earlier ones left."""
        codes = []
        sizes = torch.linalg.vector_norm(self.codebooks, dim=-1).square()
        for codebook, size in zip(self.codebooks, sizes, strict=True):
            nearest = torch.addmm(size, residual, codebook.T, alpha=-2).min(-1).indices
            residual = residual - codebook[nearest]
            codes.append(nearest)
        return torch.stack(codes, dim=-1)

    def code_vectors(self, codes: torch.Tensor) -> torch.Tensor:
        """(..., layers) codes to (..., layers, latent); their sum is the quantized latent."""
        return self.codebooks[torch.arange(codes.shape[-1], device=codes.device), codes]

    def tokenize(self, features: torch.Tensor) -> torch.Tensor:
        """(batch, frames, 263) to (batch, steps, 5, layers) codes."""
        return self.quantize(self.encode_parts(self.split(features)))

    def detokenize(self, codes: torch.Tensor) -> torch.Tensor:
        return self.merge(self.decode_parts(self.code_vectors(codes).sum(-2)))
