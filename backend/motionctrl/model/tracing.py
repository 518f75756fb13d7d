"""Traces for the CPU. The networks are so small that Python's share of a call is as large as the arithmetic's."""

import threading
import warnings
from collections.abc import Callable, Hashable

import torch

from motionctrl.model.replaying import Tensors

PLAIN_CALLS = 8  # in a row; a trace takes 0.1 s to make, which only a loop repays
MOST_TRACES = 48


class Tracer:
    """Runs a function's operations without Python, once it is called over and over with one shape of inputs.

    The function must not branch on its tensors' values. `torch.jit` is deprecated, but its successor,
    `torch.compile`, would need a C++ compiler on the user's machine.
    """

    def __init__(self) -> None:
        self.last: Hashable = None
        self.streak = 0
        self.traces: dict[Hashable, Callable[..., Tensors]] = {}
        self.lock = threading.Lock()

    def run(self, function: Callable[..., Tensors], tensors: Tensors, *settings: Hashable) -> Tensors:
        """`function(*tensors, *settings)`."""
        key = (function, settings, tuple(tensor.shape for tensor in tensors))
        with self.lock:
            self.last, self.streak = key, self.streak + 1 if key == self.last else 1
            if self.streak > PLAIN_CALLS and key not in self.traces and len(self.traces) < MOST_TRACES:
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
