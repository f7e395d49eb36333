"""The signals of an attack on a group: linear models on hashed n-grams, run only on the posts that get them.

Humour and degree are learned from HUHU, which is Spanish. So are the targets, but other languages' attacks join in,
labelled by the group that they name.
"""

import re
import tomllib
from pathlib import Path

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression, Ridge

from models.manifest import PartSpec
from models.onnx_builder import GraphBuilder
from training.linear_graph import sparse_product
from training.multilingual.linear import ngram_features
from training.multilingual.rows import HIGHEST_DEGREE, SIGNALS, Rows

_BITS = 17


def fit_signals(folder: Path, rows: Rows) -> dict[str, PartSpec]:
    """`rows` hold normalised texts."""
    rows = rows[(rows.sources == "huhu") | (rows.allowed[:, -1] & ~rows.allowed[:, 0])]
    texts, gold = rows.texts.tolist(), rows.signals.copy()
    for target, stems in tomllib.loads(Path(__file__).with_name("targets.toml").read_text(encoding="utf-8")).items():
        pattern, column = re.compile(rf"\b(?:{'|'.join(stems)})"), gold[:, SIGNALS.index(f"targets.{target}")]
        column[:] = np.where(np.isnan(column), [bool(pattern.search(f"{text} ")) for text in texts], column)
    features = ngram_features(texts, _BITS)

    models = [*(LogisticRegression(C=20, class_weight="balanced", solver="liblinear") for _ in SIGNALS[:-1]), Ridge()]
    for model, column in zip(models, gold.T, strict=True):
        model.fit(features[~np.isnan(column)], column[~np.isnan(column)])
    graph = GraphBuilder()
    product = sparse_product(graph, np.column_stack([model.coef_.ravel() for model in models]), int8=True)
    outputs = graph.Add(product, np.hstack([model.intercept_ for model in models]))
    highest = float(HIGHEST_DEGREE)
    degree = graph.Clip(graph.Mul(graph.columns(outputs, -1, len(SIGNALS)), highest), 1.0, highest)
    onnx.save(
        graph.model(graph.Concat(graph.Sigmoid(graph.columns(outputs, 0, -1)), degree, axis=1)), folder / "signals.onnx"
    )
    return {
        "signal_ngrams": PartSpec(kind="ngrams", options={"bits": _BITS}),
        "signals": PartSpec(kind="graph", inputs=("signal_ngrams",), options={"file": "signals.onnx"}),
    }
