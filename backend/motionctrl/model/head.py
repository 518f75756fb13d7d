"""The language model's motion head: a Gaussian guess at the next step, and a small flow that gives it its true shape.

The flow has to be followed in many small steps, or peaks are blurred. So the same network also learns to make
all of those in a few leaps, and decoding takes only the leaps.
"""

import torch
from torch import nn

from motionctrl.model.layers import ResidualBlock, waves, zero_linear

WAVES = 5
SMALLEST_SPREAD = 0.03
LEAPS = 2


class MotionHead(nn.Module):
    def __init__(self, backbone_width: int, size: int, width: int, hidden: int, blocks: int) -> None:
        super().__init__()
        self.guess = nn.Sequential(nn.Linear(backbone_width + size, width), ResidualBlock(width, hidden))
        self.moments = zero_linear(width, 2 * size)
        self.read = nn.Linear(size, width)
        self.clock = nn.Linear(2 * WAVES, width, bias=False)
        self.leaps = nn.Parameter(torch.zeros(LEAPS, width))
        self.blocks = nn.Sequential(*(ResidualBlock(width, hidden) for _ in range(blocks)))
        self.write = zero_linear(width, size)

    def expect(
        self, hidden: torch.Tensor, previous: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The next step's mean and spread, and what the flow needs to know."""
        context = self.guess(torch.cat([hidden, previous], dim=-1))
        mean, spread = self.moments(context).float().chunk(2, dim=-1)
        return mean, nn.functional.softplus(spread) + SMALLEST_SPREAD, context

    def velocity(self, state: torch.Tensor, time: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        """The flow from noise to the standardised step. The network adds to what a Gaussian would need."""
        gaussian = state * ((2 * time - 1) / _size(time) ** 2)[..., None]
        return gaussian + self._correction(state, context + self.clock(waves(time, WAVES)))

    def follow(
        self, state: torch.Tensor, start: torch.Tensor, context: torch.Tensor, steps: int
    ) -> torch.Tensor:
        """Where the flow goes in one leap's time from `start`, found in so many small steps."""
        span = 1 / (LEAPS * steps)
        for step in range(steps):
            now = start + step * span
            # The Gaussian share of the flow is followed exactly: Euler steps would shrink it.
            growth = (_size(now + span) / _size(now))[..., None]
            state = growth * state + span * self._correction(state, context + self.clock(waves(now, WAVES)))
        return state

    def leap(self, state: torch.Tensor, number: int, context: torch.Tensor) -> torch.Tensor:
        growth = _size((number + 1) / LEAPS) / _size(number / LEAPS)
        return torch.add(
            growth * state, self._correction(state, context + self.leaps[number]), alpha=1 / LEAPS
        )

    def sample(self, hidden: torch.Tensor, previous: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        mean, spread, context = self.expect(hidden, previous)
        for number in range(LEAPS):
            noise = self.leap(noise, number, context)
        return torch.addcmul(mean, spread, noise)

    def _correction(self, state: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        return self.write(self.blocks(context + self.read(state))).float()


def _size[Time: (float, torch.Tensor)](time: Time) -> Time:
    """The spread of the flow's state at a time, were the step Gaussian."""
    return (time**2 + (1 - time) ** 2) ** 0.5
