"""A model's own samples of what it knows, which teaching holds it to. They are rough, and made side by side."""

from collections.abc import Callable

import numpy as np
import torch

from motionctrl.core.clip import Clip
from motionctrl.data.actions import actions
from motionctrl.data.examples import Example
from motionctrl.directing.performing import step_count
from motionctrl.directing.planning import FLOW_STEPS, GUIDANCE
from motionctrl.engine import MotionCtrl
from motionctrl.model import humo, plan
from motionctrl.model.decoding import decode_steps
from motionctrl.model.language import Brief
from motionctrl.model.networks import Networks
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.planner import PIN_WIDTH
from motionctrl.model.sides import right_first
from motionctrl.training.lessons import Lessons

KNOWN_WORDINGS = 12  # of each action
MOST_SAMPLES, AT_ONCE = 1000, 32


def own_samples(engine: MotionCtrl, seed: int, on_progress: Callable[[float], None]) -> Lessons:
    """One clip of each action that the model knows, or was taught before."""
    known = [(key, actions()[key]) for key in engine.networks.phrases.settings.actions]
    prompts = [(key, [action.name, *action.wordings(KNOWN_WORDINGS)]) for key, action in known]
    wanted = [*prompts, *((None, [text]) for text in engine.taught)][:MOST_SAMPLES]
    samples, chance = Lessons(), np.random.default_rng(seed)
    for start in range(0, len(wanted), AT_ONCE):
        batch = wanted[start : start + AT_ONCE]
        clips = _performed(engine.networks, [right_first(texts[0]) for _, texts in batch], chance)
        for (key, texts), clip in zip(batch, clips, strict=True):
            samples.examples.append(
                Example(samples.add(clip), (0, len(clip)), tuple(map(right_first, texts)), 1.0, key)
            )
        on_progress(start / len(wanted))
    return samples


@torch.inference_mode()
def _performed(networks: Networks, prompts: list[str], chance: np.random.Generator) -> list[Clip]:
    readings, count = list(map(networks.read, prompts)), len(prompts)
    noise, read = networks.noise(chance, count, plan.PLAN_WIDTH), torch.stack([r.prompt for r in readings])
    plans = networks.sample_plans(noise, read, noise.new_zeros(PIN_WIDTH), GUIDANCE, FLOW_STEPS)
    lengths = plan.frames_of(plans).tolist()
    brief = Brief(
        plans,
        plans.new_ones(count, PART_COUNT, dtype=torch.bool),
        torch.stack([reading.sentence for reading in readings]),
        plans.new_zeros(count, plan.STATE_WIDTH),
    )
    lead = plans.new_zeros(0, PART_COUNT, networks.tokenizer.settings.layers, dtype=torch.long)
    noise = networks.noise(chance, count, step_count(max(lengths)), len(networks.language.latent_mean))
    codes = list(decode_steps(networks.language, networks.tokenizer, brief, lead, noise, networks.call))
    features = networks.features(torch.stack(codes, 1))
    return [humo.decode(own[:length]) for own, length in zip(features, lengths, strict=True)]
