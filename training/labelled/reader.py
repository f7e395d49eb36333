"""From a file to a dataset. Every row is either in the dataset or named in a warning."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.errors import TamizError
from schemas.post_rows import POST_COLUMNS, RowReader
from schemas.posts import MAX_TEXT_CHARACTERS
from schemas.tables import BadRow, Row, blank, file_name, open_table
from training.dataset import Dataset, Task
from training.labelled import labels as cells
from training.labelled.contexts import read_contexts
from training.labelled.labels import BadCell, label_key
from training.labelled.options import LabelledFile

log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    dataset: Dataset
    """Its annotation `row` has each row's number in the file."""
    skipped: list[BadRow]


def read_labelled(path: Path, options: LabelledFile, known: Sequence[str] = (), every_column: bool = False) -> Labelled:
    """`known` are a bundle's labels. The file's take their spelling, and their order too if it has no others.

    `every_column` makes context of all the columns but the labels, for a model that already knows which it wants.
    """
    name, gold_columns = file_name(path), options.label_columns or (options.label,)
    rows, skipped = _read_rows(path, options, gold_columns)
    task = _task(rows, options)
    reader = RowReader({"text": options.text})
    kept, texts, gold = [], [], []
    for row in rows:
        try:
            text, target = _text(row, reader, options.text), _gold(row, task, options)
        except BadCell as error:
            skipped.append(BadRow(row.number, str(error), row.line))
            continue
        for column in gold_columns:
            del row.values[column]
        kept.append(row)
        texts.append(text)
        gold.append(target)
    skipped.sort()
    _account_for(name, len(kept), skipped)

    labels, offensive = ((options.label,), ()) if task == "regression" else _labels(name, gold, options, known)
    language = options.columns.get("lang", "lang")
    languages = [str(row.values.get(language) or "").strip().lower().replace("_", "-").split("-")[0] for row in kept]
    dataset = Dataset(
        texts,
        _targets(gold, labels, task),
        labels,
        "binary" if task == "multiclass" and len(labels) == 2 else task,
        languages,
        read_contexts(kept, options, every_column),
        offensive,
        annotations={"row": np.array([row.number for row in kept])},
    )
    return Labelled(dataset, skipped)


def _read_rows(path: Path, options: LabelledFile, gold_columns: Sequence[str]) -> tuple[list[Row], list[BadRow]]:
    inputs = (options.text, *options.columns.values(), *options.context)
    if both := {label_key(column) for column in gold_columns} & set(map(label_key, inputs)):
        raise TamizError(f"the column {both.pop()} cannot be both the label and something that the model sees")
    optional = [*inputs[1:], *(field for field in POST_COLUMNS if field != "text" and field not in options.columns)]
    with open_table(path, (options.text, *gold_columns), optional, format=options.format) as table:
        every = list(table.rows)
    rows = [row for row in every if isinstance(row, Row)]
    # A JSON row may leave out a column that others have.
    present = dict.fromkeys(column for row in rows for column in row.values)
    if rows and (missing := [column for column in inputs if column not in present]):
        raise TamizError(f"{file_name(path)}: no column named {missing[0]}; the columns are {', '.join(table.columns)}")
    return rows, [row for row in every if isinstance(row, BadRow)]


def _task(rows: Sequence[Row], options: LabelledFile) -> Task:
    if options.label_columns:
        if options.task not in (None, "multilabel"):
            raise TamizError(f"--label-columns gives several labels a row, but the task is {options.task}")
        return "multilabel"
    if options.task:
        return options.task
    column = [row.values[options.label] for row in rows]
    if any(isinstance(cell, list) for cell in column):
        return "multilabel"
    return "regression" if not options.offensive and cells.holds_fractions(column) else "multiclass"


def _text(row: Row, reader: RowReader, column: str) -> str:
    if not isinstance(text := row.values[column], str):
        text = reader.fields(row._replace(values={column: text}))["text"]
    if not isinstance(text, str):
        raise BadCell("the text is not a string")
    if blank(text):
        raise BadCell("no text")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise BadCell(f"the text is over the limit of {MAX_TEXT_CHARACTERS:,} characters")
    return text


def _gold(row: Row, task: Task, options: LabelledFile) -> Any:
    """A number, or the labels that apply."""
    if options.label_columns:
        return [column for column in options.label_columns if cells.marked(row.values[column], column)]
    cell = row.values[options.label]
    if task == "regression":
        return cells.number(cell)
    return cells.several_labels(cell) if task == "multilabel" else [cells.one_label(cell)]


def _account_for(name: str, kept: int, skipped: Sequence[BadRow]) -> None:
    total = kept + len(skipped)
    if not total:
        raise TamizError(f"{name} has no rows")
    if not kept:
        raise TamizError(f"{name}: none of its {total:,} rows can be used; {skipped[0]}")
    for row in skipped:
        log.warning("%s: %s", name, row)
    if skipped:
        log.warning("%s: %d of %d rows are left out", name, len(skipped), total)


def _labels(
    name: str, gold: Sequence[list[str]], options: LabelledFile, known: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All the labels, and the offensive ones."""
    typed = [*options.label_columns, *(label for row in gold for label in row)]
    spelt = cells.spellings(typed, known, options.offensive, options.label)
    if not spelt:
        raise TamizError(f"{name}: no row has a label")
    if not options.label_columns and spelt.keys() <= set(map(label_key, known)):
        spelt = {label_key(label): label for label in known}
    wanted = {label_key(label): label for label in options.offensive}
    if absent := [label for key, label in wanted.items() if key not in spelt]:
        raise TamizError(
            f"{name}: no row has the label {absent[0]}; its labels are {', '.join(sorted(spelt.values()))}"
        )
    # Offensive labels come last, so that of two classes the second is the positive one.
    keys = list(spelt) if list(spelt.values()) == list(known) else sorted(spelt, key=lambda key: (key in wanted, key))
    return tuple(spelt[key] for key in keys), tuple(spelt[key] for key in keys if key in wanted)


def _targets(gold: Sequence[Any], labels: Sequence[str], task: Task) -> NDArray[Any]:
    if task == "regression":
        return np.array(gold, float)
    place = {label_key(label): column for column, label in enumerate(labels)}
    if task != "multilabel":
        return np.array([place[label_key(label)] for [label] in gold], np.int64)
    targets = np.zeros((len(gold), len(labels)), np.int64)
    for row, given in zip(targets, gold, strict=True):
        row[[place[label_key(label)] for label in given]] = 1
    return targets
