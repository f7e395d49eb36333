"""The posts that are sent. Samples of any size have the same spread of lengths, so their rates can be compared."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import orjson

from training.corpora import load
from training.dataset import duplicate_key
from training.evaluation.audit.accuracy import BENCHMARKS

Split = Literal["train", "test"]


def shuffled(texts: Iterable[str]) -> list[str]:
    mixed = list(texts)
    random.Random(0).shuffle(mixed)
    return mixed


def like(texts: Sequence[str], count: int) -> list[str]:
    """Up to `count` of the texts, taken at even steps from the shortest to the longest, in random order."""
    ordered, count = sorted(texts, key=len), min(count, len(texts))
    return shuffled(ordered[(2 * step + 1) * len(ordered) // (2 * count)] for step in range(count))


def _distinct(texts: Iterable[str]) -> list[str]:
    return list({duplicate_key(text): text for text in texts}.values())


class Texts:
    def __init__(self, data: Path, split: Split) -> None:
        self._data, self._split = data, split

    def _corpora(self, split: Split) -> list[list[str]]:
        return [_distinct(load(name, self._data, split).texts) for name in BENCHMARKS]

    @cached_property
    def spanish(self) -> list[str]:
        return _distinct(load("offendes", self._data, self._split).texts)

    @cached_property
    def mix(self) -> list[str]:
        """As many from each corpus as the smallest has."""
        corpora = self._corpora(self._split)
        return _distinct(text for texts in corpora for text in like(texts, min(map(len, corpora))))

    @cached_property
    def plenty(self) -> list[str]:
        """For runs that outlast a test set: every corpus, with its training texts."""
        corpora = itertools.chain(*map(self._corpora, dict.fromkeys((self._split, "train"))))
        return shuffled(_distinct(itertools.chain(*corpora)))

    @cached_property
    def warm_up(self) -> list[str]:
        """From a corpus that is never timed."""
        return like(load("huhu-humour", self._data, "train").texts, 24)


def repeated(texts: Sequence[str], count: int) -> Iterator[str]:
    return itertools.islice(itertools.cycle(texts), count)


def post(number: int, text: str) -> bytes:
    return orjson.dumps(
        {
            "id": str(number),
            "text": text,
            "created_at": f"2024-05-{1 + number % 28:02}T{number % 24:02}:{number % 59:02}:{number % 53:02}Z",
            "platform": "youtube",
            "author_id": str(number * 7919 % 100_003),
            "target_id": str(number % 1009),
            "thread_id": str(number % 5003),
            "likes": number % 40,
        }
    )


def posts(numbers: range, texts: Iterable[str]) -> list[bytes]:
    return [post(number, text) for number, text in zip(numbers, texts, strict=True)]
