"""The figures of a run, for the terminal and the model card. The test is looked at here and nowhere else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.batch import Array
from models.manifest import Defaults
from training.dataset import Dataset
from training.toolkit.contest import Entry
from training.toolkit.decision import estimates, predictions
from training.toolkit.rows import Rows
from training.toolkit.workshop import Fitted

_SHOWN = ("micro_f1", "macro_f1", "weighted_f1", "offensive_f1")


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        """Markdown, aligned so that it reads well as it is."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.header, ["-" * width for width in widths], *self.rows]
        return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def scoreboard(
    rows: Rows, metrics: Sequence[str], entries: Mapping[str, Entry], members: Mapping[str, Fitted], served: str
) -> Table:
    """A line for each member alone and each ensemble. The first test figure has its 95% interval."""
    regression, test = rows.pool.task == "regression", rows.test
    columns = ["rmse", "mse"] if regression else list(dict.fromkeys([metrics[0], *_SHOWN]))

    def cells(test: Dataset, models: Sequence[Array], defaults: Defaults) -> list[str]:
        found = [estimates(test, predictions(test, model, defaults)) for model in models]
        means = [f"{np.mean([each[column].value for each in found]):.4f}" for column in columns]
        first = found[0][columns[0]]
        return means if len(found) > 1 else [f"{means[0]} ({first.low:.3f}-{first.high:.3f})", *means[1:]]

    lines = []
    for name, entry in entries.items():
        tested = cells(test, [entry.output.values[rows.test_rows]], entry.defaults) if test else []
        lines.append([name + " (served)" * (name == served), f"{abs(entry.merit):.4f}", *tested])
        if test and name in members and (folds := members[name].folds):
            singles = [entry.stacker([fold[rows.test_rows]]) for fold in folds]
            lines.append([f"{name}, one fold's model", "", *cells(test, singles, entry.defaults)])
    held_out = "held-out " + ("rmse" if regression else " and ".join(metrics))
    return Table(["model", held_out, *(f"test {column}" for column in columns if test)], lines)
