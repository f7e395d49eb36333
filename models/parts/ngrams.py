"""Hashed character and word n-grams, as sparse rows of unit length.

Options: `bits` (2**bits columns), `characters` (the n-gram sizes), and `weights`, a .npy file of one byte for each
column, such as its inverse document frequency. An n-gram counts once in a text, however often it occurs.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array, Batch, Sparse
from models.engine import Engine
from models.parts import Part
from models.text.hashing import code_points, mix, rolling_hashes

BITS = 20
CHARACTERS = (2, 3, 4, 5)


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Part:
    weights = np.load(folder / options["weights"]) if "weights" in options else None
    bits, sizes = options.get("bits", BITS), options.get("characters", CHARACTERS)
    return lambda batch: hash_ngrams(batch, bits, sizes, weights)


def hash_ngrams(
    batch: Batch, bits: int = BITS, sizes: Sequence[int] = CHARACTERS, weights: Array | None = None
) -> Sparse:
    # A row and a column share one 32-bit key, which sorts fastest; a short run of texts also stays in the cache.
    step = min(128, (1 << (32 - bits)) - 1)
    pieces = [_columns(batch, at, min(at + step, len(batch)), bits, sizes) for at in range(0, len(batch), step)]
    indices = np.concatenate([columns for columns, _ in pieces])
    counts = np.concatenate([count for _, count in pieces])
    offsets = np.concatenate([[0], np.cumsum(counts)])
    values = np.ones(len(indices), np.float32) if weights is None else weights.take(indices).astype(np.float32)
    squares = np.add.reduceat(np.append(values * values, np.float32(0)), offsets[:-1])
    values *= np.repeat(1 / np.sqrt(np.maximum(squares, 1)), counts)
    return Sparse(values, indices, offsets, 1 << bits)


def _columns(batch: Batch, start: int, stop: int, bits: int, sizes: Sequence[int]) -> tuple[Array, Array]:
    """The distinct columns of each text from `start` to `stop`, and how many each has."""
    texts, words, shift = batch.texts[start:stop], batch.words, np.uint32(32 - bits)
    rows = np.arange(len(texts) + 1, dtype=np.uint32) << np.uint32(bits)
    keys = []

    def add(hashes: Array, owners: Array, span: int) -> None:
        first, last = owners[: len(hashes)], owners[span - 1 :]
        # An n-gram that runs from one text into the next goes to a spare row, which is cut off below.
        keys.append(np.where(first == last, first, rows[-1]) | (hashes >> shift))

    owners = np.repeat(rows[:-1], [len(text) + 2 for text in texts])
    for size, hashes in rolling_hashes(code_points(f" {'  '.join(texts)} "), sizes):
        add(hashes, owners, size)
    bounds = words.offsets[start : stop + 1]
    hashes, owners = words.hashes[words.order[bounds[0] : bounds[-1]]], np.repeat(rows[:-1], np.diff(bounds))
    add(hashes, owners, 1)
    add(mix(hashes[:-1], hashes[1:] >> np.uint32(1)), owners, 2)

    every = np.concatenate(keys)
    every.sort()
    distinct = every[np.append(True, every[1:] != every[:-1])] if len(every) else every
    ends = distinct.searchsorted(rows)
    return (distinct[: ends[-1]] & np.uint32((1 << bits) - 1)).view(np.int32), np.diff(ends)
