"""Negation cues, as log(1 + count) for each kind and each cue. Option: `cues`, normalised.

A cue is simple (`nunca`), continuous (`ni siquiera`) or discontinuous (`no ... nada`, within one sentence).
Each word counts towards one cue only, the longest.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array, Batch
from models.engine import Engine
from models.linguistic.wording import phrase_pattern

GAP = " ... "
KINDS = ("simple", "continuous", "discontinuous")
_ENDS = ".!?;\n"


class Negation:
    def __init__(self, cues: Sequence[str]) -> None:
        self.names = tuple(f"negation.{name}" for name in (*KINDS, *(f"cue:{cue}" for cue in cues)))
        self._columns = {cue: (2 if GAP in cue else int(" " in cue), at) for at, cue in enumerate(cues, len(KINDS))}
        self._openers: dict[str, list[str]] = defaultdict(list)
        for opener, closer in (cue.split(GAP) for cue in cues if GAP in cue):
            self._openers[closer].append(opener)
        self._pieces = re.compile(f"{phrase_pattern({piece for cue in cues for piece in cue.split(GAP)})}|[{_ENDS}]")

    def __call__(self, batch: Batch) -> Array:
        width = len(self.names)
        cells = [
            row * width + column
            for row, text in enumerate(batch.texts)
            for cue in self.cues_in(text)
            for column in self._columns[cue]
        ]
        counts = np.bincount(np.array(cells, int), minlength=len(batch) * width).reshape(-1, width)
        return np.log1p(counts, dtype=np.float32)

    def cues_in(self, text: str) -> Iterator[str]:
        waiting: dict[str, int] = {}
        for piece in (*self._pieces.findall(text), "."):
            if piece in _ENDS:
                for lone, count in waiting.items():
                    yield from [lone] * count if lone in self._columns else ()
                waiting.clear()
            elif opener := next(filter(waiting.get, self._openers.get(piece, ())), None):
                waiting[opener] -= 1
                yield opener + GAP + piece
            else:
                waiting[piece] = waiting.get(piece, 0) + 1


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Negation:
    return Negation(options["cues"])
