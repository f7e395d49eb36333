"""32-bit hashes of every n-gram of a batch at once. Trained bundles depend on these exact numbers."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]

_GOLDEN = np.uint32(0x9E3779B1)
_SEED = np.uint32(0x811C9DC5)


def code_points(text: str) -> Hashes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def mix(hashes: Hashes, more: Hashes) -> Hashes:
    mixed = hashes >> np.uint32(15)
    mixed ^= hashes
    mixed += more
    mixed *= _GOLDEN
    return mixed


def rolling_hashes(points: Hashes, sizes: Sequence[int]) -> Iterator[tuple[int, Hashes]]:
    """For each size, in rising order, the hash of the n-gram that starts at each position."""
    hashes = (points + _SEED) * _GOLDEN
    for size in range(1, max(sizes, default=0) + 1):
        if size > 1:
            hashes = mix(hashes[:-1], points[size - 1 :])
        if size in sizes:
            yield size, hashes


def span_hashes(points: Hashes, starts: NDArray[np.int32]) -> Hashes:
    """One hash for each of the adjacent, non-empty spans that `starts` bounds."""
    place = (np.arange(len(points)) - np.repeat(starts[:-1], np.diff(starts))).astype(np.uint32)
    letters = mix(mix((points + _SEED) * _GOLDEN, place), place)
    sums = np.add.reduceat(letters, starts[:-1], dtype=np.uint32)
    return mix(sums, sums >> np.uint32(7))
