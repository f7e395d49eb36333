"""The batching policy: texts of one padded length run together, up to a budget of tokens.

A text's padded length follows from its own length alone. Its arithmetic is then the same in any batch, which matters:
int8 rounding turns a difference in the last bit into a visible one within a few layers.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from models.batch import Array


class BatchTooLargeError(MemoryError):
    """The device ran out of memory."""


class Runner(Protocol):
    budget: int
    """Tokens in one batch, padding included."""
    bounded: bool
    """Whether to pad to a small set of shapes, as a GPU needs."""

    def __call__(self, ids: Array, mask: Array) -> Array: ...


LENGTHS = (16, 32, 48, 64, 96, 128, 192, 256, 384, 512)


def run_in_batches(runner: Runner, sequences: Sequence[Sequence[int]]) -> Array:
    groups = defaultdict(list)
    for row, sequence in enumerate(sequences):
        groups[len(sequence)].append(row)
    if runner.bounded:
        exact, groups = groups, defaultdict(list)
        for length, rows in exact.items():
            groups[next((bound for bound in LENGTHS if bound >= length), length)] += rows
    order, outputs = [], []
    for length, rows in groups.items():
        while rows:
            size = min(len(rows), max(1, runner.budget // length))
            try:
                outputs.append(run_padded(runner, [sequences[row] for row in rows[:size]], length))
            except BatchTooLargeError:
                if size == 1:
                    raise
                runner.budget = size * length // 2
                continue
            order += rows[:size]
            rows = rows[size:]
    return np.concatenate(outputs)[np.argsort(order)]


def pad(sequences: Sequence[Sequence[int]], rows: int, length: int) -> tuple[Array, Array]:
    """Token ids and their mask. A spare row has one token, since attention over none is undefined."""
    lengths = [*map(len, sequences), *[1] * (rows - len(sequences))]
    mask = np.arange(length) < np.array(lengths)[:, None]
    ids = np.zeros((rows, length), np.int64)
    ids[mask] = np.fromiter(chain(*sequences, [0] * (rows - len(sequences))), np.int64)
    return ids, mask


def run_padded(runner: Runner, sequences: Sequence[Sequence[int]], length: int) -> Array:
    rows = len(sequences)
    if runner.bounded:
        rows = min(1 << (rows - 1).bit_length(), max(1, runner.budget // length))
    return runner(*pad(sequences, rows, length))[: len(sequences)]
