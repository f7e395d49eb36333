"""Every text of a run in one table, and the ways of holding some of them out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.batch import Array, Batch
from models.manifest import Task
from models.text.lexicon import Lexicon
from models.text.normaliser import normalise
from training.dataset import Dataset, duplicate_key

PROBES = 24


class Rows:
    """The rows to learn from come first. The others are only ever predicted, by every part as it is fitted."""

    def __init__(
        self,
        pool: Dataset,
        test: Dataset | None = None,
        auxiliary: Mapping[str, Dataset] | None = None,
        lexicon: Lexicon | None = None,
    ) -> None:
        self.pool, self.test, self.auxiliary = pool, test, auxiliary or {}
        self.lexicon = lexicon or Lexicon.learn(map(normalise, pool.texts))
        probes = pool.take(np.random.default_rng(0).permutation(len(pool))[:PROBES])
        sets = [pool, probes, test or pool.take([]), *self.auxiliary.values()]
        spans = np.split(np.arange(sum(map(len, sets))), np.cumsum([len(each) for each in sets[:-1]]))
        self.pool_rows: Array = spans[0]
        self.probe_rows: Array = spans[1]
        """Copies of a few rows, on which the bundle is compared with the trained model."""
        self.test_rows: Array = spans[2]
        self.auxiliary_rows: dict[str, Array] = dict(zip(self.auxiliary, spans[3:], strict=True))
        self.unseen_rows = np.concatenate(spans[1:3])
        self.own_rows = np.concatenate(spans[:3])
        raw = [text for each in sets for text in each.texts]
        contexts = [context for each in sets for context in each.contexts]
        self.batch = Batch([normalise(text, self.lexicon) for text in raw], raw, contexts)


@dataclass(frozen=True)
class Split:
    name: str
    train: Array
    held: Array


@dataclass(frozen=True)
class Problem:
    """One model to fit. Its arrays of rows index `Rows.batch`."""

    name: str
    task: Task
    goals: Array
    train: Array
    held: Array
    wanted: Array
    """The rows to predict."""
    seed: int
    folder: Path
    scratch: Path
    shipped: bool = True
    """A model that only gives held-out predictions is not exported."""

    def spread(self, predictions: Array) -> Array:
        """Predictions for the wanted rows, each at its own row."""
        values = np.zeros((len(self.goals), predictions.shape[1]), np.float32)
        values[self.wanted] = predictions
        return values


def folds_of(dataset: Dataset, count: int, seed: int) -> list[Split]:
    """Stratified folds. Copies of a text share a fold, so that no model is judged on a text that it has seen."""
    rows, targets = np.arange(len(dataset)), dataset.targets.reshape(len(dataset), -1)
    strata = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    first: dict[str, int] = {}
    leaders = np.array([first.setdefault(duplicate_key(text), row) for row, text in enumerate(dataset.texts)])
    texts_by_class = np.bincount(strata[np.unique(leaders)], minlength=strata.max() + 1)
    # Where few texts recur in many contexts, or a class has one text, whole texts cannot be held out.
    if len(first) < max(count, len(rows) / 2) or (
        dataset.task in ("binary", "multiclass") and texts_by_class.min() < 2
    ):
        leaders = rows
    dealt = np.random.default_rng(seed).permutation(np.unique(leaders))
    dealt = dealt[np.argsort(strata[dealt], kind="stable")]
    count = min(count, len(dealt))
    fold = np.zeros(len(rows), int)
    fold[dealt] = np.arange(len(dealt)) % count
    return [Split(f"{at + 1}of{count}", rows[fold[leaders] != at], rows[fold[leaders] == at]) for at in range(count)]


def sample_of(dataset: Dataset, size: int | None, seed: int) -> Dataset:
    """At most `size` rows, with the classes in proportion."""
    if size is None or size >= len(dataset):
        return dataset
    shuffled = np.random.default_rng(seed).permutation(len(dataset))
    ordered = shuffled[np.lexsort(dataset.targets[shuffled].reshape(len(dataset), -1).T)]
    return dataset.take(np.sort(ordered[((np.arange(size) + 0.5) * len(dataset) / size).astype(int)]))
