"""JSON Lines, and the same objects as one array or indented over several lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from schemas.parsing import Unreadable, parse_json
from schemas.posts import MAX_RECORD_BYTES
from schemas.tables.lines import TOO_LONG, Lines
from schemas.tables.rows import HEADER_SEARCH_ROWS, BadRow, Row, Table, Wanted

# A string, whole or still open at the end of the piece; or a bracket or comma.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+(?:(")|(\\?)\Z)|[\[\]{},]', re.DOTALL)
_OBJECT = re.compile(r'\s*\{\s*("|\Z)')


def looks_like_json(head: Sequence[str]) -> bool:
    """By its first line or, since that one may be broken, by most of the rest."""
    starts = [line[:200] for line in head if line.strip()]
    objects = sum(bool(_OBJECT.match(start)) for start in starts)
    return bool(_OBJECT.match("".join(starts).lstrip().removeprefix("["))) or 0 < len(starts) <= 2 * objects


def _row(number: int, text: str) -> Row | BadRow:
    raw = text.strip(" \t\r\n").encode(errors="surrogateescape")
    return BadRow(number, TOO_LONG) if len(raw) > MAX_RECORD_BYTES else Row(number, {}, json=raw)


def _by_line(lines: Lines) -> Iterator[Row | BadRow]:
    while line := lines.take():
        if len(line) > MAX_RECORD_BYTES + 2:
            yield BadRow(lines.number, TOO_LONG)
        elif not line.isspace():
            yield _row(lines.number, line)


def _split(pieces: Iterable[str]) -> Iterator[str]:
    """The top-level objects, or the items of top-level arrays, holding no more than one at a time."""
    item, reopen, depth, listed = "", "", 0, False
    for piece in pieces:
        text, start, reopen = reopen + piece, len(reopen), ""
        for token in _TOKEN.finditer(text):
            mark = token[0][0]
            if mark == '"':
                reopen = "" if token[1] else '"' + token[2]
            elif depth == 0 and (mark == "," or mark == ("]" if listed else "[")):
                yield item + text[start : token.start()]
                item, start, listed = "", token.end(), listed ^ (mark != ",")
            elif mark in "[{":
                depth += 1
            elif mark != "," and (depth := max(depth - 1, 0)) == 0:
                yield item + text[start : token.end()]
                item, start = "", token.end()
        item = (item + text[start:]).lstrip()[: 2 * MAX_RECORD_BYTES]
    yield item


def _spread(head: Sequence[str]) -> bool:
    """Whether the objects are in an array or indented, rather than one a line."""
    first, second, *_ = [*filter(None, map(str.strip, head)), "", ""]
    if first.startswith("["):
        return not (second and first.endswith("]"))
    return first == "{" or (first.startswith("{") and not first.endswith("}") and second.startswith('"'))


def _parsed(row: Row | BadRow, wanted: Wanted) -> Row | BadRow:
    if isinstance(row, BadRow):
        return row
    try:
        value, _ = parse_json(row.json or b"")
    except Unreadable as error:
        return BadRow(row.number, error.reason)
    if not isinstance(value, dict):
        return BadRow(row.number, "not a JSON object")
    return row._replace(values=dict(zip(wanted.spell(list(value)), value.values(), strict=True)))


def _complete(row: Row | BadRow, wanted: Wanted) -> Row | BadRow:
    missing = [name for name in wanted.required if isinstance(row, Row) and name not in row.values]
    return BadRow(row.number, f"no {' or '.join(missing)}") if missing else row


def json_table(lines: Lines, head: Sequence[str], wanted: Wanted, raw: bool) -> Table:
    rows: Iterator[Row | BadRow]
    if _spread(head):
        items = (item for item in _split(lines.rest()) if item.strip())
        rows = (_row(number, item) for number, item in enumerate(items, 1))
    else:
        rows = _by_line(lines)
    if raw:
        return Table("jsonl", (), rows)
    rows = (_parsed(row, wanted) for row in rows)
    first = list(islice(rows, HEADER_SEARCH_ROWS))
    columns = tuple(dict.fromkeys(name for row in first if isinstance(row, Row) for name in row.values))
    if columns and not wanted.fit(columns):
        raise wanted.not_found([columns])
    return Table("jsonl", columns, (_complete(row, wanted) for row in chain(first, rows)))
