"""Training the PRQ tokenizer."""

from pathlib import Path

import torch
from torch.nn import functional

from motionctrl.core.skeleton import FEET, JOINT, NAMES, OFFSETS, forward_kinematics
from motionctrl.data.packing import TrainingSet
from motionctrl.model import humo
from motionctrl.model.language import LanguageModel
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.prq import STEP_FRAMES, Tokenizer, TokenizerSettings
from motionctrl.training.loop import Run, Stage
from motionctrl.training.windows import WindowSampler

BATCH = 80
FRAMES = 32
CAPTIONED_SHARE = 0.65
UNQUANTIZED_SHARE = 0.06  # of the run; the latent space settles first
CODE_DECAY = 0.98
DEAD_CODE_USE = 0.03  # of an even share
# Every bone's rotation counts: positions alone are met as well by a twisted thigh and a knee that bends sideways.
ROTATION_WEIGHTS = [
    {"pelvis": 2.0, "head": 2.0, "ankle": 1.0, "foot": 0.1}.get(name.rpartition("_")[2], 0.6)
    for name in NAMES
]
# Quick, small movements such as claps and footfalls are the first thing that a tokenizer drops.
DETAIL_WEIGHTS = [
    {"wrist": 5.0, "ankle": 1.3, "foot": 1.3}.get(name.rpartition("_")[2], 0.7) for name in NAMES
]
QUIET_ACCELERATION = 0.004  # m a frame, a frame; quieter windows count for more, down to this


