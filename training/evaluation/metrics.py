"""Precision, recall, F1 and squared error, with bootstrap intervals.

Every figure is a function of sums over rows, so one formula serves the sample and all its resamples at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from training.dataset import Task

Floats = NDArray[np.float64]

RESAMPLES = 1000
HEADLINES = {"micro_f1": "micro-F1", "macro_f1": "macro-F1", "weighted_f1": "weighted F1", "mse": "MSE", "rmse": "RMSE"}
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% percentile bootstrap interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> Self:
        """From the figure on the sample, followed by the figure on each resample."""
        low, high = np.quantile(draws[1:], [0.025, 0.975])
        return cls(float(draws[0]), float(low), float(high))

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}{'-' if self.low >= 0 else ' to '}{self.high:.3f})"


def figures(task: Task, gold: ArrayLike, predicted: ArrayLike, labels: Sequence[str]) -> dict[str, float]:
    """`micro_f1`, `macro_recall`, `f1:<label>` and their kin; `mse` and `rmse` for a regression.

    Both arrays are laid out as `Dataset.targets`. A label that is in neither is left out of the macro averages.
    """
    return {name: float(values[0]) for name, values in draws(task, gold, predicted, labels, resamples=0).items()}


def intervals(task: Task, gold: ArrayLike, predicted: ArrayLike, labels: Sequence[str]) -> dict[str, Estimate]:
    """The same figures, each with its interval."""
    return {name: Estimate.of(values) for name, values in draws(task, gold, predicted, labels).items()}


def draws(
    task: Task, gold: ArrayLike, predicted: ArrayLike, labels: Sequence[str], resamples: int = RESAMPLES, seed: int = 0
) -> dict[str, Floats]:
    """Each figure on the sample and then on every resample."""
    return _from_sums(task, resampled_sums(_terms(task, gold, predicted, labels), resamples, seed), labels)


def differences(
    task: Task, gold: ArrayLike, first: ArrayLike, second: ArrayLike, labels: Sequence[str]
) -> dict[str, Estimate]:
    """The second prediction's figures less the first's. Both are resampled on the same rows, which is far tighter."""
    sums = resampled_sums(np.hstack([_terms(task, gold, each, labels) for each in (first, second)]))
    before, after = (_from_sums(task, half, labels) for half in np.split(sums, 2, axis=1))
    return {name: Estimate.of(after[name] - before[name]) for name in before}


def _terms(task: Task, gold: ArrayLike, predicted: ArrayLike, labels: Sequence[str]) -> NDArray[Any]:
    """What each row adds to the sums."""
    truth, guess = np.asarray(gold), np.asarray(predicted)
    if task == "regression":
        return np.column_stack([(truth.ravel() - guess.ravel()) ** 2, np.ones(len(truth))])
    truth, guess = indicators(truth, len(labels)), indicators(guess, len(labels))
    return np.hstack([truth & guess, truth, guess])


def _from_sums(task: Task, sums: Floats, labels: Sequence[str]) -> dict[str, Floats]:
    if task == "regression":
        return {"mse": ratio(*sums.T), "rmse": np.sqrt(ratio(*sums.T))}
    hits, actual, claimed = np.split(sums, 3, axis=1)
    each = _precision_recall_f1(hits, actual, claimed)
    pooled = _precision_recall_f1(hits.sum(1), actual.sum(1), claimed.sum(1))
    result = {f"micro_{name}": values for name, values in pooled.items()}
    for average, weights in (("macro", (actual + claimed > 0).astype(float)), ("weighted", actual)):
        result |= {f"{average}_{name}": ratio((each[name] * weights).sum(1), weights.sum(1)) for name in each}
    return result | {f"{name}:{label}": each[name][:, column] for column, label in enumerate(labels) for name in each}


def indicators(targets: NDArray[Any], labels: int) -> NDArray[np.bool_]:
    """A column a label, whether the targets are class indices or already such columns."""
    return targets.astype(bool) if targets.ndim == 2 else np.equal(targets[:, None], np.arange(labels))


def resampled_sums(rows: NDArray[Any], resamples: int = RESAMPLES, seed: int = 0) -> Floats:
    """Column sums of the rows, then of each bootstrap resample of them."""
    if not resamples:
        return np.asarray(rows.sum(0, dtype=np.float64, keepdims=True))
    # Drawing how often each distinct row recurs is the same as drawing rows, and a classification has few of them.
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    values, random = distinct.astype(np.float64), np.random.default_rng(seed)
    shares = counts / len(rows)
    return np.array([counts @ values, *(random.multinomial(len(rows), shares) @ values for _ in range(resamples))])


def share(marks: ArrayLike) -> Estimate | None:
    """The share of rows that are marked, if there are any rows."""
    rows = np.asarray(marks, bool)
    if not len(rows):
        return None
    resampled = np.random.default_rng(0).binomial(len(rows), rows.mean(), RESAMPLES)
    return Estimate.of(np.append(rows.sum(), resampled) / len(rows))


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """Zero where the whole is zero."""
    return np.asarray(np.divide(part, np.where(np.equal(whole, 0), 1, whole)), dtype=np.float64)


def reliability(gold: NDArray[np.bool_], scores: NDArray[Any]) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Mean score, share of positives and number of rows in each occupied tenth of the range of scores."""
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    rows = np.bincount(bins)
    used = rows > 0
    return ratio(np.bincount(bins, scores), rows)[used], ratio(np.bincount(bins, gold), rows)[used], rows[used]


def calibration_error(gold: NDArray[np.bool_], scores: NDArray[Any]) -> float:
    """Expected calibration error."""
    claimed, observed, rows = reliability(gold, scores)
    return float(np.average(np.abs(claimed - observed), weights=rows))


def _precision_recall_f1(hits: Floats, actual: Floats, claimed: Floats) -> dict[str, Floats]:
    return {"precision": ratio(hits, claimed), "recall": ratio(hits, actual), "f1": ratio(2 * hits, actual + claimed)}
