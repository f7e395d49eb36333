"""A bundle's verdicts on labelled rows, and the figures that follow from them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from rich.console import Console
from rich.progress import track

from models.batch import Array
from models.classifier import Classifier
from models.manifest import Manifest
from schemas.errors import TamizError
from training.dataset import Dataset
from training.evaluation.comparison import Comparison
from training.evaluation.metrics import (
    HEADLINES,
    Estimate,
    calibration_error,
    differences,
    indicators,
    intervals,
    share,
)
from training.evaluation.tables import Cell, Table

log = logging.getLogger(__name__)

_AT_ONCE = 1024
_MEASURES = {"precision": "precision", "recall": "recall", "f1": "F1"}


def pieces(rows: Dataset, doing: str) -> Iterator[Dataset]:
    """The rows, a bounded number at a time, with a progress bar on a terminal."""
    console = Console(stderr=True)
    starts = range(0, len(rows), _AT_ONCE)
    for start in track(starts, doing, console=console, transient=True, disable=not console.is_terminal):
        yield rows.take(np.arange(start, min(start + _AT_ONCE, len(rows))))


def _warn_of_missing_context(manifest: Manifest, rows: Dataset) -> None:
    given = {field.casefold() for context in rows.contexts for field in context}
    parts = [part.options for part in manifest.parts.values() if part.kind == "context"]
    wanted = {field for options in parts for field in (*options["categories"], *options["counts"])}
    if missing := sorted(field for field in wanted if field.casefold() not in given):
        log.warning("The model uses %s, which no row has; see --columns, as in created_at=Date", ", ".join(missing))


@dataclass(frozen=True)
class Evaluation:
    classifier: Classifier
    rows: Dataset
    comparison: Comparison
    predicted: Array
    probabilities: Array
    """A column for each of the comparison's labels."""
    scores: Array
    actions: Array
    labelled_offensive: Array
    escalated: Array

    @classmethod
    def of(cls, classifier: Classifier, rows: Dataset, positive: Sequence[str] = ()) -> Self:
        manifest = classifier.manifest
        comparison = Comparison.of(manifest, rows, positive)
        _warn_of_missing_context(manifest, rows)
        verdicts = [classifier.classify(piece.texts, piece.contexts) for piece in pieces(rows, "Scoring")]
        labels = [label for each in verdicts for label in each.labels]
        own = np.concatenate([each.probabilities for each in verdicts])
        predicted = comparison.predicted(labels, own)
        if comparison.task == "multilabel":
            offensive = predicted @ np.isin(comparison.labels, manifest.offensive) > 0
        else:
            offensive = np.isin(labels, manifest.offensive)
        return cls(
            classifier,
            rows,
            comparison,
            predicted,
            comparison.probabilities(own),
            np.concatenate([each.scores for each in verdicts]),
            np.concatenate([each.actions for each in verdicts]),
            offensive,
            np.concatenate([each.stages for each in verdicts]) == "full",
        )

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        return intervals(self.comparison.task, self.comparison.gold, self.predicted, self.comparison.labels)

    @cached_property
    def truth(self) -> Array:
        """The gold as a column a label."""
        return indicators(self.comparison.gold, len(self.comparison.labels))

    @property
    def chance_of_offence(self) -> Array:
        """`score`, unless the gold's offensive class takes in labels that `score` leaves out."""
        return self.probabilities[:, 1] if self.comparison.task == "binary" else self.scores

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        comparison = self.comparison
        summary: dict[str, Any] = {
            "task": comparison.task,
            "labels": comparison.labels,
            "posts": len(self.rows),
            "escalated": float(self.escalated.mean()),
            "metrics": {name: figure for name, figure in self.figures.items() if ":" not in name},
        }
        if comparison.task != "regression":
            summary["by_label"] = {label: self._of_label(label) for label in comparison.labels}
            summary["confusion"] = self.confusion().rows
        return summary | ({"policy": policy} if (policy := self._policy()) else {})

    def tables(self) -> list[Table]:
        """What the command prints."""
        note = " ".join(filter(None, ["In brackets: 95% bootstrap intervals.", self.comparison.note]))
        if self.comparison.task == "regression":
            errors: dict[str, dict[str, Cell]] = {HEADLINES[name]: {"value": e} for name, e in self.figures.items()}
            return [Table("Scores", "error", errors, note)]
        averages: dict[str, dict[str, Cell]] = {
            average: {heading: self.figures[f"{average}_{measure}"] for measure, heading in _MEASURES.items()}
            for average in ("micro", "macro", "weighted")
        }
        by_label = {
            label: {_MEASURES.get(name, name): cell for name, cell in self._of_label(label).items()}
            for label in self.comparison.labels
        }
        tables = [Table("Scores", "average", averages, note), Table("By label", "label", by_label)]
        if policy := self._policy():
            rows = {name.replace("_", " "): {"value": cell} for name, cell in policy.items()}
            tables.append(Table("Score and action", "figure", rows))
        return tables

    def against(self, other: Self) -> Table:
        """The same rows under another bundle."""
        ours, theirs = ([label.casefold() for label in each.comparison.labels] for each in (self, other))
        predicted = other.predicted
        if self.comparison.task != "regression":
            if sorted(ours) != sorted(theirs):
                raise TamizError("the two bundles have different labels; compare them with --offensive and --positive")
            predicted = indicators(predicted, len(ours))[:, [theirs.index(label) for label in ours]]
        task, gold, labels = self.comparison.task, self.comparison.gold, self.comparison.labels
        changes = differences(task, gold, self.predicted, predicted, labels)
        rows: dict[str, dict[str, Cell]] = {
            name: {"model": self.figures[name], "other": other.figures[name], "difference": changes[name]}
            for name in HEADLINES
            if name in changes
        }
        manifest = other.classifier.manifest
        note = f"The other is {manifest.name} {manifest.version}. A difference whose interval holds 0 may be chance."
        return Table("Against another bundle", "figure", rows, note)

    def confusion(self) -> Table:
        labels, truth = self.comparison.labels, self.truth
        guess = indicators(self.predicted, len(labels))
        corner, columns, counts = "gold ↓ model →", labels, truth.T.astype(int) @ guess
        if self.comparison.task == "multilabel":
            corner, columns = "label", ("found", "missed", "wrongly given", "rightly withheld")
            counts = np.array([truth & guess, truth & ~guess, ~truth & guess, ~truth & ~guess]).sum(1).T
        rows: dict[str, dict[str, Cell]] = {
            label: dict(zip(columns, row, strict=True)) for label, row in zip(labels, counts.tolist(), strict=True)
        }
        return Table("Confusion matrix", corner, rows)

    def _of_label(self, label: str) -> dict[str, Cell]:
        posts = int(self.truth[:, self.comparison.labels.index(label)].sum())
        return {**{measure: self.figures[f"{measure}:{label}"] for measure in _MEASURES}, "posts": posts}

    def _policy(self) -> dict[str, Cell]:
        if (offensive := self.comparison.offensive) is None:
            return {}
        flagged = self.actions == "flag"
        return {
            "flag_precision": share(offensive[flagged]),
            "flag_recall": share(flagged[offensive]),
            "harmless_sent_to_review": share(self.actions[~offensive] == "review"),
            "calibration_error": calibration_error(offensive, self.chance_of_offence),
        }
