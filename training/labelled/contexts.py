"""The context of a file's rows, derived by the code that derives it for a post being served."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from schemas.context import Clock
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
    unread: dict[str, list[int]] = defaultdict(list)
    for name in sorted(columns.keys() & _WITNESSES):
        for row, context in zip(rows, contexts, strict=True):
            if _WITNESSES[name] not in context and not blank(row.values.get(columns[name])):
                unread[columns[name]].append(row.number)
    for column, numbers in unread.items():
        named = ", ".join(map(str, numbers[:_NAMED_ROWS])) + ", ..." * (len(numbers) > _NAMED_ROWS)
        log.warning("%s cannot be read in %d rows (%s); they are used without it", column, len(numbers), named)
    return contexts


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
