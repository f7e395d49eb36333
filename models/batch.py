"""What flows between the parts of an ensemble: texts, and arrays with a row for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.text.words import Words

Array = NDArray[Any]
Context = Mapping[str, Any]


@dataclass(frozen=True)
class Batch:
    texts: Sequence[str]
    """Normalised, in lower case."""
    raw: Sequence[str]
    """As posted, for the features that look at capitals and spelling."""
    contexts: Sequence[Context]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Array) -> "Batch":
        chosen = rows.tolist()
        return Batch([self.texts[i] for i in chosen], [self.raw[i] for i in chosen], [self.contexts[i] for i in chosen])

    @cached_property
    def words(self) -> Words:
        return Words.of(self.texts)


@dataclass(frozen=True)
class Sparse:
    """Compressed sparse rows, laid out as SciPy's `csr_array((values, indices, offsets))`."""

    values: NDArray[np.float32]
    indices: NDArray[np.int32]
    offsets: NDArray[np.int64]
    width: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Array) -> "Sparse":
        kept, offsets = ragged_rows(self.offsets, rows)
        return Sparse(self.values[kept], self.indices[kept], offsets, self.width)


Features = Array | Sparse


def ragged_rows(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """Of rows laid end to end: where the entries of `rows` are, and the offsets of those rows once taken."""
    sizes = offsets[1:][rows] - offsets[:-1][rows]
    taken = np.concatenate([[0], np.cumsum(sizes)])
    return np.arange(taken[-1]) + np.repeat(offsets[:-1][rows] - taken[:-1], sizes), taken
