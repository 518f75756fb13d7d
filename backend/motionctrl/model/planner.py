"""The planner: a flow-matching MLP that draws plans for a prompt, and a matcher that ranks them."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import gelu, normalize

from motionctrl.model.layers import ResidualBlock, waves, zero_linear
from motionctrl.model.plan import PLAN_WIDTH, STATE_WIDTH, TRAIT, rows_of
from motionctrl.model.stored import StoredModel
from motionctrl.model.text import TEXT_WIDTH, sentence_vectors

TIME_WAVES = 6
GUIDED_UNTIL = 0.5  # of the flow; guidance after that only exaggerates
MEANING_WIDTH = 96
MATCH_SHARPNESS = 14.0
# What may be fixed beforehand: the first and last states; then length, gait and travel, each with a flag.
PIN_WIDTH = 2 * STATE_WIDTH + 2 + 4 + 4


@dataclass(frozen=True)
class PlannerSettings:
    width: int = 384
    hidden: int = 1024
    blocks: int = 4
    condition: int = 256
    word_width: int = 192
    word_heads: int = 6


def pin(values: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    """(..., n) numbers and whether they are known, as (..., n + 1)."""
    flag = known[..., None].to(values)
    return torch.cat([values * flag, flag], dim=-1)


class Planner(StoredModel):
    name = "planner"
    settings_type = PlannerSettings
    eight_bit = ("match_", "shifts")
    mean: torch.Tensor
    state_mean: torch.Tensor

    def __init__(self, settings: PlannerSettings) -> None:
        super().__init__(settings)
        width, condition, words = settings.width, settings.condition, settings.word_width
        self.word = nn.Linear(TEXT_WIDTH, words)
        self.word_attention = nn.Linear(words, settings.word_heads)
        self.prompt = nn.Sequential(
            nn.Linear(TEXT_WIDTH + words, condition),
            ResidualBlock(condition, 2 * condition),
            nn.LayerNorm(condition),
        )
        self.pins = nn.Sequential(nn.Linear(PIN_WIDTH, condition), nn.SiLU(), nn.Linear(condition, condition))
        self.time = nn.Linear(2 * TIME_WAVES, condition)
        self.read = nn.Linear(PLAN_WIDTH + PIN_WIDTH, width)
        self.shifts = nn.ModuleList(nn.Linear(condition, settings.hidden) for _ in range(settings.blocks))
        self.blocks = nn.ModuleList(ResidualBlock(width, settings.hidden) for _ in range(settings.blocks))
        self.write = zero_linear(width, PLAN_WIDTH)
        self.match_plan = nn.Sequential(
            nn.Linear(PLAN_WIDTH, condition),
            ResidualBlock(condition, 2 * condition),
            nn.Linear(condition, MEANING_WIDTH),
        )
        self.match_prompt = nn.Linear(condition, MEANING_WIDTH)
        self.register_buffer("mean", torch.zeros(PLAN_WIDTH))
        self.register_buffer("state_mean", torch.zeros(STATE_WIDTH))

    def read_prompt(
        self, words: torch.Tensor, mask: torch.Tensor, sentence: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The sentence vector, with a few words picked out by attention. Zeros stand for no prompt."""
        values = gelu(self.word(3 * words))
        attention = self.word_attention(values).masked_fill(~mask[..., None], -torch.inf).softmax(-2)
        picked = (
            (values.unflatten(-1, (self.settings.word_heads, -1)) * attention[..., None]).sum(-3).flatten(-2)
        )
        sentence = sentence_vectors(words, mask) if sentence is None else sentence
        return self.prompt(torch.cat([sentence, 2 * picked], dim=-1))

    def forward(
        self, noisy: torch.Tensor, time: torch.Tensor, prompt: torch.Tensor, pins: torch.Tensor
    ) -> torch.Tensor:
        """The clean plan, less the mean, from one that is `time` of the way from noise to it."""
        ends = pins[..., : 2 * STATE_WIDTH].unflatten(-1, (2, STATE_WIDTH))
        pins = torch.cat(
            [(ends - self.state_mean * ends[..., -2:-1]).flatten(-2), pins[..., 2 * STATE_WIDTH :]], -1
        )
        condition = prompt + self.pins(pins) + self.time(waves(time, TIME_WAVES))
        state = self.read(torch.cat([noisy, pins], dim=-1))
        for block, shift in zip(self.blocks, self.shifts, strict=True):
            state = block(state, shift(condition))
        return self.write(state).float()

    def meaning(self, prompts: torch.Tensor) -> torch.Tensor:
        """Unit vectors that lie close together for prompts that ask for the same motion."""
        return normalize(self.match_prompt(prompts), dim=-1)

    def match(self, prompts: torch.Tensor, plans: torch.Tensor) -> torch.Tensor:
        """(prompts, plans) scores, on the scale of log odds."""
        keys = normalize(self.match_plan(plans - self.mean), dim=-1)
        return MATCH_SHARPNESS * (self.meaning(prompts) @ keys.T).float()

    def sample(
        self, noise: torch.Tensor, prompt: torch.Tensor, pins: torch.Tensor, guidance: float, steps: int
    ) -> torch.Tensor:
        """A plan for each row of `noise`, by Euler steps with classifier-free guidance."""
        count, state = len(noise), noise
        prompts = torch.cat([prompt.expand(count, -1), torch.zeros_like(prompt).expand(count, -1)])
        pins = pins.expand(count, -1).repeat(2, 1)
        # Guidance would inflate a half turn, so turning is left as the prompt alone has it.
        strength = torch.full_like(self.mean, guidance)
        rows_of(strength)[:, TRAIT["turn_x"]].fill_(1)
        # Small steps first: that is where the plan's character is decided.
        for time, later in pairwise((step / steps) ** 1.6 for step in range(steps + 1)):
            copies = 2 if time < GUIDED_UNTIL and guidance != 1 else 1
            rows = copies * count
            guesses = self(
                state.repeat(copies, 1), noise.new_full((rows,), time), prompts[:rows], pins[:rows]
            )
            clean = torch.lerp(guesses[-count:], guesses[:count], strength)
            state = torch.lerp(state, clean, (later - time) / (1 - time))
        return state + self.mean
