"""The text encoder's network on PyTorch's own layers, since importing `transformers` would double the start-up."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

# PyTorch's names for a layer's parts, and those of the BERT parts that each is made of.
PARTS = {
    "self_attn.in_proj_": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "self_attn.out_proj.": ("attention.output.dense",),
    "norm1.": ("attention.output.LayerNorm",),
    "linear1.": ("intermediate.dense",),
    "linear2.": ("output.dense",),
    "norm2.": ("output.LayerNorm",),
}
KINDS = ("weight", "bias")


class Bert(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        config = json.loads((folder / "config.json").read_bytes())
        stored = load_file(folder / "model.safetensors")
        words, places, segments = (
            stored[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        self.words = nn.Embedding.from_pretrained(words)
        self.places = nn.Parameter(places + segments[0])
        self.norm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
        self.norm.load_state_dict({kind: stored[f"embeddings.LayerNorm.{kind}"] for kind in KINDS})
        self.layers = nn.ModuleList(
            _layer(config, stored, f"encoder.layer.{number}") for number in range(config["num_hidden_layers"])
        )
        self.requires_grad_(False).eval()

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor, depth: int | None = None) -> torch.Tensor:
        """Each token's vector after `depth` layers, or all of them. `mask` is false for padding."""
        state = self.norm(self.words(tokens) + self.places[: tokens.shape[1]])
        for layer in list(self.layers)[:depth]:
            state = layer(state, src_key_padding_mask=~mask)
        return state


def _layer(config: dict, stored: dict[str, torch.Tensor], prefix: str) -> nn.Module:
    layer = nn.TransformerEncoderLayer(
        config["hidden_size"],
        config["num_attention_heads"],
        config["intermediate_size"],
        activation=config["hidden_act"],
        layer_norm_eps=config["layer_norm_eps"],
        batch_first=True,
    )
    layer.load_state_dict(
        {
            own + kind: torch.cat([stored[f"{prefix}.{name}.{kind}"] for name in names])
            for own, names in PARTS.items()
            for kind in KINDS
        }
    )
    return layer
