"""Where a record first stood. One that is sent back carries this in a header, and so keeps its event id."""

import re
from dataclasses import replace
from typing import NamedTuple

from aiokafka import ConsumerRecord

HEADER = "tamiz-origin"
_PLACE = r"([A-Za-z0-9._-]{1,249}):([0-9]{1,9}):([0-9]{1,18})"
_EVENT_ID = re.compile(rf"{_PLACE}(?:#[0-9]+)?")
_ORIGIN = re.compile(rf"{_PLACE}@(-?[0-9]{{1,18}})".encode())


class Origin(NamedTuple):
    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"

    def header(self, timestamp: int) -> tuple[str, bytes]:
        """The timestamp goes along because it stands in for a post's missing `created_at`."""
        return HEADER, f"{self}@{timestamp}".encode()


def origin_of(event_id: str) -> Origin | None:
    named = _EVENT_ID.fullmatch(event_id)
    return Origin(named[1], int(named[2]), int(named[3])) if named else None


def place_of(record: ConsumerRecord) -> Origin:
    return Origin(record.topic, record.partition, record.offset)


def as_first_sent(record: ConsumerRecord) -> ConsumerRecord:
    """The record with the place and time of its origin, for the pipeline. Offsets are committed by the real one."""
    for name, value in record.headers:
        if name == HEADER and (named := _ORIGIN.fullmatch(value or b"")):
            partition, offset, timestamp = map(int, named.groups()[1:])
            return replace(record, topic=named[1].decode(), partition=partition, offset=offset, timestamp=timestamp)
    return record
