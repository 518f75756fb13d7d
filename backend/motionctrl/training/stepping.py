"""One step of training: losses, gradients and the optimizers."""

import math

import torch
from torch import nn

from motionctrl.core.errors import MotionCtrlError
from motionctrl.model.device import has_fast_bfloat16
from motionctrl.model.replaying import Replayer
from motionctrl.training.muon import Muon


class Stepper:
    """`stage` gives named losses for a progress. If it `replays`, a whole step is one CUDA graph."""

    def __init__(self, stage: nn.Module, weight_decay: float, device: torch.device, replays: bool) -> None:
        self.stage, self.device = stage, device
        self.replayer = Replayer() if replays else None
        self.names: list[str] = []
        parameters = list(stage.parameters())
        dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
        others = [parameter for parameter in parameters if not _is_matrix(parameter)]
        self.optimizers = [
            Muon(filter(_is_matrix, parameters), weight_decay, dtype),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True, capturable=replays),
        ]

    def step(self, rate: float, progress: float) -> dict[str, float]:
        if self.replayer:
            (results,) = self.replayer.run(self._step, (torch.full((), rate, device=self.device),))
        else:
            (results,) = self._step(rate, progress)
        *losses, gradient_size = results.tolist()
        if not math.isfinite(gradient_size):
            raise MotionCtrlError("Training has diverged. The last checkpoint is whole; try another --seed.")
        return dict(zip(self.names, losses, strict=True))

    def _step(self, rate: float | torch.Tensor, progress: float = 0.0) -> tuple[torch.Tensor]:
        self.stage.zero_grad()
        named = self.stage(progress)
        self.names, losses = list(named), torch.stack(list(named.values()))
        losses.sum().backward()
        gradient_size = nn.utils.clip_grad_norm_(self.stage.parameters(), 1.0)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        return (torch.cat([losses.detach(), gradient_size[None]]),)


def _is_matrix(parameter: torch.Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) >= 64
