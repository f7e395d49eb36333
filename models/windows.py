"""Texts as the ensemble reads them: normalised, and long ones cut into windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.batch import Array, Batch, Context
from models.sentences import sentence_spans, window_spans
from models.text.lexicon import Lexicon
from models.text.normaliser import normalise

_LONG = 1.5
"""In windows. Below this, reading sentences out of their context does more harm than good."""
_SHORTEST = 8


@dataclass(frozen=True)
class Windows:
    batch: Batch
    owners: Array
    """The text that each window is from, in rising order. An empty text has no window."""

    @classmethod
    def of(cls, texts: Sequence[str], contexts: Sequence[Context] | None, lexicon: Lexicon, size: int) -> "Windows":
        windows, raws, owners = list[str](), list[str](), list[int]()
        for owner, raw in enumerate(texts):
            text = normalise(raw, lexicon)
            if len(text) > size:
                scale = len(raw) / len(text)
                spans = window_spans(text, size)
                if len(text) > _LONG * size:
                    spans += _passages(text, size // 3)
                # A window that is repeated is no new evidence, and is scored once.
                distinct = {text[start:end]: (start, end) for start, end in spans}
                windows += distinct
                raws += [raw[int(start * scale) : int(end * scale)] for start, end in distinct.values()]
                owners += [owner] * len(distinct)
            elif text:
                windows.append(text)
                raws.append(raw)
                owners.append(owner)
        their_contexts = [contexts[owner] for owner in owners] if contexts else [{}] * len(owners)
        return cls(Batch(windows, raws, their_contexts), np.array(owners, int))

    @property
    def siblings(self) -> Array:
        """For each window, how many its text has."""
        return np.bincount(self.owners)[self.owners].astype(float)

    def worst(self, severity: Array) -> Array:
        """The most severe window of each text that has any."""
        last = np.flatnonzero(np.diff(self.owners, append=-1))
        return np.lexsort((severity, self.owners))[last]


def _passages(text: str, size: int) -> list[tuple[int, int]]:
    """Harmless text around an attack waters it down, so each sentence is also read alone, and a long one in pieces."""
    return [
        (first + start, first + end)
        for first, last in sentence_spans(text)
        if last - first >= _SHORTEST
        for start, end in window_spans(text[first:last], size)
    ]
