"""The encoder as ONNX. A bundle stores the int8 graph; the fp16 graph and trainable weights are derived from it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.external_data_helper import set_external_data

from models.batch import Array
from models.encoder.shape import Shape
from models.onnx_builder import GraphBuilder, quantise

Weights = Mapping[str, Array]

_FILE_BYTES = 15 << 20
# AVX2 adds two products of a byte and a weight in 16 bits. Within 64 that cannot saturate, so all CPUs agree.
_WEIGHT_TOP = 64


def write_int8_graph(path: Path, shape: Shape, weights: Weights) -> None:
    """Also writes the large tensors to files beside `path`, each under 16 MiB."""
    model = _Int8(shape, weights).build()
    number = used = 0
    for tensor in model.graph.initializer:
        if (size := len(tensor.raw_data)) > 65536:
            number, used = (number + 1, size) if used + size > _FILE_BYTES else (number, used + size)
            set_external_data(tensor, f"{path.stem}.{number}.bin")
    for stale in path.parent.glob(f"{path.stem}.*.bin"):
        stale.unlink()
    onnx.save(model, path)
    for written in path.parent.glob(f"{path.stem}.*.bin"):
        written.chmod(path.stat().st_mode)


def half_precision_graph(shape: Shape, weights: Weights) -> onnx.ModelProto:
    return _Half(shape, weights).build()


def read_weights(path: Path) -> dict[str, Array]:
    """The weights of an int8 graph as float32, named as in `Network`."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    weights = {name: array for name, array in stored.items() if name.endswith((".weight", ".bias"))}
    for name, array in weights.items():
        if array.dtype == np.int8:
            weights[name] = (array * stored[f"{name}.scale"]).T
    slabs = [array for name, array in stored.items() if name.startswith("tokens.slab")]
    return {**weights, "tokens.weight": np.hstack(slabs) * stored["tokens.scale"]}


class _Writer:
    """The arithmetic of `Network`, with embedding and matrix products left to the precision."""

    kind: type

    def __init__(self, shape: Shape, weights: Weights) -> None:
        self.graph, self.shape, self.weights = GraphBuilder(), shape, weights

    def build(self) -> onnx.ModelProto:
        graph = self.graph
        ids = graph.input("ids", np.int64, "texts", "tokens")
        lengths = self.lengths()
        positions = graph.Slice(self.stored("positions.weight"), [0], graph.Shape(ids, start=1))
        x = graph.Add(self.embed(ids), positions)
        x = graph.LayerNormalization(x, *self.affine("embedded"), epsilon=self.shape.epsilon)
        for depth in range(self.shape.layers):
            asking = graph.Slice(x, [0], [1], [1]) if depth == self.shape.layers - 1 else x
            x = self.layer(f"layers.{depth}", asking, x, lengths)
        head = [graph.constant(self.weights[name], name) for name in ("head.weight", "head.bias")]
        return graph.model(graph.Softmax(graph.Gemm(graph.cast(graph.Squeeze(x, [1]), np.float32), *head, transB=1)))

    def layer(self, name: str, asking: str, tokens: str, lengths: str) -> str:
        graph, sources = self.graph, {"query": asking, "key": tokens, "value": tokens}
        projected = [self.product(source, f"{name}.{role}") for role, source in sources.items()]
        biases = graph.Concat(*(self.stored(f"{name}.{role}.bias") for role in sources), axis=0)
        mixed = graph.MultiHeadAttention(*projected, biases, lengths, num_heads=self.shape.heads)
        x = self.residual(asking, mixed, f"{name}.merge", f"{name}.attended")
        inner = graph.BiasGelu(self.product(x, f"{name}.expand"), self.stored(f"{name}.expand.bias"))
        return self.residual(x, inner, f"{name}.reduce", f"{name}.fed")

    def residual(self, skip: str, x: str, linear: str, norm: str) -> str:
        total = self.graph.Add(self.graph.Add(self.product(x, linear), self.stored(f"{linear}.bias")), skip)
        return self.graph.LayerNormalization(total, *self.affine(norm), epsilon=self.shape.epsilon)

    def affine(self, name: str) -> tuple[str, str]:
        return self.stored(f"{name}.weight"), self.stored(f"{name}.bias")

    def stored(self, name: str) -> str:
        return self.graph.constant(self.weights[name].astype(self.kind), name)

    def lengths(self) -> str:
        raise NotImplementedError

    def embed(self, ids: str) -> str:
        raise NotImplementedError

    def product(self, x: str, linear: str) -> str:
        raise NotImplementedError


class _Int8(_Writer):
    """Takes no mask: its texts are all of one length. Each token is rounded on its own scale, whatever its batch."""

    kind = np.float32

    def __init__(self, shape: Shape, weights: Weights) -> None:
        super().__init__(shape, weights)
        self.rounded: dict[str, tuple[str, str]] = {}

    def lengths(self) -> str:
        return ""

    def embed(self, ids: str) -> str:
        graph, (table, scales) = self.graph, quantise(self.weights["tokens.weight"], axis=1)
        slabs = np.array_split(table, table.nbytes // _FILE_BYTES + 1, axis=1)
        rows = [graph.Gather(graph.constant(slab, f"tokens.slab{at}"), ids) for at, slab in enumerate(slabs)]
        whole = graph.cast(graph.Concat(*rows, axis=-1), np.float32)
        return graph.Mul(whole, graph.Gather(graph.constant(scales, "tokens.scale"), ids))

    def product(self, x: str, linear: str) -> str:
        graph, name, step, middle = self.graph, f"{linear}.weight", 1 / 127, np.uint8(128)
        if x not in self.rounded:
            peak = graph.Max(graph.ReduceMax(graph.Abs(x), [-1]), 1e-6)
            self.rounded[x] = graph.QuantizeLinear(graph.Mul(x, graph.Reciprocal(peak)), step, middle), peak
        rounded, peak = self.rounded[x]
        whole, scales = quantise(self.weights[name].T, axis=0, top=_WEIGHT_TOP)
        matrix, scale = graph.constant(whole, name), graph.constant(scales[0], f"{name}.scale")
        return graph.Mul(graph.MatMulIntegerToFloat(rounded, matrix, step, scale, middle), peak)


class _Half(_Writer):
    kind = np.float16

    def lengths(self) -> str:
        return self.graph.ReduceSum(self.graph.input("mask", np.int32, "texts", "tokens"), [1], keepdims=0)

    def embed(self, ids: str) -> str:
        return self.graph.Gather(self.stored("tokens.weight"), ids)

    def product(self, x: str, linear: str) -> str:
        return self.graph.MatMul(x, self.weights[f"{linear}.weight"].T.astype(self.kind))
