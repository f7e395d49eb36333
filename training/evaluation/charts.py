"""The report's curves, as inline SVG, so that a report needs no plotting library, script or network."""

from collections.abc import Mapping
from html import escape

import numpy as np

from models.batch import Array
from training.evaluation.metrics import reliability
from training.evaluation.scoring import Evaluation

Curve = tuple[Array, Array]

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777", "#8c6d31")
_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 10, 380, 280
_MOST_POINTS = 200
_LEAST_IN_BIN = 10


def charts(evaluation: Evaluation) -> list[str]:
    comparison = evaluation.comparison
    if comparison.task == "regression":
        return [_regression(comparison.gold, evaluation.predicted)]
    series = {
        f"P({label})": (evaluation.truth[:, column], evaluation.probabilities[:, column])
        for column, label in enumerate(comparison.labels)
    }
    if len(series) == 2 and comparison.task != "multilabel":
        del series[f"P({comparison.labels[0]})"]  # It only mirrors the other.
    elif comparison.offensive is not None:
        series = {"score": (comparison.offensive, evaluation.scores)} | series
    shown = [(name, pair) for name, pair in series.items() if pair[0].any()][: len(_COLOURS)]
    ranked = {name: precision_recall(*pair) for name, pair in shown}
    trade_offs = {
        f"{name}, area {np.diff(recall, prepend=0) @ precision:.2f}": (recall, precision)
        for name, (recall, precision) in ranked.items()
    }
    calibrated = {name: _calibration(*pair) for name, pair in shown}
    return [
        _chart("Precision and recall", "recall", "precision", trade_offs),
        _chart("Calibration", "probability given", "share that is so", calibrated, diagonal=True),
    ]


def precision_recall(gold: Array, scores: Array) -> Curve:
    """Recall and precision at each distinct score, from the highest down."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(gold[order])[ends]
    return hits / hits[-1], hits / (ends + 1)


def _calibration(gold: Array, scores: Array) -> Curve:
    """Without the bins of a few posts, which swing from 0 to 1 by chance."""
    claimed, observed, rows = reliability(gold, scores)
    enough = rows >= min(_LEAST_IN_BIN, len(gold) // 50)
    return claimed[enough], observed[enough]


def _regression(gold: Array, predicted: Array) -> str:
    tenths = np.array_split(np.argsort(predicted), min(10, len(gold)))
    means = np.array([(predicted[rows].mean(), gold[rows].mean()) for rows in tenths])
    span = float(np.floor(means.min())), float(np.floor(means.max()) + 1)
    curves = {"each tenth of the predictions": (means[:, 0], means[:, 1])}
    return _chart("Calibration", "mean prediction", "mean gold", curves, diagonal=True, span=span)


def _chart(
    title: str,
    across: str,
    up: str,
    curves: Mapping[str, Curve],
    diagonal: bool = False,
    span: tuple[float, float] = (0, 1),
) -> str:
    def x(value: float) -> str:
        return f"{_LEFT + (value - span[0]) / (span[1] - span[0]) * _WIDTH:.1f}"

    def y(value: float) -> str:
        return f"{_TOP + (span[1] - value) / (span[1] - span[0]) * _HEIGHT:.1f}"

    low, high = span
    bottom = _TOP + _HEIGHT
    marks = [
        f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 38}">{across}</text>',
        f'<text transform="translate(12 {_TOP + _HEIGHT / 2}) rotate(-90)">{up}</text>',
    ]
    for tick in np.linspace(low, high, 6).tolist():
        marks += [
            f'<path class="grid" d="M{x(tick)} {y(low)}V{y(high)}M{x(low)} {y(tick)}H{x(high)}"/>',
            f'<text x="{x(tick)}" y="{bottom + 18}">{tick:.3g}</text>',
            f'<text x="{_LEFT - 16}" y="{y(tick)}" dy="4">{tick:.3g}</text>',
        ]
    if diagonal:
        marks.append(f'<path class="ideal" d="M{x(low)} {y(low)}L{x(high)} {y(high)}"/>')
    legend = []
    for colour, (name, curve) in zip(_COLOURS, curves.items(), strict=False):
        points = np.column_stack(curve)
        kept = points[np.unique(np.linspace(0, len(points) - 1, _MOST_POINTS).astype(int))].tolist()
        marks.append(f'<polyline stroke="{colour}" points="{" ".join(f"{x(a)},{y(b)}" for a, b in kept)}"/>')
        if len(kept) <= 10:
            marks += [f'<circle fill="{colour}" cx="{x(a)}" cy="{y(b)}" r="3"/>' for a, b in kept]
        legend.append(f'<li style="border-color:{colour}">{escape(name)}</li>')
    size = f"0 0 {_LEFT + _WIDTH + 16} {bottom + 46}"
    svg = f'<svg viewBox="{size}" role="img" aria-label="{title}">{"".join(marks)}</svg>'
    return f'<section><h2>{title}</h2>{svg}<ul class="legend">{"".join(legend)}</ul></section>'
