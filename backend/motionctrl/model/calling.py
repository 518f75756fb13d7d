"""How the networks' hot functions are run: merged across requests, and as CUDA graphs."""

from collections.abc import Callable, Hashable

import torch

from motionctrl.model.batching import Batcher
from motionctrl.model.replaying import Replayer, Tensors


class Caller:
    def __init__(self, device: torch.device) -> None:
        self.replayer = Replayer() if device.type == "cuda" else None
        self.batcher: Batcher | None = None  # set where several threads make requests

    def __call__(self, function: Callable[..., Tensors], rows: Tensors, *settings: Hashable) -> Tensors:
        """`function(*rows, *settings)`, for a function that treats each row by itself."""
        if self.batcher:
            return self.batcher.run(self._run, rows, function, *settings)
        return self._run(rows, function, *settings)

    @torch.inference_mode()
    def _run(self, rows: Tensors, function: Callable[..., Tensors], *settings: Hashable) -> Tensors:
        return self.replayer.run(function, rows, *settings) if self.replayer else function(*rows, *settings)
