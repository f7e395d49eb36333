"""Labelled texts in memory, and the ways of cutting them that keep a score honest."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Task = Literal["binary", "multiclass", "multilabel", "regression"]
Context = Mapping[str, Any]

FOUR_LABELS = ("NO", "NOM", "OFP", "OFG")
REGRESSION_STRATA = 5


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of text with their targets. Every sequence and array has one entry a row."""

    texts: list[str] = field(repr=False)
    targets: NDArray[Any] = field(repr=False)
    """Indices into `labels`; 0 or 1 for each label if multi-label; floats for a regression."""
    labels: tuple[str, ...]
    """For a regression, the name of the one quantity."""
    task: Task
    languages: list[str] = field(repr=False)
    contexts: list[Context] = field(repr=False)
    """A flat mapping a row, empty where the source has no context."""
    offensive: tuple[str, ...] = ()
    allowed: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Which of `FOUR_LABELS` agree with each row's gold, where the source is about offence."""
    annotations: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    """Further gold columns. They are never a model's input."""

    def __post_init__(self) -> None:
        columns = [self.targets, self.languages, self.contexts, self.allowed, *self.annotations.values()]
        if any(column is not None and len(column) != len(self.texts) for column in columns):
            raise ValueError("the columns of a dataset differ in length")

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: ArrayLike) -> Self:
        """The rows at these indices, or under this boolean mask."""
        chosen = np.asarray(rows)
        index = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        return replace(
            self,
            texts=[self.texts[row] for row in index],
            targets=self.targets[index],
            languages=[self.languages[row] for row in index],
            contexts=[self.contexts[row] for row in index],
            allowed=None if self.allowed is None else self.allowed[index],
            annotations={name: column[index] for name, column in self.annotations.items()},
        )


def concatenate(parts: Sequence[Dataset]) -> Dataset:
    """Datasets of one task and one list of labels, end to end."""
    first = parts[0]
    if any((part.task, part.labels) != (first.task, first.labels) for part in parts):
        raise ValueError("only datasets with the same task and labels can be joined")
    allowed = [part.allowed for part in parts if part.allowed is not None]
    return replace(
        first,
        texts=[text for part in parts for text in part.texts],
        targets=np.concatenate([part.targets for part in parts]),
        languages=[language for part in parts for language in part.languages],
        contexts=[context for part in parts for context in part.contexts],
        allowed=np.concatenate(allowed) if len(allowed) == len(parts) else None,
        annotations={
            name: np.concatenate([part.annotations[name] for part in parts])
            for name in first.annotations
            if all(name in part.annotations for part in parts)
        },
    )


def sample_rows(count: int, most: int | None, seed: int = 0) -> NDArray[np.intp]:
    """At most so many of `count` row numbers, drawn at random, in rising order."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def duplicate_key(text: str) -> str:
    """Texts that differ only in letter case or spacing count as one."""
    return " ".join(text.casefold().split())


def drop_overlap(train: Dataset, *tests: Dataset) -> Dataset:
    """`train` without the texts that also occur in any of `tests`."""
    reserved = {duplicate_key(text) for test in tests for text in test.texts}
    return train.take([duplicate_key(text) not in reserved for text in train.texts])


def split_validation(dataset: Dataset, share: float = 0.1, seed: int = 0) -> tuple[Dataset, Dataset]:
    """The rest, and about `share` of each class. Duplicates stay on one side, and both sides keep the rows' order.

    A class with two distinct texts or more is on both sides; a class with one stays in the rest.
    """
    if not 0 < share < 1:
        raise ValueError("the validation share lies between 0 and 1")
    copies: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(dataset.texts):
        copies[duplicate_key(text)].append(row)
    strata = _strata(dataset)
    by_stratum: dict[Hashable, list[list[int]]] = defaultdict(list)
    for rows in copies.values():
        by_stratum[strata[rows[0]]].append(rows)

    random = np.random.default_rng(seed)
    held = np.zeros(len(dataset), dtype=bool)
    for groups in by_stratum.values():
        count = min(max(round(share * len(groups)), 1), len(groups) - 1)
        for group in random.permutation(len(groups))[:count]:
            held[groups[group]] = True
    return dataset.take(~held), dataset.take(held)


def _strata(dataset: Dataset) -> list[Hashable]:
    targets = dataset.targets
    if dataset.task == "regression":
        targets = np.digitize(targets, np.quantile(targets, np.arange(1, REGRESSION_STRATA) / REGRESSION_STRATA))
    columns = [targets] if dataset.allowed is None else [targets, dataset.allowed]
    return [row.tobytes() for row in np.column_stack(columns)]
