"""The decoding loop: one position of the language model for each step of four frames."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from motionctrl.model.backbone import Backbone
from motionctrl.model.calling import Caller
from motionctrl.model.language import POSITIONS, Brief, LanguageModel, naming_steps
from motionctrl.model.plan import frames_of
from motionctrl.model.prq import Tokenizer

LEAD_STEPS = 4  # of the past, that a stretch is led in with
KEPT_POSITIONS = 8  # when the backbone's window is full, it starts again from these
ASSUMED_NOISE = 0.2  # that the model is told its own past holds, so that it corrects rather than copies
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
    call: Caller,
    given: Given | None = None,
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
    memory, remembered = model.backbone.empty_memory(takes, POSITIONS), 0
    for step in range(steps):
        inputs.append(embed_past(previous, known=bool(step or len(lead))) + asked[:, step])
        if len(inputs) > POSITIONS:
            inputs, remembered = inputs[-KEPT_POSITIONS:], 0
        unread = torch.stack(inputs[remembered:], dim=1), owner.new_full((takes,), remembered)
        codes, memory = call(_draw, (*unread, memory, previous, noise[:, step]), model, tokenizer)
        if given:
            codes = torch.where(given.parts[:, None], given.codes[step], codes)
        previous, remembered = vectors(codes), len(inputs)
        yield codes


def _draw(
    unread: torch.Tensor,
    start: torch.Tensor,
    memory: torch.Tensor,
    previous: torch.Tensor,
    noise: torch.Tensor,
    model: LanguageModel,
    tokenizer: Tokenizer,
) -> tuple[torch.Tensor, torch.Tensor]:
    drawn = model.head.sample(model.backbone.read_on(unread, start, memory), previous, TEMPERATURE * noise)
    return tokenizer.quantize(model.to_latents(drawn)), memory


def write_name(model: LanguageModel, latents: torch.Tensor, plan: torch.Tensor, call: Caller) -> str:
    """The words that the model writes after reading a clip's (steps, 5, latent) vectors and its plan."""
    seen = model.standardize(latents[naming_steps(frames_of(plan)).clamp(max=len(latents) - 1)])
    backbone, word = model.backbone, torch.full((1, 1), model.speller.start, device=plan.device)
    unread = torch.cat([model.embed_clip(seen, plan), backbone.embed_words(word)], dim=1)
    memory, start, words = backbone.empty_memory(1, POSITIONS), word.new_zeros(1), []
    for _ in range(MAX_NAME_WORDS):
        word, memory = call(_next_word, (unread, start, memory), backbone)
        if (number := int(word)) == model.speller.end:
            break
        words.append(number)
        unread, start = backbone.embed_words(word), start + unread.shape[1]
    return model.speller.decode(words)


def _next_word(
    unread: torch.Tensor, start: torch.Tensor, memory: torch.Tensor, backbone: Backbone
) -> tuple[torch.Tensor, torch.Tensor]:
    return backbone.word_logits(backbone.read_on(unread, start, memory)).argmax(-1, keepdim=True), memory
