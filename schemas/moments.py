"""Timestamps as platforms spell them, and time zones by name."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TWITTER = re.compile(rf"\w{{3}} ({'|'.join(_MONTHS)}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{{4}}) (\d{{4}})")
# Eight digits are a date, 20260307; nine or more are a count since 1970.
_COUNT = re.compile(r"\d{9,19}(\.\d+)?")


def from_epoch(count: float) -> datetime:
    """Seconds since 1970, or thousandths, millionths or billionths: whichever falls before the year 5138."""
    if not 0 <= count < 1e20:
        raise ValueError("not a time")
    while count >= 1e11:
        count /= 1000
    return _EPOCH + timedelta(0, count)


def from_milliseconds(count: int | None) -> datetime | None:
    """A Kafka record's timestamp, which its producer may have left out or set to anything."""
    return datetime.fromtimestamp(count / 1000, UTC) if count and 0 < count < 1e14 else None


def read_moment(value: object) -> datetime:
    """ISO 8601, Twitter's form or an epoch count. The result has no zone if the value had none."""
    if isinstance(value, str):
        value = value.strip()
        if twitter := _TWITTER.fullmatch(value):
            month, day, clock, offset, year = twitter.groups()
            value = f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{clock}{offset}"
        elif _COUNT.fullmatch(value):
            return from_epoch(float(value))
        value = datetime.fromisoformat(value.upper().replace(" UTC", "Z"))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        return from_epoch(value)
    # The first and last years overflow on moving to another zone, and stand for "unknown" in several languages.
    if not isinstance(value, datetime) or not 1 < value.year < 9999:
        raise ValueError("not a time")
    return value


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


_zones: dict[str, ZoneInfo] = {}


def read_zone(name: str) -> ZoneInfo:
    """An IANA zone, in any letter case."""
    key = name.strip().lower()
    if key not in _zones:
        spelt = "UTC" if key == "utc" else _zone_names().get(key)
        if spelt is None:
            raise ValueError("not an IANA time zone, such as Europe/Madrid or UTC")
        _zones[key] = ZoneInfo(spelt)
    return _zones[key]
