"""The dimensions of a BERT-like encoder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    vocabulary: int
    positions: int
    width: int
    heads: int
    inner: int
    layers: int
    outputs: int
    epsilon: float = 1e-12
