"""CUDA graphs. The networks are so small that launching their kernels takes longer than running them."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import torch

Tensors = tuple[torch.Tensor, ...]
REHEARSALS = 2  # before recording, so that libraries have made their workspaces and optimizers their state


@dataclass
class Recording:
    graph: torch.cuda.CUDAGraph
    inputs: Tensors
    outputs: Tensors


class Replayer:
    """Records a function once for each shape of its inputs, and replays that.

    The function must not wait for the device, nor copy to it.
    """

    def __init__(self) -> None:
        self.recordings: dict[Hashable, Recording] = {}
        self.lock = threading.Lock()

    def run(self, function: Callable[..., Tensors], tensors: Tensors, *settings: Hashable) -> Tensors:
        """`function(*tensors, *settings)`."""
        key = (function, settings, tuple(tensor.shape for tensor in tensors))
        with self.lock:
            if key not in self.recordings:
                self.recordings[key] = _record(function, tensors, settings)
            recording = self.recordings[key]
            for own, given in zip(recording.inputs, tensors, strict=True):
                own.copy_(given)
            recording.graph.replay()
            return tuple(output.clone() for output in recording.outputs)


def _record(function: Callable[..., Tensors], tensors: Tensors, settings: tuple[Hashable, ...]) -> Recording:
    inputs = tuple(tensor.clone(memory_format=torch.contiguous_format) for tensor in tensors)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(REHEARSALS):
            function(*inputs, *settings)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        outputs = function(*inputs, *settings)
    return Recording(graph, inputs, outputs)
