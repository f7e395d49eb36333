"""Choosing, on validation data, how probabilities become labels and actions."""

from collections.abc import Callable, Sequence

import numpy as np

from models.batch import Array
from models.manifest import Defaults
from models.policy import decide

FLAG_PRECISION = 0.8
HARMLESS_TO_REVIEW = 0.05
_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
_LEAST_FLAGGED = 30


def choose_weights(
    probabilities: Array,
    labels: Sequence[str],
    merit: Callable[[Array], float],
    caution: float = 0.002,
    steps: Sequence[Array] = (),
) -> dict[str, float]:
    """The label weights under which the chosen label indices have most `merit`. The first label keeps weight 1.

    Merit is averaged over neighbouring weights and pays `caution` for leaving 1, since its peaks are mostly noise.
    """
    logs, grid = np.zeros(len(labels)), np.linspace(-2.5, 2.5, 51)
    for column in [*range(1, len(labels))] * (1 if len(labels) == 2 else 3):
        merits = []
        for logs[column] in grid:
            merits.append(merit(decide(probabilities * np.exp(logs), steps)))
        smooth = np.convolve(np.pad(merits, 2, "edge"), np.ones(5) / 5, "valid")
        logs[column] = grid[(smooth - caution * np.abs(grid)).argmax()]
    return dict(zip(labels, np.exp(logs).round(3).tolist(), strict=True))


def choose_thresholds(scores: Array, labelled: Array, attacks: Array, defaults: Defaults | None = None) -> Defaults:
    """`defaults` with thresholds: flags have precision 0.8, and at most 5% of harmless posts go to review.

    `labelled` marks the posts that the model labels offensive, and `attacks` those that are.
    """
    prevalence = float((attacks.sum() + 1) / (len(attacks) + 2))
    flag = _flag_threshold(scores[labelled], attacks[labelled], 1.0)
    by_rate = [
        (rate, _flag_threshold(scores[labelled], attacks[labelled], _odds(prevalence) / _odds(rate))) for rate in _RATES
    ]
    harmless = ~attacks
    room = int(HARMLESS_TO_REVIEW * harmless.sum()) - int((harmless & labelled & (scores <= flag)).sum())
    others = np.sort(scores[harmless & ~labelled])[::-1]
    review = float(others[min(max(room, 0), len(others) - 1)]) if len(others) else 0.5
    chosen = {"flag": flag, "review": review, "prevalence": prevalence, "flag_by_prevalence": tuple(by_rate)}
    return (defaults or Defaults()).model_copy(update=chosen)


def _odds(rate: float) -> float:
    return rate / (1 - rate)


def _flag_threshold(scores: Array, attacks: Array, mistake_weight: float) -> float:
    """The lowest score that keeps the precision. Where the data shows none, the one that calibration promises."""
    promised = _odds(FLAG_PRECISION) * mistake_weight
    order = np.argsort(-scores, kind="stable")
    right, wrong = np.cumsum(attacks[order]), np.cumsum(~attacks[order])
    enough = (right >= promised * wrong) & (right >= min(_LEAST_FLAGGED, attacks.sum()))
    enough &= np.diff(scores[order], append=-1) < 0  # equal scores cannot be told apart
    if not enough.any():
        return promised / (1 + promised)
    return float(np.nextafter(scores[order][np.flatnonzero(enough)[-1]], 0))
