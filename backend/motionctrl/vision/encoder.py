"""The frozen picture encoder."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from transformers import SiglipVisionModel
from transformers.utils import logging

from motionctrl.core.errors import MotionCtrlError
from motionctrl.model.device import has_fast_bfloat16
from motionctrl.vision.glimpses import DETAILED, MOMENTS, SIZE

ENCODER = "google/siglip-base-patch16-224"
LAYERS = 6  # of its 12; later ones say less about where limbs are
ENCODER_WIDTH, FEATURE_WIDTH = 768, 256
POOLED_SIZE = 128  # pixels, which make 64 patches where a whole crop makes 196
FEATURE_UNIT = 24  # features are rounded to bytes, so that a training set fits in memory


@dataclass(frozen=True)
class Basis:
    """The patch vectors' mean, and their strongest directions, scaled to a spread of 1."""

    mean: torch.Tensor  # (768)
    axes: torch.Tensor  # (768, 256)

    @classmethod
    def of(cls, patches: torch.Tensor) -> Basis:
        """From (pictures, patches, 768). It is rounded as stored weights are."""
        spread = (patches - patches.mean(0)).flatten(0, 1)
        variances, axes = torch.linalg.eigh((spread.T @ spread / len(spread)).cpu())
        axes = axes[:, -FEATURE_WIDTH:] * (variances[-FEATURE_WIDTH:] + 1e-4).rsqrt()
        return cls(patches.mean((0, 1)).half().cpu(), axes.half().contiguous())

    def features(self, patches: torch.Tensor) -> torch.Tensor:
        reduced = (patches - self.mean.to(patches)) @ self.axes.to(patches)
        return (FEATURE_UNIT * reduced).round().clamp(-127, 127).to(torch.int8)


class PictureEncoder:
    def __init__(self, device: torch.device) -> None:
        dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
        self.device, self.network = device, _load(dtype).to(device)

    @torch.no_grad()
    def patches(self, crops: list[Image.Image], size: int) -> torch.Tensor:
        """(crops, patches, 768)."""
        pixels = np.stack([np.asarray(crop.resize((size, size), Image.Resampling.BOX)) for crop in crops])
        scaled = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1
        embedded = self.network.embeddings(scaled, interpolate_pos_encoding=size != SIZE)
        return functional.layer_norm(
            self.network.encoder(embedded).last_hidden_state.float(), (ENCODER_WIDTH,)
        )

    def __call__(self, crops: list[Image.Image], basis: Basis) -> dict[str, torch.Tensor]:
        """The features of a crop a moment. A photo's only one stands for every moment."""
        detailed = crops if len(crops) == 1 else [crops[moment] for moment in DETAILED]
        return {
            "pooled": basis.features(self.patches(crops, POOLED_SIZE)).expand(MOMENTS, -1, -1),
            "detailed": basis.features(self.patches(detailed, SIZE)).expand(len(DETAILED), -1, -1),
        }


def _load(dtype: torch.dtype) -> SiglipVisionModel:
    """Only its first use goes online."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()  # it would list the layers that are left out
    for local in (True, False):
        try:
            return SiglipVisionModel.from_pretrained(
                ENCODER, num_hidden_layers=LAYERS, dtype=dtype, use_safetensors=True, local_files_only=local
            )
        except OSError as error:
            cause = error
    raise MotionCtrlError(
        f"Cannot download {ENCODER} (810 MB, needed once): check the connection."
    ) from cause
