"""The posts in a user's file, for scoring or for sending."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Final, NamedTuple

from pydantic import BaseModel, Field, field_validator

from schemas.parsing import Unreadable, parse_json
from schemas.post_rows import POST_COLUMNS, RowReader
from schemas.posts import Fields
from schemas.tables import BadRow, Format, Row, Table, TableError, file_name, open_table
from schemas.tables.dates import DateOrder, Dates

_ROWS_TO_SETTLE_DATES: Final = 10_000


class PostFileOptions(BaseModel, frozen=True, defer_build=True):
    format: Format | None = Field(None, description="The file's format, if its name and contents do not tell.")
    text: str = Field("text", min_length=1, description="The column that holds the text.")
    columns: dict[str, str] = Field(
        default_factory=dict, description="Columns of other fields, as FIELD=COLUMN: id=comment_id created_at=Date."
    )
    date_order: DateOrder | None = Field(
        None, description="Whether 07/03/2026 has the day or the month first, if the file's other dates do not tell."
    )

    @field_validator("columns")
    @classmethod
    def _fields_exist(cls, columns: dict[str, str]) -> dict[str, str]:
        if columns.keys() - POST_COLUMNS:
            raise ValueError(f"a post's fields are {', '.join(POST_COLUMNS)}")
        return columns


class FilePost(NamedTuple):
    number: int
    line: int
    value: bytes | Fields
    """A JSON file's record as it stands, or a table's row in our own shape."""

    @property
    def size(self) -> int:
        if isinstance(self.value, bytes):
            return len(self.value)
        return sum(len(cell) if isinstance(cell, str) else len(str(cell)) for cell in self.value.values())

    def payload(self) -> bytes:
        """The value of a Kafka record. Our own shape gets the row's number if it has no id."""
        value = self.value
        if isinstance(value, bytes):
            with suppress(Unreadable):
                post, _ = parse_json(value)
                if isinstance(post, dict) and "text" in post and post.get("id") in (None, ""):
                    return FilePost(self.number, self.line, post | {"id": str(self.number)}).payload()
            return value
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).encode()


class PostFile:
    def __init__(self, name: str, table: Table, reader: RowReader) -> None:
        self.name, self._table, self._reader = name, table, reader

    @property
    def ambiguous(self) -> bool:
        return self._reader.ambiguous

    def posts(self, attributes: bool = False) -> Iterator[FilePost | BadRow]:
        """With `attributes`, a table's further columns become the posts' attributes."""
        for row in self._table.rows:
            if isinstance(row, BadRow):
                yield row
            else:
                yield FilePost(
                    row.number, row.line, self._reader.fields(row, attributes) if row.values else row.json or b""
                )


@contextmanager
def open_posts(path: str | Path, options: PostFileOptions | None = None) -> Iterator[PostFile]:
    options = options or PostFileOptions()
    columns = {"text": options.text} | options.columns
    named = any(name != column for name, column in columns.items())
    required = tuple(dict.fromkeys(columns.values()))

    def opened() -> Any:
        known = [name for name in POST_COLUMNS if name not in columns]
        return open_table(path, required, known, format=options.format, plain=not named, raw_json=not named)

    def dates() -> list[Any]:
        if not Path(path).is_file():
            return []
        with opened() as again:
            rows = islice(again.rows, _ROWS_TO_SETTLE_DATES)
            return [row.values.get(columns.get("created_at", "created_at")) for row in rows if isinstance(row, Row)]

    try:
        with opened() as table:
            yield PostFile(file_name(path), table, RowReader(columns, Dates(options.date_order, dates)))
    except TableError as error:
        if f"named {options.text}" in str(error) and "two columns" not in str(error):
            raise TableError(f"{error}. Name the text's column with --text, or use --format lines") from None
        raise
