"""Learning which context fields vary, and how to put them on one scale."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from models.batch import Context
from models.parts.context import as_category, as_count

_MOST_CATEGORIES = 50
_FINER_THAN_SLOTS = ("hour", "weekday")
"""Used only if named: the time slot and the weekend flag say the same, with far fewer values to overfit on."""


def learn_context(contexts: Sequence[Context], fields: Sequence[str]) -> dict[str, Any] | None:
    """The options of a `context` part, or None if no field tells one row from another."""
    categories, counts = {}, {}
    present = {field for context in contexts for field in context}
    for field in sorted(fields or present.difference(_FINER_THAN_SLOTS if "time_slot" in present else ())):
        values = [context[field] for context in contexts if as_category(context.get(field))]
        spelt, numbers = Counter(map(as_category, values)), np.array([as_count(value) for value in values])
        if len(spelt) < 2:
            continue
        numeric = np.isfinite(numbers) & [not isinstance(value, bool) for value in values]
        if numeric.mean() > 0.9:
            low, median, high = np.quantile(numbers[numeric], [0.25, 0.5, 0.75]).tolist()
            counts[field] = [median, high - low or float(numbers[numeric].std()) or 1.0]
        elif kept := [[name, seen / len(values)] for name, seen in spelt.most_common(_MOST_CATEGORIES) if seen > 1]:
            categories[field] = kept
    return {"categories": categories, "counts": counts} if categories or counts else None
