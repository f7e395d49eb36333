"""Reading topics by offset, as no member of any group."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from itertools import zip_longest

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from stream_app.kafka.clients import BrokerError, Cluster

Spans = dict[TopicPartition, range]
"""The offsets of each partition that are meant."""

STALL_SECONDS = 60
NEW_PARTITION_SECONDS = 2
BATCH_RECORDS = 512
# Reading through this many unwanted records costs less than a seek.
_LONGEST_GAP = 1000


def _runs(offsets: Iterable[int]) -> list[range]:
    runs: list[range] = []
    for offset in sorted(offsets):
        start = runs.pop().start if runs and offset - runs[-1].stop <= _LONGEST_GAP else offset
        runs.append(range(start, offset + 1))
    return runs


class Reader:
    """Does one `read`, `fetch` or `follow` at a time. It creates no topic, and never sees an aborted record."""

    def __init__(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer) -> None:
        self.admin, self._consumer = admin, consumer

    async def partitions(self, topics: Iterable[str]) -> list[TopicPartition]:
        """A topic that does not exist has none."""
        existing = sorted(set(topics) & set(await self.admin.list_topics()))
        described = await self.admin.describe_topics(existing) if existing else []
        return sorted(
            TopicPartition(topic["topic"], each["partition"]) for topic in described for each in topic["partitions"]
        )

    async def spans(self, topics: Iterable[str], since: datetime | None = None) -> Spans:
        """What each partition holds now; with `since`, from its first record that is no older."""
        if not (places := await self.partitions(topics)):
            return {}
        self._consumer.assign(places)
        self._consumer.pause(*places)
        starts, ends = await self._consumer.beginning_offsets(places), await self._consumer.end_offsets(places)
        if since:
            found = await self._consumer.offsets_for_times(dict.fromkeys(places, max(0, int(since.timestamp() * 1000))))
            starts = {place: first.offset if (first := found.get(place)) else ends[place] for place in places}
        return {place: range(starts[place], ends[place]) for place in places}

    async def read(self, spans: Spans) -> AsyncIterator[list[ConsumerRecord]]:
        """Every record of the spans, in batches. Each partition's come in order."""
        unread = {place: span for place, span in spans.items() if span}
        reached, moved = self._seek({place: span.start for place, span in unread.items()}), time.monotonic()
        while unread:
            if batch := [each for each in await self._poll() if each.offset in spans[each.topic, each.partition]]:
                yield batch
            # A span may end in transaction markers, so it is the position that tells when it is read.
            if (positions := await self._positions(reached)) != reached:
                reached, moved = positions, time.monotonic()
            elif time.monotonic() - moved > STALL_SECONDS:
                raise BrokerError(f"Kafka has sent nothing of {min(unread).topic} for {STALL_SECONDS} s")
            for place in [place for place, span in unread.items() if reached[place] >= span.stop]:
                self._consumer.pause(place)
                del unread[place]

    async def latest(self, spans: Spans, count: int) -> list[ConsumerRecord]:
        """The newest records of the spans, oldest first."""
        records: list[ConsumerRecord] = []
        # Twice as many offsets, since a transaction's marker takes one too.
        async for batch in self.read({place: span[-2 * count :] for place, span in spans.items() if count}):
            records = sorted(records + batch, key=lambda record: record.timestamp)[-count:]
        return records

    async def fetch(self, wanted: Collection[tuple[str, int, int]]) -> AsyncIterator[list[ConsumerRecord]]:
        """The records at these topics, partitions and offsets, if they are still there."""
        held, offsets = await self.spans({topic for topic, _, _ in wanted}), defaultdict(list)
        for topic, partition, offset in wanted:
            if offset in held.get(place := TopicPartition(topic, partition), ()):
                offsets[place].append(offset)
        for runs in zip_longest(*map(_runs, offsets.values()), fillvalue=range(0)):
            async for batch in self.read(dict(zip(offsets, runs, strict=True))):
                if found := [each for each in batch if (each.topic, each.partition, each.offset) in wanted]:
                    yield found

    async def follow(
        self, topics: Collection[str], starts: Mapping[TopicPartition, int]
    ) -> AsyncIterator[list[ConsumerRecord]]:
        """Records from `starts` on, for ever. Other partitions, also those made later, are read from their first."""
        known, looked = self._seek(starts), 0.0
        while True:
            if time.monotonic() - looked > NEW_PARTITION_SECONDS:
                if added := await self._added(topics, known):
                    known = self._seek(dict.fromkeys(added, 0) | await self._positions(known))
                looked = time.monotonic()
            if batch := await self._poll():
                yield batch

    async def _added(self, topics: Collection[str], known: Collection[TopicPartition]) -> set[TopicPartition]:
        try:
            return set(await self.partitions(topics)).difference(known)
        except KafkaError:  # The broker is away. Following goes on when it is back.
            return set()

    def _seek(self, starts: Mapping[TopicPartition, int]) -> dict[TopicPartition, int]:
        self._consumer.assign(list(starts))
        for place, offset in starts.items():
            self._consumer.seek(place, offset)
        return dict(starts)

    async def _positions(self, places: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        return {place: await self._consumer.position(place) for place in places}

    async def _poll(self) -> list[ConsumerRecord]:
        fetched = await self._consumer.getmany(timeout_ms=100, max_records=BATCH_RECORDS)
        return [record for records in fetched.values() for record in records]


@asynccontextmanager
async def assignable(consumer: AIOKafkaConsumer) -> AsyncIterator[AIOKafkaConsumer]:
    """In place of `async with`. While aiokafka's fetcher drops an assignment, it swallows the order to stop."""
    try:
        await consumer.start()
        yield consumer
    finally:
        consumer.unsubscribe()
        await asyncio.sleep(0.01)
        stopping = asyncio.create_task(consumer.stop())
        while not (await asyncio.wait([stopping], timeout=1))[0]:
            stopping.cancel()  # This reaches the fetcher, which `stop` is awaiting.


@asynccontextmanager
async def open_reader(cluster: Cluster) -> AsyncIterator[Reader]:
    try:
        async with cluster.admin() as admin, assignable(cluster.consumer()) as consumer:
            yield Reader(admin, consumer)
    except KafkaError as error:
        raise BrokerError(f"cannot read from Kafka: {error}") from error
