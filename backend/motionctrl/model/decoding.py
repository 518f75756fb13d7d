"""The decoding loop: one position of the language model for each step of four frames."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch.nn.functional import pad
from transformers import DynamicCache

from motionctrl.model.batching import Batcher
from motionctrl.model.language import POSITIONS, Brief, LanguageModel, naming_steps
from motionctrl.model.plan import frames_of
from motionctrl.model.prq import Tokenizer

LEAD_STEPS = 4  # of the past, that a stretch is led in with
KEPT_POSITIONS = 8  # when the backbone's window is full, it starts again from these
ASSUMED_NOISE = 0.2  # that the model is told its own past holds, so that it corrects rather than copies
FLOW_STEPS = 6
TEMPERATURE = 1.15  # at 1, clips are smoother than the tokenizer's own copies of real motion
MAX_NAME_WORDS = 12


@dataclass
class Given:
    """Parts that are already decided, and are copied rather than drawn."""

    codes: torch.Tensor  # (steps, 5, layers)
    parts: torch.Tensor  # (5)


def decode_steps(
    model: LanguageModel,
    tokenizer: Tokenizer,
    brief: Brief,
    lead: torch.Tensor,
    noise: torch.Tensor,
    given: Given | None = None,
    batcher: Batcher | None = None,
) -> Iterator[torch.Tensor]:
    """Yield each step's (takes, 5, layers) codes.

    `brief` has a row a take, `lead` is the past's last (steps, 5, layers) codes, which may be none,
    and `noise` is (takes, steps, size).
    """
    takes, steps, size = noise.shape

    def vectors(codes: torch.Tensor) -> torch.Tensor:
        return model.standardize(tokenizer.code_vectors(codes).sum(-2))

    def embed_past(previous: torch.Tensor, known: bool = True) -> torch.Tensor:
        shape = previous.shape[:-1]
        return model.embed_past(previous, noise.new_full(shape, known), noise.new_full(shape, ASSUMED_NOISE))

    owner = torch.arange(takes, device=noise.device)[:, None].expand(-1, steps)
    asked = model.embed_brief(brief, owner, torch.arange(steps, device=noise.device).expand(takes, -1))
    if given:
        asked = asked + model.embed_given(vectors(given.codes), given.parts.expand(steps, -1))
    past = vectors(lead).expand(takes, -1, -1)
    inputs = list(embed_past(past[:, :-1]).unbind(1))
    previous = past[:, -1] if len(lead) else noise.new_zeros(takes, size)
    cache = DynamicCache()
    for step in range(steps):
        inputs.append(embed_past(previous, known=bool(step or len(lead))) + asked[:, step])
        if len(inputs) > POSITIONS:
            inputs, cache = inputs[-KEPT_POSITIONS:], DynamicCache()
        window = torch.stack(inputs[cache.get_seq_length() :], dim=1)
        if batcher:
            last = owner.new_full((takes,), len(inputs) - 1)
            rows = (pad(window, (0, 0, 0, POSITIONS - len(inputs))), last, previous, noise[:, step])
            codes = batcher.run(_draw_from_window, rows, model, tokenizer)
        else:
            codes = _draw(model(window, cache=cache)[:, -1], previous, noise[:, step], model, tokenizer)
        if given:
            codes = torch.where(given.parts[:, None], given.codes[step], codes)
        previous = vectors(codes)
        yield codes


def _draw(
    hidden: torch.Tensor,
    previous: torch.Tensor,
    noise: torch.Tensor,
    model: LanguageModel,
    tokenizer: Tokenizer,
) -> torch.Tensor:
    drawn = model.head.sample(hidden, previous, TEMPERATURE * noise, FLOW_STEPS)
    return tokenizer.quantize(model.to_latents(drawn))


def _draw_from_window(
    window: torch.Tensor,
    last: torch.Tensor,
    previous: torch.Tensor,
    noise: torch.Tensor,
    model: LanguageModel,
    tokenizer: Tokenizer,
) -> torch.Tensor:
    """With no cache, rows that are at different steps can share one pass."""
    hidden = model(window).take_along_dim(last[:, None, None], dim=1)[:, 0]
    return _draw(hidden, previous, noise, model, tokenizer)


def write_name(model: LanguageModel, latents: torch.Tensor, plan: torch.Tensor) -> str:
    """The words that the model writes after reading a clip's (steps, 5, latent) vectors and its plan."""
    seen = model.standardize(latents[naming_steps(frames_of(plan)).clamp(max=len(latents) - 1)])
    cache, words = DynamicCache(), [model.speller.start]
    model(model.embed_clip(seen, plan), cache=cache)
    while len(words) <= MAX_NAME_WORDS:
        hidden = model(model.embed_words(torch.tensor([words[-1:]], device=plan.device)), cache=cache)
        word = int(model.word_logits(hidden[0, -1]).argmax())
        if word == model.speller.end:
            break
        words.append(word)
    return model.speller.decode(words[1:])
