"""A post's context as numbers: one-hot categories and robust-scaled counts.

Options: `categories`, each field's values with their shares in training, and `counts`, each field's median and spread.
Every column is centred, so that a field which a post lacks counts as typical and not as evidence.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array, Batch
from models.engine import Engine
from models.parts import Part

_LIMIT = 4.0


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Part:
    categories = [
        (
            field.casefold(),
            dict(zip(shares, range(len(shares)), strict=True)),
            np.array(list(shares.values()), np.float32),
        )
        for field, shares in sorted((field, dict(pairs)) for field, pairs in options["categories"].items())
    ]

    def run(batch: Batch) -> Array:
        # A table's header may be in another letter case than it was in training.
        contexts = [{field.casefold(): value for field, value in context.items()} for context in batch.contexts]
        columns = []
        for field, places, shares in categories:
            found = np.array([places.get(as_category(context.get(field)), -1) for context in contexts])[:, None]
            columns.append(((found == np.arange(len(shares))) - shares) * (found >= 0))
        for field, (median, spread) in sorted(options["counts"].items()):
            counts = np.array([as_count(context.get(field.casefold())) for context in contexts])[:, None]
            columns.append(np.nan_to_num(np.clip((counts - median) / spread, -_LIMIT, _LIMIT)))
        return np.hstack(columns, dtype=np.float32)

    return run


def as_category(value: Any) -> str:
    """One spelling for what a table holds as text and a post as JSON. Empty if there is no value."""
    return "" if value is None else str(value).strip().casefold().removesuffix(".0")


def as_count(value: Any) -> float:
    """A number on a logarithmic scale, since counts have long tails. NaN if it is none."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return math.copysign(math.log1p(abs(number)), number) if math.isfinite(number) else math.nan
