"""TF-IDF of character and word n-grams, with sublinear counts, as rows of unit length.

Options: `characters` and `words` (the n-gram sizes), `dense`, and `file`, a .npz of the vocabulary's `terms` and `idf`.
A term is known by its hash, so the bundle holds none of the text that it was learned from.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array, Batch, Features, Sparse
from models.engine import Engine
from models.parts import Part
from models.text.hashing import code_points, mix, rolling_hashes

TERMS = 1 << 22
_SHIFT = np.uint32(10)


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Part:
    with np.load(folder / options["file"]) as vocabulary:
        idf, column_of = vocabulary["idf"], np.full(TERMS, -1, np.int32)
        column_of[vocabulary["terms"]] = np.arange(len(idf))

    def run(batch: Batch) -> Features:
        rows, terms = occurrences(batch, options["characters"], options["words"])
        known = (columns := column_of.take(terms)) >= 0
        rows, columns, counts = count_pairs(rows[known], columns[known], len(idf))
        values = (1 + np.log(counts, dtype=np.float32)) * idf.take(columns)
        values /= np.sqrt(np.bincount(rows, values * values), dtype=np.float32).take(rows) if len(rows) else 1
        if not options.get("dense"):
            return Sparse(values, columns.astype(np.int32), rows.searchsorted(np.arange(len(batch) + 1)), len(idf))
        dense = np.zeros((len(batch), len(idf)), np.float32)
        dense[rows, columns] = values
        return dense

    return run


def occurrences(batch: Batch, characters: Sequence[int], words: Sequence[int]) -> tuple[Array, Array]:
    """The row and the term of every n-gram."""
    rows, terms, numbers = [], [], np.arange(len(batch), dtype=np.int32)

    def add(points: Array, lengths: Array | list[int], sizes: Sequence[int]) -> None:
        owners = np.repeat(numbers, lengths)
        for size, hashes in rolling_hashes(points, sizes):
            whole = owners[: len(hashes)] == owners[size - 1 :]
            rows.append(owners[size - 1 :][whole])
            terms.append(mix(hashes, hashes >> np.uint32(7))[whole] >> _SHIFT)

    if characters:
        add(code_points(f" {'  '.join(batch.texts)} "), [len(text) + 2 for text in batch.texts], characters)
    if words:
        add(batch.words.hashes[batch.words.order], np.diff(batch.words.offsets), words)
    return np.concatenate(rows), np.concatenate(terms)


def count_pairs(rows: Array, columns: Array, width: int) -> tuple[Array, Array, Array]:
    """Each distinct row and column, in order, and how often the two occur together."""
    bits = width.bit_length()
    # Keys of 32 bits sort twice as fast.
    kind: Any = np.uint32 if int(rows.max(initial=0)).bit_length() + bits <= 32 else np.uint64
    keys = rows.astype(kind) << kind(bits) | columns.astype(kind)
    keys.sort()
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    distinct = keys[starts].astype(np.int64)
    return distinct >> bits, distinct & ((1 << bits) - 1), np.diff(starts, append=len(keys))
