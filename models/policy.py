"""From probabilities to a label, a score and an action."""

from collections.abc import Sequence

import numpy as np

from models.batch import Array
from models.manifest import Manifest
from models.options import ModelOptions

_ACTIONS = np.array(["allow", "review", "flag"], object)


def rebase(score: float, odds: float) -> float:
    """A probability whose odds are multiplied by `odds`."""
    return score * odds / (score * odds + 1 - score)


def decide(weighted: Array, steps: Sequence[Array] = ()) -> Array:
    """Each row's best column. A step marks some columns, and first keeps them or the others, whichever weigh more."""
    for marked in steps:
        weighted = weighted * (marked == (weighted @ np.where(marked, 1, -1) > 0)[:, None])
    return np.asarray(weighted.argmax(1))


class Policy:
    def __init__(self, manifest: Manifest, options: ModelOptions | None = None) -> None:
        options, defaults = options or ModelOptions(), manifest.defaults
        self._manifest = manifest
        self._names = np.array(manifest.labels, object)
        self._offensive = np.isin(self._names, manifest.offensive)
        self._unclean = self._names != manifest.clean_label
        self._weights = np.array([defaults.weights.get(label, 1.0) for label in manifest.labels])
        self._steps = (self._unclean, self._offensive) if defaults.stepwise else ()
        self._cuts = np.array([defaults.cuts.get(label, 0.5) for label in manifest.labels])
        self._odds, flag = 1.0, defaults.flag
        if (rate := options.prevalence) and manifest.task != "regression":
            self._odds = rate / (1 - rate) * (1 - defaults.prevalence) / defaults.prevalence
            if defaults.flag_by_prevalence:
                rates, thresholds = zip(*defaults.flag_by_prevalence, strict=True)
                flag = float(np.interp(np.log(rate), np.log(rates), thresholds))
        self.flag = rebase(flag, self._odds) if options.flag_threshold is None else options.flag_threshold
        review = rebase(defaults.review, self._odds)
        self.review = review if options.review_threshold is None else options.review_threshold

    def of_empty_text(self) -> Array:
        if self._manifest.task == "regression":
            return np.array(self._manifest.defaults.span[:1])
        return np.asarray(~self._unclean, float)

    def labels(self, probabilities: Array) -> list[str]:
        """Several labels that apply at once are joined by `+`."""
        chosen = self.chosen(probabilities)
        if self._manifest.task == "multilabel":
            return ["+".join(self._names[row]) or self._manifest.clean_label for row in chosen]
        return list(self._names[chosen.argmax(1)])

    def scores(self, probabilities: Array) -> Array:
        if self._manifest.task == "regression":
            return np.interp(probabilities[:, 0], self._manifest.defaults.span, (0, 1))
        offensive = probabilities[:, self._offensive]
        total = offensive.max(1, initial=0) if self._manifest.task == "multilabel" else offensive.sum(1)
        return np.asarray(np.clip(total, 0, 1))

    def severity(self, probabilities: Array) -> Array:
        """Orders a text's windows: an offensive label, then any label but the clean one, then the score."""
        chosen = self.chosen(probabilities)
        rank = 2 * (chosen & self._offensive).any(1) + (chosen & self._unclean).any(1)
        return np.asarray(2 * rank + self.scores(probabilities))

    def discounted(self, probabilities: Array, windows: Array) -> Array:
        """Allow for each row being the worst of so many windows."""
        if not self._manifest.window_discount:
            return probabilities
        return self._tilt(
            probabilities, self._unclean, np.maximum(windows, 1.0)[:, None] ** -self._manifest.window_discount
        )

    def rebased(self, probabilities: Array) -> Array:
        return probabilities if self._odds == 1 else self._tilt(probabilities, self._offensive, self._odds)

    def actions(self, probabilities: Array, scores: Array) -> list[str]:
        """`probabilities` are the model's own, which decide the label; `scores` are adjusted."""
        offensive = (self.chosen(probabilities) & self._offensive).any(1)
        flagged = offensive & (scores > self.flag)
        if self._manifest.task == "regression":
            offensive = flagged
        return list(_ACTIONS[np.where(flagged, 2, offensive | (scores > self.review))])

    def chosen(self, probabilities: Array) -> Array:
        if self._manifest.task == "multilabel":
            return np.asarray(probabilities >= self._cuts)
        return np.asarray(decide(probabilities * self._weights, self._steps)[:, None] == np.arange(len(self._names)))

    def _tilt(self, probabilities: Array, columns: Array, odds: Array | float) -> Array:
        tilted = probabilities * np.where(columns, odds, 1.0)
        total = tilted + 1 - probabilities if self._manifest.task == "multilabel" else tilted.sum(1, keepdims=True)
        return np.asarray(tilted / total)
