"""The linear member: logistic regression on hashed n-grams."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax

from models.batch import Array, Batch
from models.manifest import PartSpec
from models.onnx_builder import GraphBuilder
from models.parts.ngrams import hash_ngrams
from training.linear_graph import sparse_product

_FOLDS = 3
_IMAGINED_TEXTS = 5
"""Of the usual mix, added to each n-gram's counts so that a rare one does not seem to lean."""


def fit_linear(
    folder: Path, texts: Sequence[str], targets: Array, weights: Array, bits: int, penalty: float, steps: int = 80
) -> dict[str, PartSpec]:
    """Writes the member for these normalised texts and their target probabilities, and gives its parts."""
    scale, table, bias = _learn(texts, targets, weights, bits, penalty, steps)
    np.save(folder / "ngrams.npy", scale)
    graph = GraphBuilder()
    logits = graph.Add(sparse_product(graph, table, "ngrams", int8=True), bias)
    onnx.save(graph.model(graph.Softmax(graph.Pad(logits, [0, 1, 0, 0]))), folder / "linear.onnx")
    return {
        "ngrams": PartSpec(kind="ngrams", options={"bits": bits, "weights": "ngrams.npy"}),
        "linear": PartSpec(kind="graph", inputs=("ngrams",), options={"file": "linear.onnx"}),
    }


def doubts(texts: Array, harmless: Array, weights: Array, bits: int, penalty: float) -> Array:
    """Each text's chance of offence, from a rough model of the other texts."""
    targets, chances = np.column_stack([harmless, ~harmless]).astype(float), np.empty(len(texts))
    for fold in range(_FOLDS):
        held = np.arange(len(texts)) % _FOLDS == fold
        known = ~held & (weights > 0)
        scale, table, bias = _learn(texts[known].tolist(), targets[known], weights[known], bits, penalty, steps=25)
        chances[held] = expit(ngram_features(texts[held].tolist(), bits, scale) @ table + bias)[:, 0]
    return chances


def _learn(
    texts: Sequence[str], targets: Array, weights: Array, bits: int, penalty: float, steps: int
) -> tuple[Array, Array, Array]:
    """The n-grams' weights, the coefficients and the bias."""
    scale = _feature_weights(ngram_features(texts, bits).sign(), targets)
    features = ngram_features(texts, bits, scale)
    used, columns = np.unique(features.indices, return_inverse=True)
    packed = csr_array((features.data, columns.astype(np.int32), features.indptr))
    found, bias = _regress(packed, targets, weights, penalty, steps)
    table = np.zeros((len(scale), found.shape[1]), np.float32)
    table[used] = found
    return scale, table, bias


def ngram_features(texts: Sequence[str], bits: int, scale: Array | None = None) -> csr_array:
    hashed = hash_ngrams(Batch(texts, texts, [{}] * len(texts)), bits, weights=scale)
    return csr_array((hashed.values, hashed.indices, hashed.offsets.astype(np.int32)), (len(texts), hashed.width))


def _feature_weights(present: csr_array, targets: Array) -> Array:
    """One byte for each column: higher the rarer it is, and the more it leans to or away from offence."""
    harmless = targets[:, 0].astype(np.float32)
    counts = present.T @ np.column_stack([harmless, 1 - harmless])
    rarity = np.log((1 + len(targets)) / (1 + counts.sum(1))) + 1
    shares = (counts + _IMAGINED_TEXTS * counts.sum(0) / counts.sum()) / counts.sum(0)
    weight = rarity * (1 + np.abs(np.log(shares[:, 1] / shares[:, 0])))
    return np.asarray(np.ceil(weight / weight.max() * 255), np.uint8)


def _regress(features: csr_array, targets: Array, weights: Array, penalty: float, steps: int) -> tuple[Array, Array]:
    """Coefficients and bias of each label against the first."""
    outputs = targets.shape[1] - 1
    # The search runs in units that even out the curvature, which is far greater for the bias than for a rare n-gram.
    curvature = penalty + 0.1 * np.append(features.power(2).sum(0), len(targets))
    unit = (curvature**-0.5).astype(np.float32)[:, None]

    def loss(flat: Array) -> tuple[float, Array]:
        found = flat.reshape(-1, outputs).astype(np.float32) * unit
        coefficients = found[:-1]
        logs = log_softmax(np.pad(features @ coefficients + found[-1], ((0, 0), (1, 0))).astype(float), axis=1)
        errors = ((np.exp(logs) - targets) * weights[:, None])[:, 1:].astype(np.float32)
        # The penalty of a softmax with a free first column, so that the other labels share what they have in common.
        centred = coefficients - coefficients.sum(1, keepdims=True) / (outputs + 1)
        value = -(logs * targets).sum(1) @ weights + penalty / 2 * (centred * coefficients).sum(dtype=float)
        slope = np.vstack([features.T @ errors + penalty * centred, errors.sum(0)])
        return value, (slope * unit).ravel().astype(float)

    options = {"maxiter": steps, "maxcor": 6}
    flat = minimize(loss, np.zeros(len(unit) * outputs), jac=True, method="L-BFGS-B", options=options).x
    found = flat.reshape(-1, outputs) * unit
    return found[:-1], found[-1]
