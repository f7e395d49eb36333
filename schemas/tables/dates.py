"""Dates as spreadsheets spell them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, Final, Literal

from schemas.moments import read_moment

DateOrder = Literal["dmy", "mdy"]

_NUMERIC: Final = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_CLOCK: Final = re.compile(r",? (\d\d?):(\d\d)(?::(\d\d))?(?: ?([AP])M)?|", re.IGNORECASE)
_YEAR_FIRST: Final = re.compile(r"\d{4}[/.-]\d\d?[/.-]\d\d?(?!\d)")
_SERIAL: Final = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_SERIAL_ZERO: Final = datetime(1899, 12, 30)


class AmbiguousDate(ValueError):
    pass


def _shown_order(cell: Any) -> DateOrder | None:
    """The order that a cell proves, if any. No locale writes the month first with dots."""
    numeric = _NUMERIC.match(cell.strip()) if isinstance(cell, str) else None
    if not numeric:
        return None
    first, second = int(numeric[1]), int(numeric[3])
    return "mdy" if first <= 12 < second else "dmy" if second <= 12 < first or numeric[2] == "." else None


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError("a zone's abbreviation, such as CST, can mean several zones")
    return seconds


def _written(text: str, day_first: bool) -> datetime:
    # The usual spelling is read directly, since dateutil takes longer than the model does.
    if (numeric := _NUMERIC.match(text)) and (clock := _CLOCK.fullmatch(text, numeric.end())):
        day, month = (numeric[1], numeric[3]) if day_first else (numeric[3], numeric[1])
        year = int(numeric[4]) + (2000 if len(numeric[4]) == 2 else 0)
        hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
        if clock[4] and hour <= 12:
            hour = hour % 12 + (12 if clock[4] in "pP" else 0)
        return datetime(year, int(month), int(day), hour, minute, second)

    from dateutil import parser

    # dateutil reads GMT+1 as POSIX does, an hour behind; whoever wrote it meant an hour ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\s*\([^()]*\)$", "", text)
    text = re.sub(r"([ap])\.\s?m\.", r"\1m", text, flags=re.IGNORECASE)
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise ValueError("part of the date is missing")
    return one


class Dates:
    """Reads one column. Whether 07/03 is in March is settled by `order`, else by the column's other cells."""

    def __init__(self, order: DateOrder | None = None, column: Callable[[], Iterable[Any]] = tuple) -> None:
        self._order, self._column = order, column
        self._shown: set[DateOrder | None] = set()

    def _day_first(self, text: str) -> bool:
        numeric = _NUMERIC.match(text)
        if shown := _shown_order(text):
            self._shown.add(shown)
            return shown == "dmy"
        if not numeric or int(numeric[1]) == int(numeric[3]):
            return not _YEAR_FIRST.match(text)
        if self._order:
            return self._order == "dmy"
        self._shown.update(map(_shown_order, self._column()))
        self._column = tuple
        if len(orders := self._shown - {None}) != 1:
            raise AmbiguousDate(f"{numeric[0]} may have the day or the month first; set --date-order dmy or mdy")
        return orders == {"dmy"}

    def read(self, cell: Any) -> datetime:
        if isinstance(cell, date):
            return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        text = str(cell).strip()
        if _SERIAL.fullmatch(text):
            return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        with suppress(ValueError):
            return read_moment(text)
        if len(text) > 100 or re.fullmatch(r"[\d.,]+(?:[eE][+-]?\d+)|[+-]?\d*[.,]?\d+", text):
            raise ValueError("not a date")
        try:
            return read_moment(_written(text, self._day_first(text)))
        except ArithmeticError:
            raise ValueError("not a date") from None
