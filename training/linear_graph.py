"""A linear layer over sparse rows, as ONNX."""

import numpy as np

from models.batch import Array
from models.onnx_builder import GraphBuilder, quantise

_BLOCK = 32


def sparse_product(graph: GraphBuilder, weights: Array, name: str = "sparse", int8: bool = False) -> str:
    """Adds the three inputs of a `Sparse` to `graph`, and gives its product with `weights` (features by outputs)."""
    values = graph.input(f"{name}.values", np.float32, f"{name}.entries")
    indices = graph.input(f"{name}.indices", np.int32, f"{name}.entries")
    offsets = graph.input(f"{name}.offsets", np.int64, f"{name}.bounds")
    table, scale = quantise(weights, axis=0) if int8 else (weights.astype(np.float32), np.ones((1, 1), np.float32))
    rows = graph.cast(graph.Gather(graph.constant(table, f"{name}.table"), indices), np.float32)
    terms = graph.Mul(graph.Transpose(rows), values)
    # A running sum, read at the rows' bounds. It runs over blocks, which is far quicker, and in float64, so that the
    # error does not grow with the batch.
    spare = graph.Sub([_BLOCK], graph.Mod(graph.Shape(values), [_BLOCK]))
    blocks = graph.Reshape(graph.Pad(terms, graph.Concat([0, 0, 0], spare, axis=0)), [0, -1, _BLOCK])
    whole = graph.CumSum(graph.cast(graph.ReduceSum(blocks, [2], keepdims=0), np.float64), 1, exclusive=1)
    block = graph.Div(offsets, _BLOCK)
    before_bound = graph.Gather(np.tri(_BLOCK, k=-1), graph.Mod(offsets, _BLOCK))
    rest = graph.ReduceSum(graph.Mul(graph.Gather(blocks, block, axis=1), before_bound), [2], keepdims=0)
    at_bounds = graph.Transpose(graph.Add(graph.Gather(whole, block, axis=1), graph.cast(rest, np.float64)))
    sums = graph.Sub(graph.Slice(at_bounds, [1], [2**62]), graph.Slice(at_bounds, [0], [-1]))
    return graph.Mul(graph.cast(sums, np.float32), graph.constant(scale, f"{name}.scale"))
