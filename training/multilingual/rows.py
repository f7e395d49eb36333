"""Every corpus in one label space. A row's gold is the set of labels that agree with it."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

import numpy as np

from models.batch import Array
from training.corpora import load_splits
from training.dataset import FOUR_LABELS, Dataset, duplicate_key
from training.multilingual.examples import Example, written

SCORED = (
    "offendes",
    "offenseval-en",
    "offenseval-tr",
    "offenseval-el",
    "offenseval-ar",
    "offenseval-da",
    "germeval",
    "tanglish",
    "manglish",
)
LANGUAGES = ("es", "en", "tr", "el", "ar", "da", "de", "ta", "ml")
SIGNALS = ("humour", "targets.women", "targets.lgbtiq", "targets.immigrants_race", "targets.body_size", "degree")
HIGHEST_DEGREE = 5
WRITTEN = "written"

_LOOSELY_LABELLED = ("emoevent-es", "emoevent-en")
_UNLABELLED = ("irosva", "tweeteval-irony", "tweeteval-emotion", "xlmt-sentiment")


@dataclass(frozen=True)
class Rows:
    texts: Array
    allowed: Array
    weights: Array
    """How far the gold is trusted. 0 for a text that has none."""
    signals: Array
    """Between 0 and 1, and NaN where unknown."""
    languages: Array
    sources: Array
    statements: Array
    """Marks the written statements about an identity, kind or hateful."""

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Array) -> "Rows":
        return Rows(*(getattr(self, column.name)[rows] for column in fields(self)))

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        return Rows(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(Rows)))

    def agreeing(self, probabilities: Array) -> Array:
        """Each row's probabilities, shared out among the labels that its gold allows."""
        kept = (probabilities.astype(np.float32) + 1e-4) * self.allowed
        return np.asarray(kept / kept.sum(1, keepdims=True))


def gather(data: Path, fills: int) -> tuple[Rows, Rows]:
    """The rows to learn from, and the rows to choose on. No text of any test or validation split is in the first."""
    splits = {name: load_splits(name, data) for name in (*SCORED, *_LOOSELY_LABELLED, *_UNLABELLED, "huhu-degree")}
    train = [_of(splits[name].train, name, 1) for name in SCORED]
    train += [_of(splits[name].train, name, 0.25) for name in _LOOSELY_LABELLED]
    train += [_of(splits[name].train, name, 0) for name in _UNLABELLED]
    train += [_prejudice(splits["huhu-degree"].train), of_examples(written(fills))]
    held = [_of(splits[name].validation, name, 1) for name in SCORED]
    learn, choose = Rows.join(train), Rows.join([*held, of_examples(written(3, held_out=True))])
    tests = (text for corpus in splits.values() for text in corpus.test.texts)
    reserved = {*map(duplicate_key, tests), *map(duplicate_key, choose.texts)}
    return learn[np.array([duplicate_key(text) not in reserved for text in learn.texts])], choose


def of_examples(examples: Iterable[Example]) -> Rows:
    texts, labels, kinds, languages = zip(*map(astuple, examples), strict=True)
    rows = _rows(texts, np.array(labels)[:, None] == np.array(FOUR_LABELS), 0.5, languages, WRITTEN)
    return replace(rows, statements=np.isin(kinds, ("identity", "hate")))


def _of(dataset: Dataset, name: str, weight: float) -> Rows:
    allowed = np.ones((len(dataset), len(FOUR_LABELS)), bool) if dataset.allowed is None else dataset.allowed
    return _rows(dataset.texts, allowed, weight, dataset.languages, name)


def _prejudice(huhu: Dataset) -> Rows:
    """HUHU teaches the signals. Its posts of a high degree are also attacks on a group."""
    gold = huhu.annotations
    strong = gold["degree"] >= 3.4
    allowed = np.where(strong[:, None], np.array(FOUR_LABELS) == "OFG", True)
    rows = _rows(huhu.texts, allowed, 1, huhu.languages, "huhu")
    rows.weights[:] = 0.5 * strong
    rows.signals[:] = np.column_stack([gold["humour"], gold["targets"], gold["degree"] / HIGHEST_DEGREE])
    return rows


def _rows(texts: Sequence[str], allowed: Array, weight: float, languages: Sequence[str], source: str) -> Rows:
    size = len(texts)
    return Rows(
        np.array(texts, object),
        allowed,
        np.full(size, weight, np.float32),
        np.full((size, len(SIGNALS)), np.nan, np.float32),
        np.array([LANGUAGES.index(language) for language in languages]),
        np.full(size, source, object),
        np.zeros(size, bool),
    )
