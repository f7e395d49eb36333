"""Random forests and extra trees. Squared error on one-hot goals is Gini impurity, so a regressor serves all tasks."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from models.batch import Array
from models.manifest import Task
from models.onnx_builder import GraphBuilder
from training.toolkit.design import Design
from training.toolkit.specs import Forest

_DOMAIN = "ai.onnx.ml"
_MOST_LEAVES = 2000
"""Keeps the bundle from growing with the training data."""


class Trees:
    def __init__(self, spec: Forest, task: Task, design: Design, x: Array, goals: Array, weights: Array, seed: int):
        self._design, self._columns = design, goals.shape[1]
        grow = RandomForestRegressor if spec.kind == "random-forest" else ExtraTreesRegressor
        self._forest = grow(
            spec.trees,
            min_samples_leaf=spec.leaf,
            max_features=max(round(x.shape[1] ** 0.5), min(x.shape[1], 8)),
            max_leaf_nodes=_MOST_LEAVES,
            random_state=seed,
            n_jobs=-1,
        )
        self._forest.fit(x, goals[:, 0] if task == "regression" else goals, sample_weight=weights)
        # Threads would add up the trees in a different order each time.
        self._forest.n_jobs = 1

    def predict(self, x: Array) -> Array:
        return np.reshape(self._forest.predict(x), (len(x), self._columns))

    def export(self) -> onnx.ModelProto:
        graph = GraphBuilder()
        model = graph.model(graph.TreeEnsembleRegressor(self._design.dense_graph(graph), n_targets=self._columns))
        model.opset_import.append(helper.make_opsetid(_DOMAIN, 3))
        node = model.graph.node[-1]
        node.domain = _DOMAIN
        lists: dict[str, list[Any]] = defaultdict(list)
        for number, estimator in enumerate(self._forest.estimators_):
            for name, values in self._attributes(number, estimator.tree_).items():
                lists[name] += values.tolist()
        fields = {int: ("ints", AttributeProto.INTS), float: ("floats", AttributeProto.FLOATS)}
        for name, entries in lists.items():
            field, kind = fields.get(type(entries[0]), ("strings", AttributeProto.STRINGS))
            getattr(node.attribute.add(name=name, type=kind), field).extend(entries)
        return model

    def _attributes(self, number: int, tree: Any) -> dict[str, Array]:
        leaf = tree.children_left < 0
        leaves = np.repeat(np.flatnonzero(leaf), self._columns)
        # Rounded down, a float32 threshold sends every float32 value the way that the float64 one did.
        nearest = tree.threshold.astype(np.float32)
        thresholds = np.where(nearest > tree.threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        return {
            "nodes_treeids": np.full(len(leaf), number),
            "nodes_nodeids": np.arange(len(leaf)),
            "nodes_modes": np.where(leaf, b"LEAF", b"BRANCH_LEQ"),
            "nodes_featureids": np.where(leaf, 0, tree.feature),
            "nodes_values": thresholds,
            "nodes_truenodeids": np.where(leaf, 0, tree.children_left),
            "nodes_falsenodeids": np.where(leaf, 0, tree.children_right),
            "target_treeids": np.full(len(leaves), number),
            "target_nodeids": leaves,
            "target_ids": np.arange(len(leaves)) % self._columns,
            "target_weights": tree.value[leaf].ravel() / len(self._forest.estimators_),
        }
