"""Traces for the CPU. The networks are so small that Python's share of a call is as large as the arithmetic's."""

import threading
import warnings
from collections import Counter
from collections.abc import Callable, Hashable

import torch

from motionctrl.model.replaying import Tensors

PLAIN_CALLS = 10  # a trace takes 0.1 s to make, which a shape that is seldom seen would not repay
MOST_TRACES = 48


class Tracer:
    """Runs a function's operations without Python, once it has been called often with one shape of inputs.

    The function must not branch on its tensors' values. `torch.jit` is deprecated, but its successor,
    `torch.compile`, would need a C++ compiler on the user's machine.
    """

    def __init__(self) -> None:
        self.calls: Counter[Hashable] = Counter()
        self.traces: dict[Hashable, Callable[..., Tensors]] = {}
        self.lock = threading.Lock()

    def run(self, function: Callable[..., Tensors], tensors: Tensors, *settings: Hashable) -> Tensors:
        """`function(*tensors, *settings)`."""
        key = (function, settings, tuple(tensor.shape for tensor in tensors))
        with self.lock:
            self.calls[key] += 1
            if self.calls[key] == PLAIN_CALLS + 1 and len(self.traces) < MOST_TRACES:
                with warnings.catch_warnings(action="ignore"):  # that the trace holds for these shapes only
                    self.traces[key] = torch.jit.trace(
                        lambda *inputs: function(*inputs, *settings),
                        tuple(tensor.clone() for tensor in tensors),
                        check_trace=False,
                    )
        if key not in self.traces:
            return function(*tensors, *settings)
        with torch.jit.optimized_execution(False):  # so that a seed gives the same clip, traced or not
            return self.traces[key](*tensors)
