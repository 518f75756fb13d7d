"""Training the PRQ tokenizer."""

import numpy as np
import torch
from torch.nn import functional

from motionctrl.core.skeleton import FEET, JOINT, OFFSETS, forward_kinematics, joints
from motionctrl.model import humo
from motionctrl.model.prq import Tokenizer, TokenizerSettings
from motionctrl.training.loop import Run, Stage

BATCH = 80
FRAMES = 32
UNQUANTIZED_SHARE = 0.06  # of the run; the latent space settles first
CODE_DECAY = 0.98
DEAD_CODE_USE = 0.03  # of an even share
ENDS = joints("pelvis", "head", "left_ankle", "right_ankle", "left_wrist", "right_wrist")
END_WEIGHTS = (2.0, 2.0, 1.0, 1.0, 0.4, 0.4)


class TokenizerStage(Stage):
    learning_rate = 3e-3
    weight_decay = 0.02
    code_use: torch.Tensor
    code_sums: torch.Tensor

    def __init__(self, train: list[np.ndarray], val: list[np.ndarray], run: Run) -> None:
        """`train` and `val` hold each clip's HuMo263 features."""
        super().__init__()
        self.run = run
        self.model: Tokenizer = Tokenizer(TokenizerSettings())
        self.frames, self.odds = _pack(train, run.device)
        val_frames, val_odds = _pack(val, run.device)
        starts = val_odds.diff().nonzero()[::FRAMES] + 1
        self.val_windows = val_frames[starts + torch.arange(FRAMES, device=run.device)]
        mean = self.frames.mean(0)
        self.model.mean.copy_((mean + humo.mirror(mean)).half() / 2)
        self.register_buffer("code_use", torch.zeros(self.model.codebooks.shape[:2]))
        self.register_buffer("code_sums", torch.zeros_like(self.model.codebooks))
        self.encode = run.compiled(self._encode)
        self.score = run.compiled(self._score)

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        device = self.run.device
        starts = torch.searchsorted(self.odds, torch.rand(BATCH, 1, device=device, dtype=self.odds.dtype))
        features = self.frames[starts + torch.arange(FRAMES, device=device)]
        features[::2] = humo.mirror(features[::2])
        parts, latents = self.encode(features)
        if progress < UNQUANTIZED_SHARE:
            quantized = latents.detach() + 0.1 * torch.randn_like(latents)
        else:
            quantized = self._quantize_and_learn(latents.detach())
        return self.score(features, parts, latents, quantized)

    def validate(self) -> dict[str, float]:
        decoded = self.model.detokenize(self.model.tokenize(self.val_windows))
        (matrices, positions), (true_matrices, true_positions) = _pose(decoded), _pose(self.val_windows)
        traces = (matrices * true_matrices).sum((-1, -2))
        degrees = ((traces - 1) / 2).clamp(-1, 1).acos().rad2deg().mean((0, 1))
        return {
            "joint mm": 1000 * (positions - true_positions).norm(dim=-1).mean().item(),
            "pelvis degrees": degrees[ENDS.index(JOINT["pelvis"])].item(),
            "head degrees": degrees[ENDS.index(JOINT["head"])].item(),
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
        turned = _length((matrices - true_matrices).flatten(-2)) * error.new_tensor(END_WEIGHTS)
        # A planted foot's speed over the floor is its own plus the root's.
        planted = features[:, 1:, humo.CONTACTS]
        slide = _length(error[:, :, FEET, ::2].diff(dim=1) + root_error[:, 1:, None, 1:]) * planted
        return {
            "parts": 0.5 * functional.smooth_l1_loss(decoded_parts, parts, beta=0.2),
            "joints": 10 * _length(error).mean(),
            "velocity": 12 * _length(error.diff(dim=1)).mean(),
            "acceleration": 6 * _length(error.diff(n=2, dim=1)).mean(),
            "rotation": 0.4 * turned.mean(),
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


def _pack(clips: list[np.ndarray], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """All frames, and the cumulative odds of a window starting at each: lively and low motion comes oftener."""
    padded = [np.pad(clip, [(0, max(0, FRAMES - len(clip))), (0, 0)], mode="edge") for clip in clips]
    odds = []
    for clip in padded:
        speed = np.linalg.norm(clip[:, humo.VELOCITIES] - clip[:, humo.VELOCITIES[:1]], axis=-1).mean(-1)
        interest = 1 + np.minimum(speed / 0.02, 3) + 1.5 * (clip[:, humo.HEIGHT] < 0.6)
        odds.append(np.pad(np.convolve(interest, np.ones(FRAMES), mode="valid"), (0, FRAMES - 1)))
    cumulative = np.concatenate(odds).cumsum()
    frames = torch.from_numpy(np.concatenate(padded, dtype=np.float32))
    return frames.to(device), torch.from_numpy(cumulative / cumulative[-1]).float().to(device)


def _pose(features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The ends' rotations and all joints' positions, with the root's path and heading left out."""
    pelvis = features[..., humo.HEIGHT, None] * features.new_tensor([0, 1, 0])
    local = humo.local_matrices(features).unbind(-3)
    matrices, positions = forward_kinematics(local, pelvis, features.new_tensor(OFFSETS))
    return torch.stack([matrices[joint] for joint in ENDS], dim=-3), torch.stack(positions, dim=-2)


def _length(vectors: torch.Tensor) -> torch.Tensor:
    return (vectors.square().sum(-1) + 1e-7).sqrt()
