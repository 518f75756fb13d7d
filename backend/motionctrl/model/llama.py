"""The shipped backbone: a Llama so small that `transformers` would take longer to import and call than it to run."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from motionctrl.model.backbone import Backbone, Speller, attention_bias

ROTARY_BASE = 200.0
MOST_SLOTS = 512
FIRST_SPREAD = 0.02  # of untrained weights
WORD_GAIN = 20.0  # brings word vectors to the size of the other inputs


class Matrices(NamedTuple):
    """A layer's weights, merged for the fewest products, and holding its norms' gains."""

    project: torch.Tensor
    mix: torch.Tensor
    expand: torch.Tensor
    shrink: torch.Tensor


class Layer(nn.Module):
    """Its weights have the names that they have in any Llama."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.self_attn = _linears({f"{name}_proj": (width, width) for name in "qkvo"})
        self.mlp = _linears(
            {"gate_proj": (width, hidden), "up_proj": (width, hidden), "down_proj": (hidden, width)}
        )
        self.input_layernorm, self.post_attention_layernorm = nn.RMSNorm(width), nn.RMSNorm(width)

    def matrices(self) -> Matrices:
        query, key, value, mix = self.self_attn.parameters()
        gate, signal, shrink = self.mlp.parameters()
        project = torch.cat([query, key, value]) * _gain(self.input_layernorm)
        expand = torch.cat([gate, signal]) * _gain(self.post_attention_layernorm)
        return Matrices(project.T, mix.T, expand.T, shrink.T)


class SmallLlama(Backbone):
    """It writes whole words. The vocabulary's first two stand for a text's start and end."""

    turns: torch.Tensor

    def __init__(self, vocabulary: Sequence[str], width: int, hidden: int, layers: int, heads: int) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.speller = Speller(
            start=0,
            end=1,
            encode=lambda text: [vocabulary.index(word) for word in text.split()],
            decode=lambda words: " ".join(vocabulary[word] for word in words),
        )
        self.embed_tokens = nn.Embedding.from_pretrained(
            FIRST_SPREAD * torch.randn(len(vocabulary), width), freeze=False
        )
        self.layers = nn.ModuleList(Layer(width, hidden) for _ in range(layers))
        self.norm = nn.RMSNorm(width)
        self.register_buffer("turns", _turns(width // heads), persistent=False)

    def forward(self, embeddings: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        positions = torch.arange(embeddings.shape[1], device=embeddings.device)[None]
        return self._hidden(embeddings, positions, mask, self._matrices())[0]

    def read_on(self, embeddings: torch.Tensor, start: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
        hidden, fresh, positions = self.recall(embeddings, start, memory)
        memory.scatter_(-2, positions[:, None, None, None, :, None].expand_as(fresh), fresh)
        return hidden

    def recall(
        self, embeddings: torch.Tensor, start: torch.Tensor, memory: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """`read_on`, as a graph can do it: the new keys and values, and their positions, are returned instead."""
        positions = start[:, None] + torch.arange(embeddings.shape[1], device=start.device)
        slots = torch.arange(memory.shape[-2], device=start.device)
        filled = slots.where(slots < start[:, None], MOST_SLOTS)  # the others lie past every position
        mask = torch.cat([filled, positions], dim=1)[:, None] <= positions[..., None]
        layers = self._matrices() if torch.compiler.is_exporting() else self._settled_matrices
        hidden, fresh = self._hidden(embeddings, positions, mask, layers, memory)
        return hidden[:, -1], torch.stack(fresh, dim=1), positions

    def empty_memory(self, rows: int, slots: int) -> torch.Tensor:
        shape = rows, len(self.layers), 2, self.heads, slots, self.width // self.heads
        return self.norm.weight.new_zeros(shape)

    def embed_words(self, words: torch.Tensor) -> torch.Tensor:
        return WORD_GAIN * self.embed_tokens(words).float()

    def word_logits(self, hidden: torch.Tensor) -> torch.Tensor:
        return (hidden.to(self.embed_tokens.weight) @ self.embed_tokens.weight.T).float()

    def _matrices(self) -> list[Matrices]:
        return [layer.matrices() for layer in self.layers if isinstance(layer, Layer)]

    @cached_property
    @torch.no_grad()
    def _settled_matrices(self) -> list[Matrices]:
        """As they are when decoding begins."""
        return self._matrices()

    def _hidden(
        self,
        embeddings: torch.Tensor,
        positions: torch.Tensor,
        mask: torch.Tensor,
        layers: list[Matrices],
        memory: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Every hidden state, and each layer's new keys and values."""
        state, width = embeddings.to(self.norm.weight), self.width // self.heads
        cos, sin = self.turns[positions].to(state).unbind(2)
        bias, fresh = attention_bias(mask, state.dtype), []
        for number, (project, mix, expand, shrink) in enumerate(layers):
            heads = (_unit(state) @ project).unflatten(-1, (3, self.heads, width))
            heads = torch.addcmul(heads * cos, heads.roll(width // 2, -1), sin).movedim(1, 3)
            fresh.append(heads[:, 1:])
            known = fresh[-1] if memory is None else torch.cat([memory[:, number], fresh[-1]], dim=-2)
            seen = functional.scaled_dot_product_attention(heads[:, 0], known[:, 0], known[:, 1], bias)
            state = state + seen.transpose(1, 2).flatten(2) @ mix
            gate, signal = (_unit(state) @ expand).chunk(2, -1)
            state = state + (functional.silu(gate) * signal) @ shrink
        return (_unit(state) * _gain(self.norm)).float(), fresh


def _linears(shapes: dict[str, tuple[int, int]]) -> nn.ModuleDict:
    layers = nn.ModuleDict({name: nn.Linear(*shape, bias=False) for name, shape in shapes.items()})
    for weight in layers.parameters():
        nn.init.normal_(weight, std=FIRST_SPREAD)
    return layers


def _turns(width: int) -> torch.Tensor:
    """(slots, 2, 3, 1, width): the cosines and signed sines that turn queries and keys, and leave values."""
    angles = torch.arange(MOST_SLOTS)[:, None] * ROTARY_BASE ** -(torch.arange(0, width, 2) / width)
    angles = torch.cat([-angles, angles], dim=-1)[:, None, None] * torch.tensor([1, 1, 0])[:, None, None]
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def _unit(state: torch.Tensor) -> torch.Tensor:
    """An RMS norm without its gain. `rms_norm` takes ten times as long on a CPU."""
    return state / torch.linalg.vector_norm(state, dim=-1, keepdim=True)


def _gain(norm: nn.RMSNorm) -> torch.Tensor:
    return norm.weight * len(norm.weight) ** 0.5
