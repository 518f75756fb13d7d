"""What the language model asks of its backbone: our small Llama, or a pretrained causal model."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn


@dataclass(frozen=True)
class Speller:
    """A backbone's own way of writing text as numbers."""

    start: int
    end: int
    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]

    def spell(self, text: str) -> list[int]:
        return [self.start, *self.encode(text), self.end]


class Backbone(nn.Module):
    width: int
    speller: Speller

    def forward(self, embeddings: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Every position's hidden state. `mask` is (rows, positions, positions): which ones each sees."""
        raise NotImplementedError

    def read_on(self, embeddings: torch.Tensor, start: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
        """The last hidden state, for embeddings that follow the first `start` slots of each row's `memory`.

        Their keys and values are written into it. Each row has its own start, so that requests at
        different steps can share a pass.
        """
        raise NotImplementedError

    def empty_memory(self, rows: int, slots: int) -> torch.Tensor:
        """Room for keys and values: (rows, layers, 2, heads, slots, a head's width)."""
        raise NotImplementedError

    def embed_words(self, words: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def word_logits(self, hidden: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


def attention_bias(mask: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """What a mask adds to every head's scores."""
    return torch.where(mask[:, None], 0.0, -1e4).to(dtype)
