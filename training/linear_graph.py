"""A linear layer over sparse rows, as ONNX."""

import numpy as np
from onnx import TensorProto

from models.batch import Array
from models.onnx_builder import GraphBuilder, quantise


def sparse_product(graph: GraphBuilder, weights: Array, name: str = "sparse", int8: bool = False) -> str:
    """Adds the three inputs of a `Sparse` to `graph`, and gives its product with `weights` (features by outputs)."""
    values = graph.input(f"{name}.values", np.float32, f"{name}.entries")
    indices = graph.input(f"{name}.indices", np.int32, f"{name}.entries")
    offsets = graph.input(f"{name}.offsets", np.int64, f"{name}.bounds")
    table, scale = quantise(weights, axis=0) if int8 else (weights.astype(np.float32), np.ones((1, 1), np.float32))
    rows = graph.cast(graph.Gather(graph.constant(table, f"{name}.table"), indices), np.float32)
    terms = graph.Mul(graph.Transpose(rows), values)
    # A running sum read at the bounds. In float64 the texts before a row leave no trace in its float32 result.
    running = graph.CumSum(graph.Cast(graph.Pad(terms, [0, 1, 0, 0]), to=TensorProto.DOUBLE), np.int64(1))
    at_bounds = graph.Transpose(graph.Gather(running, offsets, axis=1))
    sums = graph.Sub(graph.Slice(at_bounds, [1], [2**62]), graph.Slice(at_bounds, [0], [-1]))
    return graph.Mul(graph.cast(sums, np.float32), graph.constant(scale, f"{name}.scale"))
