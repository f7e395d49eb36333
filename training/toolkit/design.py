"""A member's features side by side and scaled, as a matrix for training and as ONNX for serving."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from models.batch import Array
from models.onnx_builder import GraphBuilder
from training.linear_graph import sparse_product
from training.toolkit.outputs import Matrix, Output, dense_inputs
from training.toolkit.specs import Scale

SCALED_LIMIT = 6.0
"""A freak value, such as a thousand exclamation marks, must not outvote everything else."""


class Design:
    def __init__(self, features: Sequence[Output], scale: Scale, train: Array) -> None:
        self._sparse = [feature for feature in features if feature.sparse]
        self._dense = [feature for feature in features if not feature.sparse]
        self.inputs = [*self._sparse, *self._dense]
        self.sparse_width = sum(feature.width for feature in self._sparse)
        seen = self._unscaled(train)
        self.shift, spread = (seen.min(0), np.ptp(seen, axis=0)) if scale == "minmax" else (seen.mean(0), seen.std(0))
        self.factor = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-5)
        self.limit = SCALED_LIMIT
        if scale == "none":
            self.shift, self.factor, self.limit = np.zeros_like(spread), np.ones_like(spread), 1e30

    def matrix(self, rows: Array) -> Matrix:
        """Sparse columns come first."""
        dense = np.clip((self._unscaled(rows) - self.shift) * self.factor, -self.limit, self.limit)
        if not self._sparse:
            return dense
        return hstack([*(feature.values[rows] for feature in self._sparse), csr_array(dense)], "csr")

    def dense_graph(self, graph: GraphBuilder) -> str:
        """Adds the dense features to the graph's inputs, and gives them scaled."""
        dense = graph.Concat(*dense_inputs(graph, self._dense), axis=1)
        return graph.Clip(graph.Mul(graph.Sub(dense, self.shift), self.factor), -self.limit, self.limit)

    def product_graph(self, graph: GraphBuilder, weights: Array) -> str:
        """Adds all the features to the graph's inputs, and gives `matrix @ weights`."""
        *tables, rest = np.split(weights, np.cumsum([feature.width for feature in self._sparse], dtype=int))
        terms = [sparse_product(graph, table, f"sparse{at}") for at, table in enumerate(tables)]
        return graph.Sum(*terms, *([graph.MatMul(self.dense_graph(graph), rest)] if self._dense else []))

    def _unscaled(self, rows: Array) -> Array:
        columns = [np.empty((len(rows), 0)), *(feature.values[rows] for feature in self._dense)]
        return np.hstack(columns, dtype=np.float32)
