"""Rows, and how a table's header is found among them."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple

from schemas.errors import TamizError
from schemas.tables.formulas import MARK, restore

log = logging.getLogger(__name__)

Format = Literal["jsonl", "csv", "tsv", "xlsx", "parquet", "lines"]
HEADER_SEARCH_ROWS: Final = 50


class TableError(TamizError):
    """The file as a whole cannot be read."""


class Row(NamedTuple):
    """`number` counts from 1: the data rows under a header, or the lines of a file that has none."""

    number: int
    values: dict[str, Any]
    line: int = 0
    json: bytes | None = None


class BadRow(NamedTuple):
    number: int
    reason: str
    line: int = 0

    def __str__(self) -> str:
        line = f" (line {self.line})" if self.line not in (0, self.number) else ""
        return f"row {self.number}{line}: {self.reason}"


class Cells(NamedTuple):
    """One row as it stands in the file, or why it cannot be read."""

    line: int
    cells: Sequence[Any] | str


@dataclass(frozen=True)
class Table:
    format: Format
    columns: tuple[str, ...]
    rows: Iterator[Row | BadRow]


def blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _fold(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


class Wanted:
    """The columns that the caller names. They match in any letter case, with or without spaces and underscores."""

    def __init__(self, required: Sequence[str], known: Sequence[str]) -> None:
        self.required = tuple(required)
        self._exact = {*known, *required}
        self._folded = {_fold(name): name for name in (*known, *required)}

    def spell(self, header: Sequence[Any]) -> list[str]:
        names = ["" if blank(cell) else str(cell).strip() for cell in header]
        present = self._exact.intersection(names)
        matches = (self._folded.get(_fold(name), name) for name in names)
        return [
            name if name in present or match in present else match for name, match in zip(names, matches, strict=True)
        ]

    def fit(self, header: Sequence[Any]) -> int:
        """How much a row looks like the header; 0 if it cannot be."""
        names = set(self.spell(header)) - {""}
        return 1 + len(names & self._exact) if names and names.issuperset(self.required) else 0

    def columns(self, header: Sequence[Any]) -> tuple[str, ...]:
        names = self.spell(header)
        while names and not names[-1]:
            names.pop()
        columns: dict[str, None] = {}
        for position, name in enumerate(names, 1):
            if name in columns and name in self._exact:
                raise TableError(f"two columns are named {name}; rename one")
            columns[name if name and name not in columns else f"{name or 'column'}_{position}"] = None
        return tuple(columns)

    def not_found(self, candidates: Iterable[Sequence[Any]]) -> TableError:
        """Name what is missing from the likeliest header."""
        rows = [[name for name in self.spell(row) if name] for row in candidates]
        names = max(rows, key=lambda row: (len(self._exact.intersection(row)), min(len(row), 2)), default=[])
        missing = " or ".join(name for name in self.required if name not in names)
        if names and all(len(name) <= 40 and name.isprintable() for name in names):
            return TableError(f"no column named {missing}; the columns are {', '.join(names[:30])}")
        return TableError(f"no header with a column named {missing} in the first {HEADER_SEARCH_ROWS} rows")


def note_title(lines_above: Iterable[object], header_line: int) -> None:
    if not all(map(blank, lines_above)):
        log.info("The header is on line %d; what stands above it is taken for a title", header_line)


def label_rows(
    records: Iterable[Cells], header: Sequence[Any], columns: Sequence[str], wanted: Wanted
) -> Iterator[Row | BadRow]:
    """Number the rows and name their cells. Empty rows and repeats of the header are no data."""
    width, number, defused = len(columns), 0, _fold(MARK) in map(_fold, columns)
    needed = max((columns.index(name) + 1 for name in wanted.required), default=0)
    for line, cells in records:
        if not isinstance(cells, str) and (all(map(blank, cells)) or (width > 1 and cells == header)):
            continue
        number += 1
        if isinstance(cells, str):
            yield BadRow(number, cells, line)
        elif len(cells) < needed or not all(map(blank, cells[width:])):
            yield BadRow(number, f"{len(cells)} cells where the header has {width}", line)
        else:
            padded = cells if len(cells) >= width else [*cells, *[""] * (width - len(cells))]
            if defused:
                padded = [restore(cell) if isinstance(cell, str) else cell for cell in padded]
            yield Row(number, dict(zip(columns, padded, strict=False)), line)