class TokenizerStage(Stage):
    learning_rate = 3e-3
    weight_decay = 0.02
    code_use: torch.Tensor
    code_sums: torch.Tensor

    def __init__(self, train: TrainingSet, val: TrainingSet, run: Run) -> None:
        super().__init__()
        self.run = run
        self.model: Tokenizer = Tokenizer(TokenizerSettings())
        self.sampler = WindowSampler(train)
        starts = [
            start for first, end in val.clips.tolist() for start in range(first, end - FRAMES + 1, FRAMES)
        ]
        self.val_windows = val.features[torch.tensor(starts)[:, None] + torch.arange(FRAMES)].float()
        mean = train.features[::7].float().mean(0)
        self.model.mean.copy_((mean + humo.mirror(mean)).half() / 2)
        self.register_buffer("code_use", torch.zeros(self.model.codebooks.shape[:2]))
        self.register_buffer("code_sums", torch.zeros_like(self.model.codebooks))
        # A language model is tied to the codes, so beside one only the decoder learns.
        self.codes_are_fixed = LanguageModel.path_in(run.folder).exists()
        for network in (self.model.read, self.model.encoder, self.model.to_latent):
            network.requires_grad_(not self.codes_are_fixed)
        self.encode = run.compiled(self._encode)
        self.score = run.compiled(self._score)

    def start_from(self, folder: Path) -> None:
        super().start_from(folder)
        self.code_use.fill_(BATCH * FRAMES / STEP_FRAMES * PART_COUNT / self.model.settings.codes)
        self.code_sums.copy_(self.model.codebooks * self.code_use[..., None])

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        windows = self.sampler.draw(BATCH, CAPTIONED_SHARE)
        starts = windows.starts + self.sampler.below((windows.lengths - FRAMES + 1).clamp(min=1))
        frames = torch.minimum(
            starts[:, None] + torch.arange(FRAMES, device=starts.device), windows.bounds[:, 1:] - 1
        )
        features = self.sampler.data.features[frames % self.sampler.frame_count].float()
        features[::2] = humo.mirror(features[::2])
        parts, latents = self.encode(features)
        if self.codes_are_fixed:
            quantized = self.model.code_vectors(self.model.quantize(latents)).sum(-2)
        elif progress < UNQUANTIZED_SHARE and not self.code_use.any():
            quantized = latents.detach() + 0.1 * torch.randn_like(latents)
        else:
            quantized = self._quantize_and_learn(latents.detach())
        return self.score(features, parts, latents, quantized)

    def validate(self) -> dict[str, float]:
        decoded = self.model.detokenize(self.model.tokenize(self.val_windows))
        (matrices, positions), (true_matrices, true_positions) = _pose(decoded), _pose(self.val_windows)
        traces = (matrices * true_matrices).sum((-1, -2))
        degrees = ((traces - 1) / 2).clamp(-1, 1).acos().rad2deg().mean((0, 1))
        jerks = [_length(points.diff(n=3, dim=1)).mean((1, 2)) for points in (positions, true_positions)]
        return {
            "joint mm": 1000 * (positions - true_positions).norm(dim=-1).mean().item(),
            "share of jerk kept": (jerks[0] / jerks[1]).median().item(),
            "pelvis degrees": degrees[JOINT["pelvis"]].item(),
            "head degrees": degrees[JOINT["head"]].item(),
            "bone degrees": degrees.mean().item(),
        }

    def _encode(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        parts = self.model.split(features)
        with self.run.autocast():
            return parts, self.model.encode_parts(parts)

    def _score(
        self, features: torch.Tensor, parts: torch.Tensor, latents: torch.Tensor, quantized: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        with self.run.autocast():
            decoded_parts = self.model.decode_parts(latents + (quantized - latents).detach())
        decoded = self.model.merge(decoded_parts)
        (matrices, positions), (true_matrices, true_positions) = _pose(decoded), _pose(features)
        error = positions - true_positions
        root_error = (decoded - features)[..., humo.TURN : humo.STEP_Z + 1]
        turned = _length((matrices - true_matrices).flatten(-2)) * error.new_tensor(ROTATION_WEIGHTS)
        # A planted foot's speed over the floor is its own plus the root's.
        planted = features[:, 1:, humo.CONTACTS]
        slide = _length(error[:, :, FEET, ::2].diff(dim=1) + root_error[:, 1:, None, 1:]) * planted
        liveliness = _length(true_positions.diff(n=2, dim=1)).mean((1, 2), keepdim=True)
        detail = (
            error.new_tensor(DETAIL_WEIGHTS)
            * (2 * QUIET_ACCELERATION / (liveliness + QUIET_ACCELERATION)).sqrt()
        )
        # Errors alone favour a blur, so the amount of jerk is matched too, as audio codecs match spectra.
        sharpness = [
            _length(points.diff(n=3, dim=1)).unfold(1, 5, 4).mean(-1)
            for points in (positions, true_positions)
        ]
        return {
            "parts": 0.5 * functional.smooth_l1_loss(decoded_parts, parts, beta=0.2),
            "joints": 10 * _length(error).mean(),
            "velocity": 14 * (detail * _length(error.diff(dim=1))).mean(),
            "acceleration": 40 * (detail * _length(error.diff(n=2, dim=1))).mean(),
            "sharpness": 80 * (detail * (sharpness[0] - sharpness[1]).abs()).mean(),
            "rotation": 1.4 * turned.mean(),
            "path": 4 * root_error.abs().mean() + 1.5 * root_error.cumsum(1).abs().mean(),
            "slide": 8 * slide.mean(),
            "contacts": 0.25 * (decoded - features)[..., humo.CONTACTS].square().mean(),
            "commitment": 0.1 * functional.mse_loss(latents, quantized),
        }

    @torch.no_grad()
    def _quantize_and_learn(self, latents: torch.Tensor) -> torch.Tensor:
        """Quantize, then move each code towards the mean of what it stood for, and restart unused ones."""
        flat = latents.flatten(0, -2)
        codes = self.model.quantize(flat)
        vectors = self.model.code_vectors(codes)
        totals = vectors.cumsum(1)
        residuals = flat[:, None] - (totals - vectors)
        layers, count = self.code_use.shape
        even_share = len(flat) / count
        for layer, (use, sums) in enumerate(zip(self.code_use, self.code_sums, strict=True)):
            chosen, residual = codes[:, layer], residuals[:, layer]
            use.lerp_(torch.bincount(chosen, minlength=count).float(), 1 - CODE_DECAY)
            sums.lerp_(torch.zeros_like(sums).index_add_(0, chosen, residual), 1 - CODE_DECAY)
            dead = use < DEAD_CODE_USE * even_share
            use[dead] = even_share / 4
            sums[dead] = residual[torch.randint_like(use, len(flat)).long()[dead]] * even_share / 4
        self.model.codebooks.copy_(self.code_sums / self.code_use[..., None])
        # Quantizer dropout: a few clips are decoded from their first layers alone.
        quantized = totals.unflatten(0, latents.shape[:-1])
        depth = torch.full((len(latents),), layers - 1, device=latents.device)
        depth[: layers - 2] = torch.arange(1, layers - 1)
        return quantized[torch.arange(len(latents)), :, :, depth]


def _pose(features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The joints' rotations and positions, with the root's path and heading left out."""
    pelvis = features[..., humo.HEIGHT, None] * features.new_tensor([0, 1, 0])
    local = humo.local_matrices(features).unbind(-3)
    matrices, positions = forward_kinematics(local, pelvis, features.new_tensor(OFFSETS))
    return torch.stack(matrices, dim=-3), torch.stack(positions, dim=-2)


def _length(vectors: torch.Tensor) -> torch.Tensor:
    return (vectors.square().sum(-1) + 1e-8).sqrt()
