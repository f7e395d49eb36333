"""Label cells as people type them, and the one spelling that each label is given."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

from schemas.errors import TamizError
from schemas.tables import blank

MOST_LABELS = 100
LONGEST_LABEL = 80

_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = frozenset({"nan", "null", "n/a", "#n/a", "<na>", "\\n"})
_MARKS = dict.fromkeys(["1", "true", "yes", "y", "x", "sí", "si", "verdadero", "ja", "wahr"], True) | dict.fromkeys(
    ["0", "false", "no", "n", "", "falso", "nein", "falsch"], False
)


class BadCell(ValueError):
    """Says why, without quoting the cell: it may be a post that has slipped into the wrong column."""


def label_key(label: str) -> str:
    # Turkish writes the capital of i as İ, and the small of I as ı.
    return normalize("NFKC", label).replace("İ", "i").replace("ı", "i").casefold().rstrip(".")


def one_label(cell: Any) -> str:
    if isinstance(cell, list | dict):
        raise BadCell("the label is a list; for several labels a row, set --task multilabel")
    label = "" if cell is None else " ".join(str(cell).split())
    if not label or label.lower() in _MISSING:
        raise BadCell("no label")
    if len(label) > LONGEST_LABEL:
        raise BadCell(f"the label has over {LONGEST_LABEL} characters")
    # One empty cell makes a data frame save a column of 0 and 1 as 0.0 and 1.0.
    return whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def several_labels(cell: Any) -> list[str]:
    """An empty cell, or `none`, means that no label applies."""
    if isinstance(cell, list):
        return [one_label(item) for item in cell]
    # A plus with no label after it is part of a name, as in LGBT+.
    items = [] if blank(cell) else re.split(r"[,;|]|\+(?=\s*\w)", str(cell).strip("[] "))
    return [one_label(name) for item in items if (name := item.strip("'\" ")) and name.lower() != "none"]


def marked(cell: Any, column: str) -> bool:
    mark = "" if blank(cell) else one_label(cell).lower()
    if mark not in _MARKS:
        raise BadCell(f"{column} is neither 1 nor 0")
    return _MARKS[mark]


def number(cell: Any) -> float:
    written = one_label(cell)
    if _THOUSANDS_OR_DECIMALS.fullmatch(written):
        raise BadCell(f"the comma in {written} may mark thousands or decimals; write the number with a point or none")
    if not _NUMBER.fullmatch(written) or not math.isfinite(value := float(written.replace(",", "."))):
        raise BadCell("the label is not a number")
    return value


def holds_fractions(cells: Iterable[Any]) -> bool:
    """Whether most cells are numbers, and some of those not whole."""
    written = [str(cell).strip() for cell in cells if not blank(cell)]
    numbers = [float(cell.replace(",", ".")) for cell in written if _NUMBER.fullmatch(cell)]
    return 2 * len(numbers) > len(written) and not all(value.is_integer() for value in numbers)


def spellings(typed: Iterable[str], known: Sequence[str], preferred: Sequence[str], column: str) -> dict[str, str]:
    """For each label's key, its spelling in `known`, or else one of the file's: a preferred one, or the commonest."""
    counts = Counter(typed)
    best_last = sorted(counts, key=lambda label: (label in preferred, counts[label], -len(label), label))
    names = {label_key(label): label for label in best_last}
    if len(names) > MOST_LABELS:
        raise TamizError(
            f"the column {column} has {len(names):,} different labels, and the limit is {MOST_LABELS}; "
            "check --label, or set --task regression if they are numbers"
        )
    return names | {label_key(label): label for label in known if label_key(label) in names}
