"""A static cache of the backbone's keys and values, with a row for each sequence."""

from typing import Any

import torch
from transformers import DynamicCache


class RowCache(DynamicCache):
    """Writes into `memory`, which is (rows, layers, 2, heads, slots, width), at the (rows, new) `positions`.

    Each row has its own positions, so that requests at different steps can share a pass.
    """

    def __init__(self, memory: torch.Tensor, positions: torch.Tensor) -> None:
        super().__init__()
        self.memory, self.slots = memory, positions[:, None, :, None]

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, layer_idx: int, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = self.memory[:, layer_idx].unbind(1)
        slots = self.slots.expand_as(key_states)
        return keys.scatter_(2, slots, key_states), values.scatter_(2, slots, value_states)
