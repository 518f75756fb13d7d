"""The language model's backbone: our small Llama, or a pretrained causal model with LoRA."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from transformers import LlamaConfig, LlamaModel, PreTrainedModel

from motionctrl.core.errors import MotionCtrlError
from motionctrl.model.device import has_fast_bfloat16, pick_device

LORA_RANK = 16
LORA_MARK = "lora_"  # in the names of its parameters


@dataclass(frozen=True)
class Speller:
    """A backbone's own way of writing text as numbers."""

    start: int
    end: int
    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]
    gain: float = 1.0  # that brings its word vectors to the size of its other inputs

    def spell(self, text: str) -> list[int]:
        return [self.start, *self.encode(text), self.end]


def small_llama(
    vocabulary: Sequence[str], width: int, hidden: int, layers: int, heads: int
) -> tuple[PreTrainedModel, Speller]:
    """It writes whole words. The vocabulary's first two stand for a text's start and end."""
    speller = Speller(
        start=0,
        end=1,
        encode=lambda text: [vocabulary.index(word) for word in text.split()],
        decode=lambda words: " ".join(vocabulary[word] for word in words),
        gain=20.0,
    )
    config = LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=width,
        intermediate_size=hidden,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        rope_parameters={"rope_type": "default", "rope_theta": 200.0},
        bos_token_id=speller.start,
        eos_token_id=speller.end,
    )
    model = LlamaModel(config)
    for module in list(model.modules()):
        for name in dict(module.named_children()):
            if name.endswith("norm"):  # torch's own is one call, and one kernel
                setattr(module, name, nn.RMSNorm(width, config.rms_norm_eps))
    return model, speller


def pretrained(name: str, four_bit: bool) -> tuple[PreTrainedModel, Speller]:
    """A model from Hugging Face or a folder, frozen. Only its LoRA adapters learn, and only they are stored."""
    # These take seconds to import, which the shipped model should not pay.
    from peft import LoraConfig, inject_adapter_in_model
    from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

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
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise MotionCtrlError(
            f"Cannot load the backbone {name}: {str(error).strip().splitlines()[0]}"
        ) from error
    inject_adapter_in_model(LoraConfig(r=LORA_RANK, lora_alpha=LORA_RANK, target_modules="all-linear"), model)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()
    model.register_state_dict_post_hook(_keep_only_adapters)
    model.register_load_state_dict_post_hook(_expect_only_adapters)
    speller = Speller(
        start=tokenizer.bos_token_id or tokenizer.eos_token_id,
        end=tokenizer.eos_token_id,
        encode=lambda text: tokenizer.encode(text, add_special_tokens=False),
        decode=lambda words: str(tokenizer.decode(words)).strip(),
    )
    return model, speller


def _is_frozen(key: str) -> bool:
    return "backbone." in key and LORA_MARK not in key


def _keep_only_adapters(_: nn.Module, state: dict[str, torch.Tensor], *__: object) -> None:
    for key in list(filter(_is_frozen, state)):
        del state[key]


def _expect_only_adapters(_: nn.Module, mismatch: Any) -> None:
    mismatch.missing_keys[:] = [key for key in mismatch.missing_keys if not _is_frozen(key)]
