"""Sending the records behind dead letters back to the workers."""

import sys
from base64 import b64decode
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from aiokafka import ConsumerRecord

from schemas.errors import TamizError
from schemas.events import DeadLetter
from stream_app.kafka.clients import Cluster
from stream_app.kafka.groups import commit_offsets, committed_offsets
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.reader import Reader, Spans, open_reader
from stream_app.kafka.records import Output
from stream_app.kafka.topics import ensure_topics
from stream_app.replay.origins import HEADER, Origin, origin_of, place_of
from stream_app.replay.settings import ReplayOptions


class _Letter(NamedTuple):
    record: ConsumerRecord
    size: int | None
    value: bytes | None

    def is_about(self, original: ConsumerRecord) -> bool:
        """A topic that was made anew has other records at the old offsets."""
        value = original.value
        return value is not None and self.size in (None, len(value)) and self.value in (None, value)


class _Return:
    def __init__(self, options: ReplayOptions, originals: Reader, publisher: Publisher) -> None:
        self._options, self._originals, self._publisher = options, originals, publisher
        self._period = options.bounds()
        self._seen: set[Origin] = set()
        self.sent: Counter[str] = Counter()
        self.failed = 0

    async def send(self, records: Sequence[ConsumerRecord]) -> None:
        async for outputs in self._outputs(self._chosen(records)):
            refusals = [] if self._options.dry_run else await self._publisher.publish(outputs)
            self.sent += Counter(each.topic for each in outputs) - Counter(each.topic for each, _ in refusals)
            for output, reason in refusals:
                self._fail(dict(output.headers)[HEADER].decode().partition("@")[0], reason)

    def _chosen(self, records: Sequence[ConsumerRecord]) -> dict[Origin, _Letter]:
        """A record goes back once, however many dead letters it has."""
        letters: dict[Origin, _Letter] = {}
        for record in records:
            if record.timestamp not in self._period:
                continue
            try:
                letter = DeadLetter.model_validate_json(record.value or b"")
                value = None if letter.value_base64 is None else b64decode(letter.value_base64, validate=True)
            except ValueError:
                self._fail(place_of(record), "it is not a dead letter")
                continue
            if self._options.codes and letter.code not in self._options.codes:
                continue
            if not (origin := origin_of(letter.event_id)):
                self._fail(place_of(record), "its event_id names no record")
            elif origin not in self._seen:
                self._seen.add(origin)
                letters[origin] = _Letter(record, letter.size, value)
        return letters

    async def _outputs(self, letters: dict[Origin, _Letter]) -> AsyncIterator[list[Output]]:
        """The original comes first, as only it has the exact key and time. The letter's copy stands in for it."""
        async for batch in self._originals.fetch(set(letters)):
            found = {place_of(each): each for each in batch if letters[place_of(each)].is_about(each)}
            yield [self._output(origin, each, each.value) for origin, each in found.items()]
            for origin in found:
                del letters[origin]
        topics, copies = await self._originals.admin.list_topics(), []
        for origin, letter in letters.items():
            if letter.value is None:
                self._fail(origin, "the record is no longer on its topic, and the dead letter has no copy")
            elif not self._options.into and origin.topic not in topics:
                self._fail(origin, "its topic is gone; name another with --into")
            else:
                copies.append(self._output(origin, letter.record, letter.value))
        yield copies

    def _output(self, origin: Origin, record: ConsumerRecord, value: bytes) -> Output:
        headers = [*(header for header in record.headers if header[0] != HEADER), origin.header(record.timestamp)]
        return Output(self._options.into or origin.topic, record.key, value, headers)

    def _fail(self, place: object, reason: str) -> None:
        self.failed += 1
        print(f"{place}: {reason}", file=sys.stderr)


async def _unsent(reader: Reader, bookmark: str, spans: Spans) -> Spans:
    reached = await committed_offsets(reader.admin, bookmark, list(spans))
    return {
        place: range(offset if span.start < (offset := reached.get(place, 0)) <= span.stop else span.start, span.stop)
        for place, span in spans.items()
    }


async def send_back(cluster: Cluster, options: ReplayOptions) -> bool:
    """Whether all went back. A run that chooses nothing in particular takes up where the last such run ended."""
    chosen = options.since or options.until or options.codes or options.into
    bookmark = None if chosen else f"{options.group}-replay"
    async with open_reader(cluster) as reader, open_reader(cluster) as originals, Publisher(cluster) as publisher:
        # The ends are fixed first, so a record that fails again is not sent round again.
        if not (spans := await reader.spans([options.dead_letter_topic], options.start)):
            raise TamizError(f"there is no topic {options.dead_letter_topic}")
        if bookmark:
            spans = await _unsent(reader, bookmark, spans)
        if options.into and not options.dry_run:
            await ensure_topics(cluster, [options.into])
        returned = _Return(options, originals, publisher)
        async for batch in reader.read(spans):
            await returned.send(batch)
        if bookmark and not options.dry_run:
            await commit_offsets(cluster, bookmark, {place: span.stop for place, span in spans.items()})
    for topic, count in sorted(returned.sent.items()):
        print(f"{'Would send' if options.dry_run else 'Sent'} {count} back to {topic}")
    if returned.failed:
        print(f"Could not send back {returned.failed}; --since tries them again")
    elif not returned.sent:
        print("No dead letters since the last replay" if bookmark else "No such dead letters")
    return not returned.failed
