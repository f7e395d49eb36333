"""Reading the topics into the page's counts and its queue."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Final

from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError

from schemas.alerts import Alert
from stream_app.dashboard.live import Glance, Live
from stream_app.feedback.cases import post_of
from stream_app.feedback.intake import Intake, by_topic
from stream_app.feedback.ledger import Ledger
from stream_app.kafka.clients import Cluster
from stream_app.kafka.reader import Reader, Spans, open_reader
from stream_app.settings import TopicNames

_SLICE: Final = 20_000
_CHECK_SECONDS: Final = 3


def _newest_first(ranges: Spans) -> Iterator[Spans]:
    while any(ranges.values()):
        yield {partition: offsets[-_SLICE:] for partition, offsets in ranges.items()}
        ranges = {partition: offsets[:-_SLICE] for partition, offsets in ranges.items()}


class Feed:
    def __init__(self, cluster: Cluster, topics: TopicNames, ledger: Ledger, live: Live) -> None:
        self._cluster, self._topics, self._ledger, self._live = cluster, topics, ledger, live
        self._intake = Intake(topics, ledger)
        # In this order, a post that is deleted or judged is never shown as waiting while the rest loads.
        self._stages = (
            {topics.deletions_topic},
            {topics.feedback_topic},
            {topics.dead_letter_topic, topics.alerts_topic},
            {topics.review_topic, topics.offensive_topic},
        )
        self.topics = {topics.labelled_topic}.union(*self._stages)
        self.loaded = False
        """Whether the queue holds all that its topics held at the start."""
        self.counted = False
        """Whether the same is true of the counts, and of new models' second thoughts."""
        self.connected = True

    async def run(self) -> None:
        async with open_reader(self._cluster) as reader, open_reader(self._cluster) as second:
            held = await reader.spans(self.topics)

            def within(topics: set[str]) -> Spans:
                return {partition: offsets for partition, offsets in held.items() if partition.topic in topics}

            for stage in self._stages:
                await self._take(reader.read(within(stage)))
            self.loaded = True
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._watch(second))
                    tasks.create_task(self._look_back(second, within({self._topics.labelled_topic})))
                    await self._take(reader.follow(self.topics, {place: span.stop for place, span in held.items()}))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None

    async def _take(self, batches: AsyncIterator[list[ConsumerRecord]]) -> None:
        async for batch in batches:
            for records in by_topic(batch):
                if records[0].topic == self._topics.alerts_topic:
                    self._live.alert(self._intake.parse(Alert, records))
                elif records[0].topic == self._topics.labelled_topic:
                    self._take_labelled(records, fresh=True)
                else:
                    self._intake.take(records)
            # Fetched records come without a pause, and the page must be served meanwhile.
            await asyncio.sleep(0)

    async def _look_back(self, reader: Reader, ranges: Spans) -> None:
        """The labelled topic is by far the longest, and its recent end matters most."""
        for piece in _newest_first(ranges):
            async for records in reader.read(piece):
                self._take_labelled(records, fresh=False)
                await asyncio.sleep(0)
        self.counted = True

    def _take_labelled(self, records: Sequence[ConsumerRecord], fresh: bool) -> None:
        """Only this topic tells that a new model allows a waiting post. So the post must be known by then."""
        events = self._intake.parse(Glance, records)
        self._live.count(events)
        self._ledger.scored((event.event_id, record.timestamp) for event, record in events)
        if fresh and (waiting := [record for event, record in events if event.action != "allow"]):
            self._intake.take(waiting)
        allowed = [(post_of(each.platform, each.post_id), record) for each, record in events if each.action == "allow"]
        if known := self._ledger.known([post for post, _ in allowed]):
            self._intake.take([record for post, record in allowed if post in known])

    async def _watch(self, reader: Reader) -> None:
        """The client waits out a lost broker in silence, which would look like a quiet stream."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            try:
                await asyncio.wait_for(reader.partitions(self.topics), 3 * _CHECK_SECONDS)
                self.connected = True
            except (TimeoutError, KafkaError):
                self.connected = False
