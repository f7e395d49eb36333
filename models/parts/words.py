"""A small convolutional network over words that are known by their spelling. Options: `file` and `rows`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array
from models.engine import Engine
from models.parts import Part
from models.text.hashing import rolling_hashes
from models.text.words import Words

BLOCK = 4
_SLOTS = {3: 8, 4: 9, 5: 6}
"""How many n-grams of each size describe a word. Those of a longer word are spread evenly over it."""


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Part:
    graph, rows = engine.graph(folder / options["file"]), options["rows"]
    return lambda batch: graph(spellings(batch.words, rows), *lay_out(batch.words.order, batch.words.offsets))


def spellings(words: Words, rows: int) -> Array:
    """For each distinct word, the rows of the embedding table that add up to it.

    Row 0 is zeros and fills unused slots. Word 0 has nothing else: it pads the texts.
    """
    columns = [_row(words.hashes, rows)[:, None]]
    lengths = np.diff(words.starts)
    for size, hashes in rolling_hashes(words.letters, tuple(_SLOTS)):
        slots = np.arange(_SLOTS[size], dtype=np.int32)
        last = (lengths - size)[:, None]
        at = words.starts[:-1, None] + slots * np.maximum(last, slots[-1]) // slots[-1]
        columns.append(np.append(_row(hashes, rows), np.int32(0)).take(np.where(slots <= last, at, -1)))
    return np.pad(np.hstack(columns), ((1, 0), (0, 0)))


def lay_out(order: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """All the texts as one run of words, each padded to whole blocks with at least one gap.

    Gives the run, the text that each block belongs to, and each text's length.
    """
    lengths = np.diff(offsets)
    blocks = lengths // BLOCK + 1
    starts = (np.cumsum(blocks) - blocks) * BLOCK
    run = np.zeros(blocks.sum() * BLOCK, np.int64)
    run[np.arange(len(order)) + np.repeat(starts - offsets[:-1], lengths)] = order + 1
    return run, np.repeat(np.arange(len(lengths)), blocks), lengths[:, None].astype(np.float32)


def _row(hashes: Array, rows: int) -> Array:
    row: Array = ((hashes >> np.uint32(4)) % np.uint32(rows - 1) + np.uint32(1)).view(np.int32)
    return row
