"""The one reader of users' files: CSV, TSV, xlsx, Parquet, JSON Lines and plain lines, a row at a time."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from schemas.tables.delimited import candidates, delimited_table, find_header, is_table
from schemas.tables.documents import json_table, looks_like_json
from schemas.tables.lines import Lines, plain_rows
from schemas.tables.rows import HEADER_SEARCH_ROWS, BadRow, Format, Row, Table, TableError, Wanted, blank
from schemas.tables.sheets import parquet_table, xlsx_table

__all__ = ["BadRow", "Format", "Row", "Table", "TableError", "blank", "file_name", "open_table"]

_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}
_NOT_READ = {
    (b"\xff\xfe", b"\xfe\xff"): "it is UTF-16; save it as UTF-8",
    (b"\xd0\xcf\x11\xe0",): "it is an old or encrypted Excel file; save it as xlsx or CSV",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd"): "it is compressed; unpack it first",
}


def file_name(path: str | Path) -> str:
    """How messages and event ids name a file."""
    return "stdin" if str(path) == "-" else Path(path).name.encode(errors="replace").decode()


def _seekable(binary: IO[bytes], stack: ExitStack) -> IO[bytes]:
    if binary.seekable():
        return binary
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(binary, copy)
    return copy


def _head(lines: Lines, arrived: int) -> list[str]:
    """The first lines, without waiting for more than one from a writer who is waiting for our answer."""
    count = min(max(arrived, 1), HEADER_SEARCH_ROWS)
    while len(head := lines.head(count)) == count and count < HEADER_SEARCH_ROWS and not "".join(head).strip("[ \r\n"):
        count += 1
    return head


def _text_table(
    lines: Lines, head: list[str], format: Format | None, wanted: Wanted, raw_json: bool, plain: bool
) -> Table:
    if format == "jsonl" or (format is None and looks_like_json(head)):
        return json_table(lines, head, wanted, raw_json)
    header = None if format == "lines" else find_header(head, wanted, format == "tsv")
    if header and (format or not plain or is_table(head, header)):
        return delimited_table(lines, header, wanted)
    if (plain and format in (None, "lines")) or not "".join(head).strip():
        return Table("lines", wanted.required, plain_rows(lines, next(iter(wanted.required), "text")))
    raise wanted.not_found(each.cells for each in candidates(head, format == "tsv"))


@contextmanager
def open_table(
    path: str | Path,
    required: Sequence[str] = (),
    known: Sequence[str] = (),
    *,
    format: Format | None = None,
    plain: bool = False,
    raw_json: bool = False,
) -> Iterator[Table]:
    """Open a file, or stdin for `-`. Cells of text formats are strings.

    The header is the row that has every `required` column. These and the `known` ones match in any letter case,
    and come back as the caller spelt them. With `plain`, a text file with no header gives its lines as the first
    required column. With `raw_json`, JSON rows are left unparsed in `Row.json`.
    """
    wanted = Wanted(required, known)
    format = format or _SUFFIXES.get(Path(path).suffix.lower())
    with ExitStack() as stack:
        try:
            source = io.FileIO(sys.stdin.fileno(), closefd=False) if str(path) == "-" else io.FileIO(path)
        except OSError as error:
            raise TableError(f"{path}: {error.strerror}") from None
        # The unbuffered file is what gets closed: closing a buffer waits for any thread that is reading it.
        binary = io.BufferedReader(stack.enter_context(source), 1 << 16)
        try:
            start = binary.peek(1 << 16)
            for marks, cause in _NOT_READ.items():
                if start.startswith(marks):
                    raise TableError(cause)
            if start.startswith(b"PK\x03\x04") or format == "xlsx":
                yield xlsx_table(_seekable(binary, stack), wanted)
            elif start.startswith(b"PAR1\x15") or format == "parquet":
                yield parquet_table(_seekable(binary, stack), wanted)
            else:
                lines = Lines(binary)
                head = _head(lines, HEADER_SEARCH_ROWS if binary.seekable() else start.count(b"\n"))
                yield _text_table(lines, head, format, wanted, raw_json, plain)
        except TableError as error:
            raise TableError(f"{file_name(path)}: {error}") from None
