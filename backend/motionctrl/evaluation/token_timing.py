"""Our decoding's speed beside the usual way's, which gives every token a position of its own."""

import time
from collections.abc import Callable, Iterator

import torch
from torch import nn

from motionctrl.model.decoding import decode_steps
from motionctrl.model.language import POSITIONS, Brief
from motionctrl.model.networks import Networks
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.plan import PLAN_WIDTH, STATE_WIDTH
from motionctrl.model.prq import STEP_FRAMES
from motionctrl.model.text import TEXT_WIDTH

STEPS = POSITIONS - 7  # 5 s


@torch.inference_mode()
def decoding_rates(networks: Networks) -> dict[str, float]:
    """Frames a second for one take, on the same backbone. The token way has an untrained head: it is only timed."""
    model, tokenizer, device = networks.language, networks.tokenizer, networks.device
    layers, width = tokenizer.settings.layers, model.backbone.width
    table = nn.Embedding(tokenizer.settings.codes, width, device=device)

    def by_steps() -> Iterator[torch.Tensor]:
        plan, sentence, goal = torch.zeros(1, PLAN_WIDTH + TEXT_WIDTH + STATE_WIDTH, device=device).split(
            [PLAN_WIDTH, TEXT_WIDTH, STATE_WIDTH], dim=1
        )
        brief = Brief(plan, plan.new_ones(1, PART_COUNT, dtype=torch.bool), sentence, goal)
        lead = plan.new_zeros(0, PART_COUNT, layers, dtype=torch.long)
        noise = torch.randn(1, STEPS, len(model.latent_mean), device=device)
        return decode_steps(model, tokenizer, brief, lead, noise, networks.call)

    def by_tokens() -> Iterator[torch.Tensor]:
        positions = torch.arange(STEPS * PART_COUNT * layers, device=device)
        memory, token = model.backbone.empty_memory(1, len(positions)), positions.new_zeros(1, 1)
        for count, start in enumerate(positions.split(1), 1):
            hidden = model.backbone.read_on(table(token), start, memory[..., :count, :])
            token = (hidden @ table.weight.T).softmax(-1).multinomial(1)
            yield token

    def rate(decode: Callable[[], Iterator[torch.Tensor]]) -> float:
        began = time.perf_counter()
        list(decode())[-1].cpu()  # waits for the device
        return STEPS * STEP_FRAMES / (time.perf_counter() - began)

    ways = {"a position a step": by_steps, "a position a token": by_tokens}
    return {way: max(rate(decode), rate(decode)) for way, decode in ways.items()}
