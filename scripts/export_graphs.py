"""Renew the graphs that a CPU runs, after a change to a network's arithmetic or to the shipped sizes.

.venv/bin/python scripts/export_graphs.py
"""

from collections.abc import Iterator

import onnx
import torch
from torch import nn
from torch.export import Dim

from motionctrl.model.graph import graph_path, weights_of
from motionctrl.model.language import POSITIONS, LanguageModel
from motionctrl.model.plan import PLAN_WIDTH
from motionctrl.model.planner import PIN_WIDTH, Planner
from motionctrl.model.prq import Tokenizer
from motionctrl.model.replaying import Tensors

OPSET = 23  # the first in which attention is one operation
FREE_AXES = {("recall", 0): (1,), ("recall", 2): (4,)}  # beside the rows: new positions, and a memory's slots


def examples(rows: int, new: int) -> Iterator[tuple[nn.Module, str, Tensors]]:
    """Each module and method that has a graph, and inputs for it."""
    language, planner, tokenizer = LanguageModel.load(), Planner.load(), Tokenizer.load()
    backbone, size = language.backbone, len(language.latent_mean)

    def vectors(*widths: int) -> Tensors:
        return tuple(torch.randn(rows, width) for width in widths)

    memory = backbone.empty_memory(rows, POSITIONS).normal_()
    yield backbone, "recall", (torch.randn(rows, new, backbone.width), torch.arange(rows), memory)
    yield language.head, "sample", vectors(backbone.width, size, size)
    yield tokenizer, "nearest_codes", vectors(tokenizer.settings.latent)
    noisy, prompt, pins = vectors(PLAN_WIDTH, planner.settings.condition, PIN_WIDTH)
    yield planner, "forward", (noisy, torch.rand(rows), prompt, pins)


class Method(nn.Module):
    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self.name = module, name

    def forward(self, *inputs: torch.Tensor) -> object:
        return getattr(self.module, self.name)(*inputs)


class Weightless(nn.Module):
    """The weights are inputs, so that the exporter folds none of them into the graph."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.hidden = (method,)  # in a tuple, its weights are not this module's

    def forward(self, inputs: Tensors, weights: list[torch.Tensor]) -> object:
        (method,) = self.hidden
        return torch.func.functional_call(method, dict(zip(weights_of(method), weights, strict=True)), inputs)


def exported(module: nn.Module, method: str, inputs: Tensors) -> onnx.ModelProto:
    """Its weights are to be found in files of their names."""
    weights = {key: value.detach() for key, value in weights_of(module).items()}
    numbers = range(len(inputs))
    free = tuple(dict.fromkeys((0, *FREE_AXES.get((method, n), ())), Dim.DYNAMIC) for n in numbers)
    program = torch.onnx.export(
        Weightless(Method(module, method)).eval(),
        (inputs, list(weights.values())),
        dynamic_shapes=(free, [None] * len(weights)),
        input_names=[*(f"input{n}" for n in numbers), *weights],
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    del graph.input[len(inputs) :]
    for key in sorted(weights.keys() & {name for node in graph.node for name in node.input}):
        value = weights[key]
        stub = graph.initializer.add(name=key, dims=value.shape, data_location=onnx.TensorProto.EXTERNAL)
        stub.data_type = onnx.helper.np_dtype_to_tensor_dtype(value.numpy().dtype)
        stub.external_data.add(key="location", value=key)
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # they hold this machine's paths
    return model


if __name__ == "__main__":
    for module, method, inputs in examples(rows=3, new=5):  # a size of 1 would be taken as fixed
        graph_path(module, method).write_bytes(exported(module, method, inputs).SerializeToString())
