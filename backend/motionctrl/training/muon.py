"""Muon: momentum, orthogonalised for each weight matrix, which learns faster than Adam in short runs."""

from collections import defaultdict
from collections.abc import Iterable

import torch

MOMENTUM = 0.95
# A quintic iteration that drives all singular values towards 1 (Jordan et al., 2024).
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """Steps are scaled to Adam's size, so that both take one learning rate.

    torch's own Muon always works in bfloat16, which is very slow on CPUs that lack it.
    """

    def __init__(self, matrices: Iterable[torch.Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                by_shape[weight.shape].append(weight)
                if weight not in self.state:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
        for shape, weights in by_shape.items():
            gradients, momenta = [w.grad for w in weights], [self.state[w]["momentum"] for w in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            ahead = torch.stack(torch._foreach_lerp(gradients, momenta, MOMENTUM)).to(self.dtype)
            updates = _orthogonalize(ahead).float().contiguous() * (group["lr"] * 0.2 * max(shape) ** 0.5)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, updates.unbind())


def _orthogonalize(matrices: torch.Tensor) -> torch.Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
