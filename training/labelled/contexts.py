"""The context of a file's rows, derived by the code that derives it for a post being served."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from schemas.context import Clock
from schemas.errors import TamizError
from schemas.post_rows import RowReader
from schemas.tables import Row, blank
from schemas.tables.dates import AmbiguousDate, Dates
from training.dataset import Context
from training.labelled.options import LabelledFile

log = logging.getLogger(__name__)

# Each field of a post that may be unreadable, with a key of the context that then goes missing.
_WITNESSES = {
    "created_at": "hour",
    **{name: name for name in ("likes", "reposts", "author_followers", "author_verified")},
}
_FIELDS = (*_WITNESSES, "is_reply", "is_quote", "is_repost", "attributes")
_NAMED_ROWS = 5


def read_contexts(rows: Sequence[Row], options: LabelledFile, every_column: bool = False) -> list[Context]:
    """From the columns that are a post's own fields and those of `--context`; or from all, as `tamiz score` does."""
    present = list(dict.fromkeys(column for row in rows for column in row.values))
    columns = {name: name for name in _FIELDS if name in present} | {"text": options.text} | options.columns
    if "created_at" not in columns and (dated := [name for name in options.context if _holds_times(rows, name)]):
        log.info("The column %s is read as the time of posting, `created_at`", dated[0])
        columns["created_at"] = dated[0]
    further = present if every_column else [*options.context, *(n for n in present if n.startswith("attributes."))]
    if not further and columns.keys().isdisjoint(_FIELDS):
        return [{} for _ in rows]

    times = columns.get("created_at", "")
    reader = RowReader(columns, Dates(options.date_order, lambda: [row.values.get(times) for row in rows]))
    clock = Clock(options)
    contexts: list[Context] = [reader.context(row, clock, further) for row in rows]
    for column in options.context:
        _check_numbers(column, rows, [str(context.get(column, "")).strip() for context in contexts])
    unread: dict[str, list[int]] = defaultdict(list)
    for name in sorted(columns.keys() & _WITNESSES):
        for row, context in zip(rows, contexts, strict=True):
            if _WITNESSES[name] not in context and not blank(row.values.get(columns[name])):
                unread[columns[name]].append(row.number)
    for column, numbers in unread.items():
        named = ", ".join(map(str, numbers[:_NAMED_ROWS])) + ", ..." * (len(numbers) > _NAMED_ROWS)
        log.warning("%s cannot be read in %d rows (%s); they are used without it", column, len(numbers), named)
    return contexts


def _check_numbers(column: str, rows: Sequence[Row], cells: Sequence[str]) -> None:
    """A count written 15,400 would pass for a category, and one written 15.400 for a small number."""
    filled = [(row.number, cell) for row, cell in zip(rows, cells, strict=True) if cell]
    if not all(re.fullmatch(r"-?\d[\d.,'’\s]*", cell) for _, cell in filled):
        return
    marked = [(number, cell) for number, cell in filled if not re.fullmatch(r"-?\d+", cell)]
    doubtful = [(number, cell) for number, cell in marked if not re.fullmatch(r"[-\d.]+", cell)]
    if len(marked) < len(filled) and all(re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+", cell) for _, cell in marked):
        doubtful = marked
    if doubtful:
        number, cell = doubtful[0]
        raise TamizError(
            f"row {number}: {column} is {cell[:30]}, whose separator may mark thousands or decimals; "
            "save the column without thousands separators, and with a point for decimals"
        )


def _holds_times(rows: Sequence[Row], column: str) -> bool:
    cells = [cell for row in rows[:200] if not blank(cell := row.values.get(column))]
    return 2 * sum(map(_is_time, cells)) > len(cells)


def _is_time(cell: Any) -> bool:
    """A bare number may be a count, so it is a time only when `--columns` says so."""
    if not re.fullmatch(r"[\d.,\s]+", str(cell)):
        with suppress(ValueError):
            try:
                return bool(Dates().read(cell))
            except AmbiguousDate:
                return True
    return False
