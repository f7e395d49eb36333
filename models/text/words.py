"""A batch of texts as words, with each distinct word spelled out once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from models.text.hashing import Hashes, code_points, span_hashes

# The range holds the Indic scripts, whose vowel signs `\w` leaves out. Any other symbol is a word by itself.
# `a-z` is redundant, but is looked up several times faster than `\w`.
_SYMBOL = re.compile(r"([^ a-z\w\u0900-\u0dff])")


@dataclass(frozen=True)
class Words:
    order: NDArray[np.int32]
    """Every word of every text, as an index into the distinct words."""
    offsets: NDArray[np.int64]
    """Where each text starts in `order`, and where the last one ends."""
    letters: Hashes
    """The code points of the distinct words, each word between two spaces."""
    starts: NDArray[np.int32]
    """Where each distinct word starts in `letters`, and where the last one ends."""
    hashes: Hashes

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        split = [" ".join(_SYMBOL.split(text)).split() for text in texts]
        offsets = np.cumsum([0, *map(len, split)])
        distinct: defaultdict[str, int] = defaultdict(count().__next__)
        order = np.fromiter(map(distinct.__getitem__, chain.from_iterable(split)), np.int32, offsets[-1])
        letters = code_points(f" {'  '.join(distinct)} " if distinct else "")
        starts = np.append(np.flatnonzero(letters == ord(" "))[::2], len(letters)).astype(np.int32)
        return cls(order, offsets, letters, starts, span_hashes(letters, starts))
