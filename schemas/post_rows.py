"""A table's row as a post in our own shape. A cell that cannot be read stays as it is, for validation to warn of."""

import logging
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Final

from schemas.context import Clock, model_context
from schemas.decoding import Accepted, decode_value
from schemas.parsing import Unreadable, parse_json
from schemas.posts import Fields, Post
from schemas.tables import Row, blank
from schemas.tables.dates import AmbiguousDate, Dates

log = logging.getLogger(__name__)

POST_COLUMNS: Final = tuple(Post.model_fields)
_MISSING: Final = frozenset({"nan", "nat", "null", "none", "n/a", "#n/a", "na", "<na>", "\\n"})
_TRUTH: Final = dict.fromkeys(["1.0", "sí", "si", "ja", "oui", "verdadero", "wahr", "vrai", "verdadeiro", "vero"], True)
_UNTRUTH: Final = dict.fromkeys(["0.0", "nein", "non", "falso", "falsch", "faux"], False)
_EXPONENT: Final = re.compile(r"\d(?:[.,]\d{1,30})?[eE]\+\d\d?")
_WHOLE: Final = re.compile(r"(\d{1,15})[.,]0{1,2}")
_LOCAL_NUMBER: Final = re.compile(
    r"(?P<whole>-?(?:[1-9]\d{0,2}(?P<group>[.,'’\s])\d{3}(?:(?P=group)\d{3})*|\d+))(?:(?!(?P=group))[.,](?P<part>\d+))?"
)
_EITHER: Final = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED: Final = re.compile(r"(\d{1,3}([.,'’\s])\d{3}(?:\2\d{3})*)(?:[.,]0{1,2})?")


def _id(cell: Any) -> Any:
    """A spreadsheet shows a long id as 1.23457E+18 and saves it so. What has lost digits is refused."""
    if isinstance(cell, str):
        if _EXPONENT.fullmatch(cell):
            number = Decimal(cell.replace(",", "."))
            return float(number) if int(number.as_tuple().exponent) <= 0 else float("inf")
        return cell[:-2] if cell.endswith(".0") and _WHOLE.fullmatch(cell) else cell
    return cell if isinstance(cell, int | float) else str(cell)


def _count(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    cell = unicodedata.normalize("NFKC", cell[:100])
    if number := _GROUPED.fullmatch(cell) or _WHOLE.fullmatch(cell):
        return re.sub(r"\D", "", number[1])
    return float(cell.replace(",", ".")) if _EXPONENT.fullmatch(cell) else cell


def _truth(cell: Any) -> Any:
    return _TRUTH.get(cell.lower(), _UNTRUTH.get(cell.lower(), cell)) if isinstance(cell, str) else cell


def _attributes(cell: Any) -> Any:
    with suppress(Unreadable):
        return parse_json(cell.encode())[0] if isinstance(cell, str) else cell
    return cell


def _attribute(cell: Any) -> Any:
    """A number gets its plain spelling, unless it is one such as 1,234 that could be whole or not."""
    if isinstance(cell, Decimal):
        return float(cell)
    if isinstance(cell, str) and (number := _LOCAL_NUMBER.fullmatch(cell.strip())) and not _EITHER.fullmatch(number[0]):
        return re.sub(r"[^\d-]", "", number["whole"]) + (f".{number['part']}" if number["part"] else "")
    return cell if isinstance(cell, str | int | float) else str(cell)


def _text(cell: Any) -> Any:
    if isinstance(cell, bytes):
        with suppress(UnicodeDecodeError):
            return cell.decode()
    return "" if cell is None else cell if isinstance(cell, str | bytes | dict | list) else str(cell)


def _absent(cell: Any) -> bool:
    return blank(cell) or cell != cell or (isinstance(cell, str) and cell.lower() in _MISSING)


_READERS: Final[dict[str, Callable[[Any], Any]]] = {
    **dict.fromkeys(["id", "author_id", "target_id", "thread_id"], _id),
    **dict.fromkeys(["likes", "reposts", "author_followers"], _count),
    **dict.fromkeys(["is_reply", "is_quote", "is_repost", "author_verified"], _truth),
    "attributes": _attributes,
}


class RowReader:
    """`columns` names the column of each field that is not in one of its own name."""

    def __init__(self, columns: Mapping[str, str] | None = None, dates: Dates | None = None) -> None:
        self._fields = {name: name for name in POST_COLUMNS if name not in (columns or {})}
        self._fields |= {column: name for name, column in (columns or {}).items()}
        self._dates = dates or Dates()
        self.ambiguous = False
        """Whether some date was left out because it can be read in two ways."""

    def _date(self, cell: Any, row: Row) -> Any:
        try:
            return self._dates.read(cell)
        except AmbiguousDate as error:
            if not self.ambiguous:
                log.warning("row %d: %s. Such posts are read without their time", row.number, error)
            self.ambiguous = True
        except ValueError:
            pass
        return f"unreadable: {cell}"[:100]

    def fields(self, row: Row, attributes: Sequence[str] | bool = False) -> Fields:
        """`attributes` names the further columns to keep as such; True keeps them all."""
        fields: Fields = {"id": str(row.number)}
        further: Fields = {}
        for column, cell in row.values.items():
            name = self._fields.get(column)
            if name == "text":
                fields[name] = _text(cell)
            elif name is None:
                wanted = attributes if isinstance(attributes, bool) else column in attributes
                if (wanted or column.startswith("attributes.")) and not blank(cell) and cell == cell:
                    further[column.removeprefix("attributes.")] = _attribute(cell)
            elif not (blank(cell) if name == "id" else _absent(cell)):
                cell = cell.strip() if isinstance(cell, str) else cell
                fields[name] = self._date(cell, row) if name == "created_at" else _READERS.get(name, _attribute)(cell)
        if further:
            given = fields.get("attributes")
            fields["attributes"] = further | (given if isinstance(given, dict) else {})
        return fields

    def context(self, row: Row, clock: Clock, attributes: Sequence[str] = ()) -> Fields:
        """What a model would see of this row's context if the row were scored."""
        [post] = decode_value(self.fields(row, attributes) | {"id": "row", "text": ""})
        return model_context(clock.context(post.post)) if isinstance(post, Accepted) else {}
