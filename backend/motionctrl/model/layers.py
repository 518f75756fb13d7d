"""Small building blocks that the networks share."""

import torch
from torch import nn
from torch.nn import functional


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def waves(values: torch.Tensor, count: int) -> torch.Tensor:
    """(...) numbers in 0..1 as (..., 2 * count) sines and cosines of rising frequency."""
    angles = values[..., None] * (torch.pi / 2 * torch.arange(count, device=values.device).exp2())
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class ResidualBlock(nn.Module):
    """A two-layer residual MLP on (..., steps, width) that also sees `reach` steps to each side."""

    def __init__(self, width: int, hidden: int, reach: int = 0) -> None:
        super().__init__()
        self.reach = reach
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width * (2 * reach + 1), hidden)
        self.shrink = zero_linear(hidden, width)

    def forward(self, state: torch.Tensor, shift: torch.Tensor | None = None) -> torch.Tensor:
        seen = self.norm(state)
        if self.reach:
            padded = functional.pad(seen, (0, 0, self.reach, self.reach))
            steps = state.shape[-2]
            seen = torch.cat([padded[..., i : i + steps, :] for i in range(2 * self.reach + 1)], dim=-1)
        hidden = self.expand(seen)
        return state + self.shrink(functional.silu(hidden if shift is None else hidden + shift))
