"""The stretch of time to replay, by the records' timestamps."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from schemas.context import ClockOptions
from schemas.moments import read_moment, read_zone

_AGO = re.compile(r"(\d{1,5}(?:\.\d+)?) ?([smhd])")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _read_time(value: object) -> datetime:
    if ago := _AGO.fullmatch(str(value).strip().lower()):
        return datetime.now(UTC) - timedelta(seconds=float(ago[1]) * _UNITS[ago[2]])
    try:
        return read_moment(str(value))
    except ValueError:
        raise ValueError("should be a time such as 2026-03-07T14:30, or an age such as 90s, 15m, 6h or 2d") from None


Time = Annotated[datetime, PlainValidator(_read_time)]


class Period(ClockOptions, frozen=True, defer_build=True):
    since: Time | None = Field(None, description="The start: 2026-03-07T14:30 (in --timezone), or an age such as 6h.")
    until: Time | None = Field(None, description="The end, which is left out. Default: now.")

    @property
    def start(self) -> datetime | None:
        return self._zoned(self.since)

    def bounds(self) -> range:
        """The timestamps that it covers, in milliseconds."""
        start, end = self.start, self._zoned(self.until)
        return range(int(start.timestamp() * 1000) if start else -1, int(end.timestamp() * 1000) if end else 2**63)

    def _zoned(self, moment: datetime | None) -> datetime | None:
        return moment and moment.replace(tzinfo=moment.tzinfo or read_zone(self.timezone))

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.bounds():
            raise ValueError("--since must be earlier than --until")
        return self
