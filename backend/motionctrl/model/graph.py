"""A network's method as an ONNX Runtime graph, which a CPU runs faster than PyTorch does for a few rows."""

import os
from pathlib import Path

import torch
from torch import nn

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it would report its use to its makers, from its import on
import onnxruntime


class Graph:
    """Its file holds only the arithmetic. The weights are the module's, as they are now."""

    def __init__(self, module: nn.Module, method: str) -> None:
        onnxruntime.disable_telemetry_events()  # Windows has tracing of its own
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a second gains little, and loses more while its core is busy
        weights = weights_of(module)
        arrays = [tensor.detach().contiguous().numpy() for tensor in weights.values()]
        sizes = [array.nbytes for array in arrays]
        options.add_external_initializers_from_files_in_memory(list(weights), arrays, sizes)
        self.session = onnxruntime.InferenceSession(
            graph_path(module, method), options, ["CPUExecutionProvider"]
        )
        self.inputs = [each.name for each in self.session.get_inputs()]

    def __call__(self, *tensors: torch.Tensor) -> torch.Tensor | tuple[torch.Tensor, ...]:
        given = {name: tensor.numpy() for name, tensor in zip(self.inputs, tensors, strict=True)}
        results = tuple(map(torch.from_numpy, self.session.run(None, given)))
        return results if len(results) > 1 else results[0]


def graph_path(module: nn.Module, method: str) -> Path:
    """Of the file that `scripts/export_graphs.py` writes."""
    return Path(__file__).parent / "graphs" / f"{type(module).__name__}.{method}.onnx"


def weights_of(module: nn.Module) -> dict[str, torch.Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())
