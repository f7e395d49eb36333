"""Networks as ONNX, with their large weights stored as int8.

A network is rounded before it predicts anything, so the ensemble is fitted to the very weights that it will serve.
"""

import tempfile
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from models.onnx_builder import quantise

_OPSET = 17
_LARGE = 4096


def round_weights(module: nn.Module) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Embedding) and layer.weight.numel() >= _LARGE:
            whole, scales = quantise(layer.weight.detach().cpu().numpy(), axis=1)
            layer.weight.data.copy_(torch.from_numpy(whole * scales))


def reader_graph(reader: nn.Module) -> onnx.ModelProto:
    # The example is padded, or tracing would leave out the mask.
    mask = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])
    model = _traced(reader, [mask.clone(), mask], {name: {0: "texts", 1: "tokens"} for name in ("ids", "mask")})
    _store_as_int8(model.graph)
    return model


def dense_graph(dense: nn.Module, widths: Sequence[int]) -> onnx.ModelProto:
    axes = {f"input{at}": {0: "texts"} for at in range(len(widths))}
    return _traced(dense, [torch.zeros(2, width) for width in widths], axes)


def _traced(module: nn.Module, example: Sequence[Tensor], axes: dict[str, dict[int, str]]) -> onnx.ModelProto:
    """By tracing: `torch.export` cannot follow packed sequences, and is several times slower."""
    # A graph over 2 GB can only be written to a folder.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / "traced.onnx"
        torch.onnx.export(
            module.cpu().eval(),
            tuple(example),
            str(path),
            dynamo=False,
            opset_version=_OPSET,
            input_names=list(axes),
            output_names=["output"],
            dynamic_axes=axes | {"output": {0: "texts"}},
        )
        return onnx.load(path)


def _store_as_int8(graph: onnx.GraphProto) -> None:
    """A matrix is widened again when the graph is loaded; an embedding table only a row at a time."""
    uses = Counter(name for node in graph.node for name in node.input)
    large = {
        tensor.name: tensor
        for tensor in graph.initializer
        if len(tensor.dims) == 2
        and np.prod(tensor.dims) >= _LARGE
        and tensor.data_type == TensorProto.FLOAT
        and uses[tensor.name] == 1
    }
    nodes = []
    for node in graph.node:
        lookup = node.op_type == "Gather" and node.input[0] in large
        if not lookup and not (node.op_type == "MatMul" and node.input[1] in large):
            nodes.append(node)
            continue
        name = node.input[0 if lookup else 1]
        whole, scales = quantise(numpy_helper.to_array(large[name]), axis=int(lookup))
        large[name].CopyFrom(numpy_helper.from_array(whole, f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
        stored = [f"{name}.int8", f"{name}.scales"]
        if lookup:
            nodes += [helper.make_node("Gather", [table, node.input[1]], [f"{table}.rows"]) for table in stored]
            stored = [f"{table}.rows" for table in stored]
        nodes.append(helper.make_node("Cast", stored[:1], [f"{name}.whole"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("Mul", [f"{name}.whole", stored[1]], node.output if lookup else [name]))
        nodes += [] if lookup else [node]
    del graph.node[:]
    graph.node.extend(nodes)
