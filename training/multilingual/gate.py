"""The gate: escalate where the encoder is likeliest to change the label, for the fewest tokens."""

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression

from models.batch import Array
from models.engine import Engine
from models.onnx_builder import GraphBuilder
from training.multilingual.stacker import FLOOR
from training.multilingual.words import CONDITIONS

_SPANISH = 1
"""Its place among the conditions."""
_STATEMENT_BONUS = 2.0
"""The cheap members can hardly tell naming a group from attacking it, so such a post is escalated more readily."""


def fit_gate(
    inputs: list[Array], label_weights: Array, changes: Array, budgets: list[tuple[Array, float]]
) -> onnx.ModelProto:
    """`inputs` are the outputs of `words`, `linear` and `fast`. `changes` are 0 where `full` gives the same label, and
    else greater the more the change is worth.

    `budgets` are for Spanish and for the mix: the work that each window would cost, and the total allowed.
    """
    graph, features, _ = _features(label_weights)
    values = Engine().graph(graph.model(features).SerializeToString())(*inputs)
    # One invented row of each kind keeps the fit defined when the stages never, or always, disagree.
    values, changes = np.vstack([values, values[:2]]), np.append(changes, [0, 1])
    fitted = LogisticRegression(C=0.3, max_iter=1000).fit(values, changes > 0, np.where(changes > 0, changes, 1))

    def gate(bar: float, spanish_bar: float) -> onnx.ModelProto:
        graph, features, conditions = _features(label_weights)
        chance = graph.Sigmoid(graph.Gemm(features, fitted.coef_.T, fitted.intercept_))
        costs = np.zeros((CONDITIONS, 1))
        costs[[0, _SPANISH, -2, -1], 0] = bar, spanish_bar, -_STATEMENT_BONUS, 1
        return graph.model(graph.Sub(graph.Log(graph.Add(chance, 1e-9)), graph.MatMul(conditions, costs)))

    worth = Engine().graph(gate(0, 0).SerializeToString())(*inputs)[:, 0]
    spanish = inputs[0][:, _SPANISH - CONDITIONS]
    bar = spanish_bar = 0.0
    for _ in range(4):
        bar = _lowest_bar(worth - spanish_bar * spanish, *budgets[1])
        spanish_bar = max(0.0, _lowest_bar(worth - spanish_bar * (spanish - 1), *budgets[0]) - bar)
    return gate(bar, spanish_bar)


def _lowest_bar(worth: Array, costs: Array, allowed: float) -> float:
    order = np.argsort(-worth)
    return float(worth[order][np.searchsorted(np.cumsum(costs[order])[:-1], allowed)])


def _features(label_weights: Array) -> tuple[GraphBuilder, str, str]:
    """How near the cheap stage is to another label, how far its members disagree, and the conditions."""
    graph = GraphBuilder()
    words, linear, fast = (graph.input(name, np.float32, "texts", f"{name}s") for name in ("words", "linear", "fast"))
    conditions, own = graph.columns(words, -CONDITIONS, 2**31), graph.columns(words, 0, len(label_weights))
    logs = graph.Log(graph.Add(graph.Mul(fast, label_weights), FLOOR))
    best = graph.ReduceMax(logs, [1])
    # The best label's lead over all the others together.
    others = graph.Sub(graph.ReduceSum(graph.Exp(logs), [1]), graph.Exp(best))
    lead = graph.Sub(best, graph.Log(graph.Add(graph.Relu(others), FLOOR)))
    harmless = graph.columns(logs, 0, 1)
    unclean = graph.Log(graph.ReduceSum(graph.Exp(graph.columns(logs, 1, len(label_weights))), [1]))
    margin = graph.Abs(graph.Sub(unclean, harmless))
    offence = [graph.Log(graph.Add(graph.Sub(1.0, graph.columns(member, 0, 1)), 1e-3)) for member in (own, linear)]
    apart = graph.ReduceSum(graph.Abs(graph.Sub(own, linear)), [1])
    return graph, graph.Concat(lead, graph.Abs(lead), margin, apart, *offence, conditions, axis=1), conditions
