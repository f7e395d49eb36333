"""Logistic regression over the members' log-probabilities, with weights that follow a post's conditions."""

from collections.abc import Sequence

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import log_softmax

from models.batch import Array
from models.onnx_builder import GraphBuilder

FLOOR = 1e-5


def fit_stacker(members: Sequence[Array], conditions: Array, targets: Array, weights: Array, penalty: float) -> Array:
    """Coefficients, a row for each condition: a weight for each member, then a bias for each label.

    The first condition is the constant 1. The others only adjust its row, and `penalty` keeps them small.
    """
    labels = targets.shape[1]
    logs = np.stack([np.log(member[:, :labels] + FLOOR) for member in members], -1)
    evidence = np.concatenate([logs, np.broadcast_to(np.eye(labels), (len(logs), labels, labels))], -1)
    penalties = np.append(0.1, np.full(conditions.shape[1] - 1, penalty))[:, None]
    # A language's bias would learn only how its corpus was sampled, and its weights how each member fares on it.
    penalties = penalties * np.append(np.full(len(members), 4.0), np.ones(labels))

    def loss(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(penalties.shape)
        predicted = log_softmax(np.einsum("nkj,nj->nk", evidence, conditions @ coefficients), axis=1)
        errors = (np.exp(predicted) - targets) * weights[:, None]
        slope = conditions.T @ np.einsum("nk,nkj->nj", errors, evidence) + penalties * coefficients
        return -(predicted * targets).sum(1) @ weights + (penalties * coefficients**2).sum() / 2, slope.ravel()

    return np.asarray(minimize(loss, np.zeros(penalties.size), jac=True, method="L-BFGS-B").x.reshape(penalties.shape))


def stacker_graph(coefficients: Array, members: int) -> onnx.ModelProto:
    """Takes each member's output. The last columns of the first member's are the conditions."""
    graph, labels = GraphBuilder(), coefficients.shape[1] - members
    inputs = [graph.input(f"member{at}", np.float32, "texts", f"columns{at}") for at in range(members)]
    own = graph.MatMul(graph.columns(inputs[0], -len(coefficients), 2**31), coefficients)
    logits = graph.columns(own, members, members + labels)
    for at, member in enumerate(inputs):
        logs = graph.Log(graph.Add(graph.columns(member, 0, labels), FLOOR))
        logits = graph.Add(logits, graph.Mul(logs, graph.columns(own, at, at + 1)))
    return graph.model(graph.Softmax(logits))
