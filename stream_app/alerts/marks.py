"""From events to marks. A mark says that a post counts against a subject under a rule.

The flagged posts are keyed by target, so one author's are spread over the replicas. Marks bring them together: each
subject belongs to a shard, and a batch's marks travel as one record a shard, which spares Kafka's cost per record.
A record also carries the terms of its rules, so the counts follow from the marks topic alone and can be replayed.
"""

import logging
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any, Final, NamedTuple

import orjson
from aiokafka import ConsumerRecord
from pydantic import ValidationError

from schemas.alerts import SubjectKind
from schemas.events import Event
from schemas.posts import MAX_ID_CHARACTERS
from stream_app.alerts.rules import Rule, Terms
from stream_app.alerts.tally import Hit
from stream_app.kafka.records import Output

log = logging.getLogger(__name__)

SHARDS: Final = 256
TEXT_CHARACTERS: Final = 500
# A wrong time zone puts a post up to 14 hours ahead. Past a day, its time says nothing.
_FURTHEST_AHEAD: Final = 86_400_000
_ORDINARY_BYTES: Final = 4096
_RECORD_BYTES: Final = 128 << 10


class Mark(NamedTuple):
    rule: str
    subject_kind: SubjectKind
    subject: str
    platform: str | None
    text: str | None
    hit: Hit


class Packet(NamedTuple):
    """One record of the marks topic. Times are epoch milliseconds."""

    shard: int
    written: int
    terms: dict[str, Terms]
    marks: list[Mark]

    @classmethod
    def read(cls, value: bytes) -> "Packet":
        shard, written, terms, marks = orjson.loads(value)
        return cls(
            shard,
            written,
            {rule: Terms(*each) for rule, each in dict(terms).items()},
            [Mark(rule, kind, subject, site, text, tuple(hit)) for rule, kind, subject, site, text, hit in marks],
        )


class Marker:
    def __init__(self, rules: Sequence[Rule], topic: str, with_text: bool) -> None:
        self._rules, self._topic, self._with_text = rules, topic, with_text
        self._terms = {rule.name: tuple(rule.terms) for rule in rules}

    def mark(self, records: Sequence[ConsumerRecord], now: int) -> tuple[list[Output], int]:
        """The records for the marks topic, and how many of those given were not events."""
        shards: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        unreadable = []
        for record in records:
            try:
                event = Event.model_validate_json(record.value or b"")
            except ValidationError:
                unreadable.append(record)
                continue
            if len(record.value) > _ORDINARY_BYTES and _oversized(event):
                unreadable.append(record)
            elif event.action != "allow":
                self._add(shards, event, record.timestamp if 0 < record.timestamp < now else now)
        if unreadable:
            first = unreadable[0]
            place = f"{first.topic}:{first.partition}:{first.offset}"
            log.warning("Skipped %d records that are not events; the first is %s", len(unreadable), place)
        return [output for shard in shards for output in self._pack(shard, now, shards[shard])], len(unreadable)

    def _add(self, shards: dict[int, list[tuple[Any, ...]]], event: Event, received: int) -> None:
        post = event.post_id, event.author_id, event.instance
        hit: Hit = _event_time(event, received), *post, event.event_id, event.target_id, event.label, event.score
        text = event.text[:TEXT_CHARACTERS] if self._with_text and event.text else None
        for rule in self._rules:
            if rule.matches(event) and (subject := rule.subject(event)):
                # In the order of Mark, since orjson does not write named tuples.
                shards[zlib.crc32(subject[1].encode()) % SHARDS].append(
                    (rule.name, *subject, event.platform, text, hit)
                )

    def _pack(self, shard: int, now: int, marks: list[tuple[Any, ...]]) -> Iterator[Output]:
        value = orjson.dumps((shard, now, {mark[0]: self._terms[mark[0]] for mark in marks}, marks))
        if len(value) <= _RECORD_BYTES or len(marks) == 1:
            yield Output(self._topic, b"%d" % shard, value)
        else:
            half = len(marks) // 2
            yield from self._pack(shard, now, marks[:half])
            yield from self._pack(shard, now, marks[half:])


def _event_time(event: Event, received: int) -> int:
    if created := event.context.created_at:
        moment = round((created if created.tzinfo else created.replace(tzinfo=UTC)).timestamp() * 1000)
        if 0 < moment <= received + _FURTHEST_AHEAD:
            return moment
    return received


def _oversized(event: Event) -> bool:
    """No worker writes such names, and an alert that quoted them might not fit its topic."""
    names = (
        *(event.event_id, event.post_id, event.author_id, event.target_id, event.thread_id),
        *(event.platform, event.instance, event.target_instance, event.label),
    )
    return len("".join(filter(None, names))) > len(names) * MAX_ID_CHARACTERS
