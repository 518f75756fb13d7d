"""A pretrained causal model as the backbone. Its libraries take seconds to import, so only its users import this."""

from functools import cached_property
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, Cache, DynamicCache

from motionctrl.core.errors import MotionCtrlError
from motionctrl.model.backbone import Backbone, Speller, attention_bias
from motionctrl.model.device import has_fast_bfloat16, pick_device

LORA_RANK = 16
LORA_MARK = "lora_"  # in the names of its parameters


class Pretrained(Backbone):
    """A model from Hugging Face or a folder, frozen. Only its LoRA adapters learn, and only they are stored."""

    def __init__(self, name: str, four_bit: bool) -> None:
        super().__init__()
        self.causal, tokenizer = _load(name, four_bit)
        adapters = LoraConfig(r=LORA_RANK, lora_alpha=LORA_RANK, target_modules="all-linear")
        inject_adapter_in_model(adapters, self.causal)
        for parameter in self.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()
        self.register_state_dict_post_hook(_keep_only_adapters)
        self.register_load_state_dict_post_hook(_expect_only_adapters)
        self.width = self.causal.config.hidden_size
        self.speller = Speller(
            start=tokenizer.bos_token_id or tokenizer.eos_token_id,
            end=tokenizer.eos_token_id,
            encode=lambda text: tokenizer.encode(text, add_special_tokens=False),
            decode=lambda words: str(tokenizer.decode(words)).strip(),
        )

    def forward(
        self,
        embeddings: torch.Tensor,
        mask: torch.Tensor,
        cache: Cache | None = None,
        positions: torch.Tensor | None = None,
    ) -> torch.Tensor:
        dtype = self.causal.get_input_embeddings().weight.dtype
        output = self.causal.base_model(
            inputs_embeds=embeddings.to(dtype),
            attention_mask=attention_bias(mask, dtype),
            position_ids=positions,
            cache=cache,
            use_cache=cache is not None,
        )
        return output.last_hidden_state.float()

    def read_on(self, embeddings: torch.Tensor, start: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
        slots = torch.arange(memory.shape[-2], device=start.device)
        positions = start[:, None] + slots[: embeddings.shape[1]]
        return self(embeddings, slots <= positions[..., None], RowCache(memory, positions), positions)[:, -1]

    def empty_memory(self, rows: int, slots: int) -> torch.Tensor:
        _, layers, pair, heads, _, width = self._one_position.shape
        return self._one_position.new_zeros(rows, layers, pair, heads, slots, width)

    def embed_words(self, words: torch.Tensor) -> torch.Tensor:
        return self.causal.get_input_embeddings()(words).float()

    def word_logits(self, hidden: torch.Tensor) -> torch.Tensor:
        weight = self.causal.get_output_embeddings().weight
        return (hidden.to(weight) @ weight.T).float()

    @cached_property
    @torch.no_grad()
    def _one_position(self) -> torch.Tensor:
        """The keys and values of one position, for their shape, which each model has its own way of giving."""
        nothing = torch.zeros(1, 1, self.width, device=self.causal.device)
        self(nothing, nothing[..., :1] == 0, cache := DynamicCache())
        return torch.stack([torch.stack(layer[:2], 1) for layer in cache], 1)


class RowCache(DynamicCache):
    """Writes into a backbone's `memory`, at the (rows, new) `positions`."""

    def __init__(self, memory: torch.Tensor, positions: torch.Tensor) -> None:
        super().__init__()
        self.memory, self.slots = memory, positions[:, None, :, None]

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, layer_idx: int, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = self.memory[:, layer_idx].unbind(1)
        slots = self.slots.expand_as(key_states)
        return keys.scatter_(2, slots, key_states), values.scatter_(2, slots, value_states)


def _load(name: str, four_bit: bool) -> tuple[Any, Any]:
    """The model and its tokenizer, whose classes depend on the name."""
    device = pick_device()
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    options: dict[str, Any] = {"dtype": dtype, "use_safetensors": True, "trust_remote_code": False}
    try:
        if four_bit:
            options["device_map"] = {"": device}
            options["quantization_config"] = BitsAndBytesConfig(
                load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
            )
        model = AutoModelForCausalLM.from_pretrained(name, **options)
        return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise MotionCtrlError(
            f"Cannot load the backbone {name}: {str(error).strip().splitlines()[0]}"
        ) from error


def _is_frozen(key: str) -> bool:
    return "backbone." in key and LORA_MARK not in key


def _keep_only_adapters(_: nn.Module, state: dict[str, torch.Tensor], *__: object) -> None:
    for key in list(filter(_is_frozen, state)):
        del state[key]


def _expect_only_adapters(_: nn.Module, mismatch: Any) -> None:
    mismatch.missing_keys[:] = [key for key in mismatch.missing_keys if not _is_frozen(key)]
