"""From outputs to decisions, and how good those are: label weights, cuts and thresholds, all from held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from models.batch import Array
from models.manifest import Defaults, Manifest, PartSpec
from models.policy import Policy
from training.dataset import Dataset
from training.evaluation.metrics import Estimate, draws, indicators
from training.policy import choose_thresholds, choose_weights
from training.toolkit.tasks import task_of

_CUTS = np.linspace(0.02, 0.98, 49)
_FEW_ROWS = 200
"""With fewer held-out rows than this, most of what tuning finds is noise."""


def outline(dataset: Dataset, **fields: Any) -> Manifest:
    """The manifest of a model of this dataset. It has one made-up part unless `fields` say otherwise."""
    blank = {"name": "", "parts": {"model": PartSpec(kind="graph")}, "fast": "model"}
    return Manifest(task=task_of(dataset), labels=dataset.labels, offensive=dataset.offensive, **(blank | fields))


def predictions(dataset: Dataset, outputs: Array, defaults: Defaults) -> Array:
    """What a bundle would decide, laid out as the dataset's targets."""
    if dataset.task == "regression":
        return outputs[:, 0]
    chosen = Policy(outline(dataset, defaults=defaults)).chosen(outputs)
    return np.asarray(chosen if dataset.task == "multilabel" else chosen.argmax(1))


def estimates(dataset: Dataset, predicted: Array) -> dict[str, Estimate]:
    return {name: Estimate.of(values) for name, values in _draws(dataset, predicted, 1000, offensive=True).items()}


@dataclass(frozen=True)
class Judge:
    held: Dataset
    metrics: Sequence[str]
    slack: float = 0.0
    """Multi-label: each cut is the lowest whose F1 is within this of the best."""
    plain: Defaults = field(default_factory=Defaults)

    def merit(self, predicted: Array) -> float:
        """Higher is better: the mean of the metrics, or minus the RMSE."""
        found = _draws(self.held, predicted, 0, offensive="offensive_f1" in self.metrics)
        if self.held.task == "regression":
            return -float(found["rmse"][0])
        return float(np.mean([found[metric][0] for metric in self.metrics]))

    def merit_of(self, outputs: Array, defaults: Defaults | None = None) -> float:
        return self.merit(predictions(self.held, outputs, defaults or self.plain))

    def tune(self, outputs: Array) -> Defaults:
        held = self.held
        if held.task == "regression":
            low, high = float(held.targets.min()), float(held.targets.max())
            return Defaults(span=(low, high if high > low else low + 1), flag=0.75, review=0.5)
        if held.task == "multilabel":
            cuts = [self._cut(outputs[:, at], held.targets[:, at].astype(bool)) for at in range(len(held.labels))]
            defaults = Defaults(cuts=dict(zip(held.labels, cuts, strict=True)))
        else:
            caution = 0.002 * max(1.0, 10 * _FEW_ROWS / len(held))
            defaults = Defaults(weights=choose_weights(outputs, held.labels, self.merit, caution))
        policy, offensive = Policy(outline(held, defaults=defaults)), np.isin(held.labels, held.offensive)
        labelled = policy.chosen(outputs) @ offensive
        attacks = indicators(held.targets, len(held.labels)) @ offensive
        return choose_thresholds(policy.scores(outputs), labelled, attacks, defaults) if attacks.any() else defaults

    def _cut(self, probabilities: Array, gold: Array) -> float:
        claimed = probabilities[:, None] >= _CUTS
        f1 = 2 * claimed[gold].sum(0) / np.maximum(claimed.sum(0) + gold.sum(), 1)
        good = _CUTS[f1 >= f1.max() - self.slack]
        return round(float(good[0] if self.slack else good[np.abs(good - 0.5).argmin()]), 2) if f1.any() else 0.5


def _draws(dataset: Dataset, predicted: Array, resamples: int, offensive: bool) -> dict[str, Array]:
    """`offensive_f1` is of the offensive labels, or else the last, against the rest."""
    found = draws(dataset.task, dataset.targets, predicted, dataset.labels, resamples)
    if offensive and dataset.task != "regression":
        columns = np.isin(dataset.labels, dataset.offensive or dataset.labels[-1:])
        gold, guess = (indicators(each, len(columns)) @ columns * 1 for each in (dataset.targets, predicted))
        found["offensive_f1"] = draws("binary", gold, guess, ("rest", "offensive"), resamples)["f1:offensive"]
    return found
