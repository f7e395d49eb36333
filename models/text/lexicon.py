"""The words seen in training, most frequent first. They decide between the readings of a disguised word."""

import gzip
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

LONGEST = 24
_WORD = re.compile(rf"(?<![\w@])[^\W\d_]{{1,{LONGEST}}}(?!\w)")


class Lexicon:
    def __init__(self, words: Sequence[str] = ()) -> None:
        self._ranks = dict(zip(words, range(len(words)), strict=True))

    @classmethod
    def learn(cls, texts: Iterable[str], size: int = 150_000) -> "Lexicon":
        """From texts that were normalised with no lexicon."""
        counts = Counter(word for text in texts for word in _WORD.findall(text))
        return cls(sorted(counts, key=lambda word: (-counts[word], len(word), word))[:size])

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        return cls(gzip.decompress(path.read_bytes()).decode().split())

    def save(self, path: Path) -> None:
        path.write_bytes(gzip.compress("\n".join(self._ranks).encode(), mtime=0))

    @property
    def words(self) -> list[str]:
        return list(self._ranks)

    def __contains__(self, word: str) -> bool:
        return word in self._ranks

    def likeliest(self, readings: Iterable[str], among: int | None = None) -> str | None:
        """The most frequent of the readings, if it is known and `among` so many most frequent words."""
        best = min(filter(self._ranks.__contains__, readings), key=self._ranks.__getitem__, default=None)
        return None if best and among and self._ranks[best] >= among else best

    def segment(self, letters: str) -> str:
        """Put spaces where they make the likeliest words, by Zipf's law. Letters that make none stay together."""
        if letters in self._ranks or not self._ranks:
            return letters
        best = [(0.0, 0)]
        for end in range(1, len(letters) + 1):
            starts = range(max(0, end - LONGEST), end)
            best.append(min((best[start][0] + self._cost(letters[start:end]), start) for start in starts))
        words, end = [], len(letters)
        while end:
            words.append(letters[best[end][1] : end])
            end = best[end][1]
        return " ".join(reversed(words))

    def _cost(self, word: str) -> float:
        rank = self._ranks.get(word)
        return 11 + 2.6 * len(word) if rank is None else 3 + math.log(rank + 10)
