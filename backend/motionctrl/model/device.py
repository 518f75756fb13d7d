"""Where the networks run."""

from functools import cache

import torch

from motionctrl.core.errors import MotionCtrlError


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else the best that this machine has."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [kind for kind, found in present.items() if found]
    if name is not None and name not in available:
        raise MotionCtrlError(f"This machine has no device '{name}'; it has {', '.join(available)}.")
    return torch.device(name or available[0])


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """CPUs without the instructions emulate bfloat16, far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))


@cache
@torch.inference_mode(False)
def constant_on(device: torch.device, constant: torch.Tensor) -> torch.Tensor:
    """Copied once, because a CUDA graph cannot copy from the host."""
    return constant.to(device)
