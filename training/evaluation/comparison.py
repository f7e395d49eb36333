"""How a bundle's labels line up with the gold's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.batch import Array
from models.manifest import Manifest
from schemas.errors import TamizError
from training.dataset import FOUR_LABELS, Dataset, Task
from training.evaluation.metrics import indicators


@dataclass(frozen=True)
class Comparison:
    task: Task
    labels: tuple[str, ...]
    gold: Array
    offensive: Array | None
    """The rows that `score` should catch, if the gold says."""
    own_labels: tuple[str, ...]
    grouping: Array
    """Whether each of the bundle's own labels counts as each of `labels`."""
    note: str = ""

    @classmethod
    def of(cls, manifest: Manifest, rows: Dataset, positive: Sequence[str] = ()) -> Self:
        """Label by label where the bundle has the gold's labels; otherwise offensive against the rest.

        `positive` forces the latter, and names the bundle's labels that count as offensive.
        """
        task = "multiclass" if rows.task == "binary" else rows.task
        if task != manifest.task:
            raise TamizError(f"the bundle's task is {manifest.task} and that of the labels is {task}")
        if positive and task != "multiclass":
            raise TamizError(f"--positive does not apply to a {task} bundle")
        if task == "regression":
            return cls(task, manifest.labels, rows.targets, None, manifest.labels, np.ones((1, 1), bool))
        own = {label.casefold(): label for label in manifest.labels}
        if positive or any(label.casefold() not in own for label in rows.labels):
            return cls._offensive_or_not(manifest, rows, [own.get(label.casefold(), label) for label in positive])
        labels = tuple(own[label.casefold()] for label in rows.labels)
        marked = indicators(rows.targets, len(labels)) @ np.isin(labels, manifest.offensive)
        if task == "multiclass":
            labels += tuple(label for label in manifest.labels if label not in labels)
        grouping = np.equal.outer(np.array(manifest.labels), np.array(labels))
        return cls(task, labels, rows.targets, marked if manifest.offensive else None, manifest.labels, grouping)

    @classmethod
    def _offensive_or_not(cls, manifest: Manifest, rows: Dataset, positive: Sequence[str]) -> Self:
        known = ", ".join(manifest.labels)
        if unknown := [label for label in positive if label not in manifest.labels]:
            raise TamizError(f"the bundle has no label {unknown[0]}, only {known}")
        # Swearing is offensive to the annotators of binary corpora.
        positive = positive or (FOUR_LABELS[1:] if set(manifest.labels) == set(FOUR_LABELS) else manifest.offensive)
        offensive = rows.offensive
        mismatch = f"the gold has the labels {', '.join(rows.labels)} and the bundle has {known}"
        if manifest.task != "multiclass":
            raise TamizError(mismatch)
        if not offensive:
            raise TamizError(f"{mismatch}; name the gold's offensive labels with --offensive")
        if not positive:
            raise TamizError(f"{mismatch}; name the bundle's offensive labels with --positive")
        others = [label for label in rows.labels if label not in offensive]
        labels = ("+".join(others) or "other", "+".join(offensive))
        gold = np.isin(rows.labels, offensive)[rows.targets]
        counted = np.isin(manifest.labels, positive)
        note = f"The bundle's {', '.join(positive)} counted as {labels[1]}."
        grouping = np.column_stack([~counted, counted])
        return cls("binary", labels, gold.astype(int), gold, manifest.labels, grouping, note)

    def probabilities(self, own: Array) -> Array:
        return np.asarray(own @ self.grouping)

    def predicted(self, labels: Sequence[str], own: Array) -> Array:
        """The bundle's decisions, laid out as `gold`."""
        if self.task == "regression":
            return own[:, 0]
        if self.task == "multilabel":
            chosen = np.array([[f"+{name}+" in f"+{label}+" for name in self.own_labels] for label in labels])
            return np.asarray(chosen @ self.grouping, int)
        group = dict(zip(self.own_labels, self.grouping.argmax(1).tolist(), strict=True))
        return np.array([group[label] for label in labels])

    def name_of(self, target: Array) -> str:
        """One row of `gold` or of `predicted`, in words."""
        if self.task == "regression":
            return f"{target:.2f}"
        if self.task == "multilabel":
            return "+".join(np.array(self.labels)[target.astype(bool)]) or "none"
        return self.labels[int(target)]
