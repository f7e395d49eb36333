"""CSV and TSV, quoted or not."""

import csv
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schemas.posts import MAX_RECORD_BYTES
from schemas.tables.lines import Lines, fault_in
from schemas.tables.rows import Cells, Table, Wanted, label_rows, note_title

log = logging.getLogger(__name__)

_SEPARATORS = ",\t;|"
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_RECORD_BYTES))


class Header(NamedTuple):
    position: int
    separator: str
    cells: list[str]
    padded: bool
    """Whether a space follows each separator, as in a typed file."""


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def candidates(head: Sequence[str], tabs: bool) -> Iterator[Header]:
    for position, line in enumerate(head):
        if line.strip() and len(line) <= MAX_RECORD_BYTES:
            for separator in sorted("\t" + _SEPARATORS if tabs else _SEPARATORS, key=line.count, reverse=True):
                padded = 0 < line.count(separator) == line.count(f"{separator} ")
                yield Header(position, separator, _cells(line, separator), padded)


def find_header(head: Sequence[str], wanted: Wanted, tabs: bool) -> Header | None:
    best = max(candidates(head, tabs), key=lambda each: wanted.fit(each.cells), default=None)
    return best if best and wanted.fit(best.cells) else None


def is_table(head: Sequence[str], header: Header) -> bool:
    """For a file whose name does not say: a line of prose may hold the word "text" too."""
    first = not "".join(head[: header.position]).strip()
    if len(header.cells) == 1 or (first and not header.padded and " " not in "".join(header.cells)):
        return first
    below = csv.reader(head[header.position + 1 :], delimiter=header.separator, skipinitialspace=True)
    fits = [len(cells) == len(header.cells) for cells in below if cells]
    return 2 * sum(fits) > len(fits)


def _quoted(first: str, lines: Lines, header: Header) -> tuple[list[str] | None, list[str]]:
    """The cells under CSV's quoting, if it holds, and the further lines that it looked at."""
    further: list[str] = []

    def feed() -> Iterator[str]:
        yield first
        size = len(first)
        while size <= MAX_RECORD_BYTES and (line := lines.peek(len(further))):
            size += len(line)
            further.append(line)
            yield line

    try:
        return next(
            csv.reader(feed(), delimiter=header.separator, skipinitialspace=header.padded, strict=True)
        ), further
    except csv.Error:
        return None, further


def _bare(line: str, header: Header) -> list[str]:
    line = line.rstrip("\r\n")
    cells = line.split(header.separator) if len(header.cells) > 1 else [line]
    return [cell.removeprefix(" ") for cell in cells] if header.padded else cells


def _record(line: str, lines: Lines, header: Header) -> list[str] | str:
    """Quoting is judged row by row, since TSV files often have none and their texts may open with a quote."""
    bare, width, tabs = _bare(line, header), len(header.cells), header.separator == "\t"
    if '"' not in line:
        return bare
    cells, further = _quoted(line, lines, header)
    fits = len(bare) == width
    if cells is None:
        return bare if fits and (tabs or not further) else "a quote is not closed, or not doubled inside a cell"
    if fits and len(cells) != width and (tabs or width == 1):
        return bare
    if tabs and further and width == 1:
        log.warning("Lines %d to %d are read as one quoted cell", lines.number, lines.number + len(further))
    elif tabs and further and "\t" in "".join(cells) and fits and len(_bare(further[-1], header)) == width:
        # Two stray quotes, some rows apart, only look like one quoted cell.
        return bare
    for _ in further:
        lines.take()
    return fault_in("".join(further)) or cells


def _records(lines: Lines, header: Header) -> Iterator[Cells]:
    while line := lines.take():
        number = lines.number
        cells = _record(line, lines, header)
        yield Cells(number, fault_in(line) or cells)


def delimited_table(lines: Lines, header: Header, wanted: Wanted) -> Table:
    note_title([lines.take().strip(_SEPARATORS + " \r\n") for _ in range(header.position)], header.position + 1)
    lines.take()
    columns = wanted.columns(header.cells)
    rows = label_rows(_records(lines, header), header.cells, columns, wanted)
    return Table("tsv" if header.separator == "\t" else "csv", columns, rows)
