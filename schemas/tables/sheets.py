"""Excel workbooks and Parquet files. Their cells keep their types."""

import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import IO, Any

from schemas.tables.rows import HEADER_SEARCH_ROWS, Cells, Table, TableError, Wanted, label_rows, note_title

log = logging.getLogger(__name__)

# All but the sheets themselves is held in memory.
_MAX_WORKBOOK_BYTES = 512 << 20
_MAX_EXPANSION = 200


@contextmanager
def _damage(kind: str) -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except Exception as error:  # Both libraries raise a dozen unrelated types for a damaged file.
        raise TableError(f"not a readable {kind} file ({type(error).__name__})") from None


def _check_size(file: IO[bytes]) -> None:
    parts = zipfile.ZipFile(file).infolist()
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    swollen = any(part.file_size > max(64 << 20, _MAX_EXPANSION * part.compress_size) for part in parts)
    if held > _MAX_WORKBOOK_BYTES or swollen:
        raise TableError("the workbook is too large once unpacked; save it as CSV")


def _values(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would hide rows.
    yield from sheet.iter_rows(values_only=True)


def _sheet_records(sheet: Any, computed: Callable[[], Any]) -> Iterator[Cells]:
    """A formula gives its last result. One that has none is a text that began with an equals sign."""
    from openpyxl.utils.escape import unescape

    results: Iterator[tuple[int, Sequence[Any]]] | None = None
    with _damage("xlsx"):
        for line, row in enumerate(_values(sheet), 1):
            if any((isinstance(cell, str) and cell.startswith("=")) or hasattr(cell, "ref") for cell in row):
                results = results or enumerate(_values(computed()[sheet.title]), 1)
                known = next(cells for number, cells in results if number == line)
                row = [cell if result is None else result for cell, result in zip(row, known, strict=True)]
            yield Cells(line, [unescape(cell) if isinstance(cell, str) else cell for cell in row])


def _header(head: Sequence[Cells], wanted: Wanted) -> Cells | None:
    best = max(head, key=lambda row: wanted.fit(row.cells), default=None)
    return best if best and wanted.fit(best.cells) else None


def _padded(records: Iterator[Cells], width: int) -> Iterator[Cells]:
    return (Cells(line, [*cells, *[None] * (width - len(cells))]) for line, cells in records)


def xlsx_table(file: IO[bytes], wanted: Wanted) -> Table:
    import openpyxl

    @cache
    def workbook(data_only: bool = True) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)

    with _damage("xlsx"):
        _check_size(file)
        sheets = {sheet.title: _sheet_records(sheet, workbook) for sheet in workbook(False).worksheets}
    heads = {title: list(islice(records, HEADER_SEARCH_ROWS)) for title, records in sheets.items()}
    found = {title: header for title, head in heads.items() if (header := _header(head, wanted))}
    if not found:
        raise wanted.not_found(row.cells for head in heads.values() for row in head)
    (title, header), *others = found.items()
    if others:
        log.warning("Only the sheet %s is read, not %s", title, ", ".join(name for name, _ in others))
    note_title((cell for row in heads[title][: header.line - 1] for cell in row.cells), header.line)
    columns = wanted.columns(header.cells)
    records = _padded(chain(heads[title][header.line :], sheets[title]), len(columns))
    return Table("xlsx", columns, label_rows(records, header.cells, columns, wanted))


def _parquet_records(file: Any) -> Iterator[Cells]:
    import pyarrow

    def plain(column: Any) -> list[Any]:
        if pyarrow.types.is_timestamp(column.type):  # Python's datetime has no nanoseconds.
            column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
        return list(column.to_pylist(maps_as_pydicts="lossy"))

    with _damage("Parquet"):
        for batch in file.iter_batches(batch_size=1024, use_threads=False):
            yield from (Cells(0, cells) for cells in zip(*map(plain, batch.columns), strict=True))


def parquet_table(file: IO[bytes], wanted: Wanted) -> Table:
    try:
        from pyarrow import parquet
    except ImportError:
        raise TableError("reading Parquet needs pyarrow: pip install pyarrow") from None
    with _damage("Parquet"):
        opened = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        header = opened.schema_arrow.names
    if not wanted.fit(header):
        raise wanted.not_found([header])
    columns = wanted.columns(header)
    return Table("parquet", columns, label_rows(_parquet_records(opened), header, columns, wanted))
