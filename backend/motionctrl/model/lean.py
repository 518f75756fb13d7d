"""The small Llama's pass for decoding. It is so small that `transformers` takes longer to call than to compute."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional


class LeanLlama:
    """The same arithmetic in a third of the operations, on a copy of the weights as they are now."""

    def __init__(self, llama: Any, slots: int) -> None:
        """`llama` is a `LlamaModel`, whose layers have no static types."""

        def gain_of(norm: nn.RMSNorm) -> torch.Tensor:
            return norm.weight.detach() * len(norm.weight) ** 0.5

        def merged(*layers: nn.Linear, after: nn.RMSNorm | None = None) -> torch.Tensor:
            weight = torch.cat([layer.weight.detach() for layer in layers])
            return (weight * gain_of(after) if after else weight).T.contiguous()

        self.gain = gain_of(llama.norm)
        self.layers = [
            (
                merged(*(getattr(layer.self_attn, f"{x}_proj") for x in "qkv"), after=layer.input_layernorm),
                merged(layer.self_attn.o_proj),
                merged(layer.mlp.gate_proj, layer.mlp.up_proj, after=layer.post_attention_layernorm),
                merged(layer.mlp.down_proj),
            )
            for layer in llama.layers
        ]
        slot = torch.arange(slots, device=llama.device)
        (cos,), (sin,) = llama.rotary_emb(self.gain, slot[None])
        sin = torch.cat([-sin.chunk(2, -1)[0], sin.chunk(2, -1)[1]], dim=-1)
        # For each slot: what turns its queries and keys, and leaves its values; and which slots it sees.
        self.cos = torch.stack([cos, cos, torch.ones_like(cos)], dim=1)[:, :, None]
        self.sin = torch.stack([sin, sin, torch.zeros_like(sin)], dim=1)[:, :, None]
        self.masks = torch.where(slot <= slot[:, None], 0.0, -torch.inf).to(cos)

    def __call__(
        self, embeddings: torch.Tensor, positions: torch.Tensor, memory: torch.Tensor
    ) -> torch.Tensor:
        """Each row's last hidden state. `memory` and `positions` are as in a `RowCache`."""
        (rows, new), (heads, _, width) = positions.shape, memory.shape[3:]
        cos, sin, mask = self.cos[positions], self.sin[positions], self.masks[positions[:, None]]
        slots = positions[:, None, None, :, None].expand(-1, 2, heads, -1, width)
        state = embeddings.flatten(0, 1).to(cos)
        for (project, mix, expand, shrink), kept in zip(self.layers, memory.unbind(1), strict=True):
            fresh = (_unit(state) @ project).view(rows, new, 3, heads, width)
            fresh = torch.addcmul(fresh * cos, fresh.roll(width // 2, -1), sin).movedim(1, 3)
            keys, values = kept.scatter_(3, slots, fresh[:, 1:]).unbind(1)
            seen = functional.scaled_dot_product_attention(fresh[:, 0], keys, values, mask)
            state = torch.addmm(state, seen.transpose(1, 2).reshape_as(state), mix)
            gate, signal = (_unit(state) @ expand).chunk(2, -1)
            state = torch.addmm(state, functional.silu(gate) * signal, shrink)
        return (_unit(state[new - 1 :: new]) * self.gain).float()


def _unit(state: torch.Tensor) -> torch.Tensor:
    """An RMS norm without its gain, which the next weights hold. `rms_norm` takes ten times as long on a CPU."""
    return state / torch.linalg.vector_norm(state, dim=-1, keepdim=True)
