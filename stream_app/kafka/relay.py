"""At-least-once delivery: fetch, handle, publish, and only then commit.

The three overlap: while one batch is handled, the next is fetched and the last is published. Batches are delivered in
the order they were fetched, so the end of the last delivered batch is always safe to commit.
"""

import asyncio
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError

from stream_app.kafka.backlog import Backlog
from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.driver import Driver
from stream_app.kafka.handler import Handler
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.records import Output
from stream_app.kafka.settings import ConsumerSettings

log = logging.getLogger(__name__)

COMMIT_SECONDS = 0.5
LAG_SECONDS = 1
LEAVE_SECONDS = 2
# Few enough that records of the largest size, however well they compress, cannot flood the memory.
FETCH_RECORDS = 64


class Relay:
    """One member of a consumer group. The topics must exist."""

    def __init__(self, settings: ConsumerSettings, group: str, topics: Iterable[str], handler: Handler) -> None:
        self._settings, self._group, self._topics, self._handler = settings, group, tuple(topics), handler
        self._cluster = Cluster(settings)
        self._publisher = Publisher(self._cluster)
        self._backlog = Backlog()
        self._backlog.close()
        self._work: asyncio.Task[None] | None = None
        self._releasing = asyncio.Lock()
        self._stopping = False
        self._undelivered = 0
        self._delivered: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._progressed = time.monotonic()
        self._joined = False

    @property
    def joined(self) -> bool:
        """Whether the group has taken this member in, with or without partitions, and it is not leaving."""
        return self._joined and not self._stopping

    @property
    def lag(self) -> dict[TopicPartition, int]:
        """For each partition held, the records that are not yet delivered."""
        if not self._ends:
            return {}
        reached = self._driver.positions() | self._delivered
        return {place: max(0, end - reached[place]) for place, end in self._ends.items() if place in reached}

    @property
    def healthy(self) -> bool:
        """False once work has waited for the stall timeout with none delivered. Idle is healthy."""
        return not self._waiting() or time.monotonic() - self._progressed < self._settings.stall_timeout

    async def committed(self, partition: TopicPartition) -> int | None:
        """The offset at which the group resumes a partition, or None if it starts at the earliest."""
        offset: int | None = await self._client.committed(partition)
        return offset

    async def run(self, stop: asyncio.Event) -> None:
        """Deliver until `stop` is set, then drain, commit and leave. Any failure is raised."""
        settings = self._settings
        self._client = self._cluster.consumer(
            group_id=self._group,
            session_timeout_ms=int(settings.session_timeout * 1000),
            # Heartbeats also bring the news of a rebalance, during which the whole group waits.
            heartbeat_interval_ms=300,
            rebalance_timeout_ms=int((settings.drain_timeout + 10) * 1000),
            request_timeout_ms=int((max(settings.drain_timeout, settings.session_timeout) + 20) * 1000),
        )
        self._driver = Driver(self._client, self._topics, self._handler.handle, self._take_over, self._release)
        try:
            async with self._publisher:
                await self._serve(stop)
        except KafkaError as error:
            raise BrokerError(f"Kafka failed the group {self._group}: {error}") from error

    async def _serve(self, stop: asyncio.Event) -> None:
        try:
            async with asyncio.TaskGroup() as self._tasks:
                await self._driver.start()
                chores = (self._fetch(), self._keep_committing(), self._watch_driver())
                running = [self._tasks.create_task(chore) for chore in chores]
                await stop.wait()
                self._stopping = True
                await self._release()
                for task in running:
                    task.cancel()
        except ExceptionGroup as failures:
            self._stopping = True
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(self._commit(), LEAVE_SECONDS)
            failure: Exception = failures
            while isinstance(failure, ExceptionGroup):
                failure = failure.exceptions[0]
            raise failure from failure.__cause__
        finally:
            self._stopping, self._work = True, None
            await asyncio.wait([asyncio.create_task(self._driver.stop())], timeout=LEAVE_SECONDS)

    def _take_over(self, partitions: set[TopicPartition]) -> None:
        """aiokafka starts every assignment from the committed offsets, so nothing is carried over from the last."""
        if self._stopping:
            return
        log.info("Assigned %d partitions", len(partitions))
        self._joined = True
        self._backlog, self._progressed = Backlog(), time.monotonic()
        self._work = self._tasks.create_task(self._work_through(self._backlog, partitions))

    async def _release(self) -> None:
        """Finish the batch in hand and commit. What misses the deadline is left to the next owner."""
        async with self._releasing:
            if self._work is None:
                return
            work, self._work = self._work, None
            self._backlog.close()
            deadline = time.monotonic() + self._settings.drain_timeout
            # The last tenth of the time is kept for the commit.
            await asyncio.wait([work], timeout=self._settings.drain_timeout * 0.9)
            if work.cancel():
                log.warning("Gave up a batch at the drain deadline. It will be handled again")
            try:
                await asyncio.wait_for(self._commit(), deadline - time.monotonic())
            except TimeoutError:
                log.warning("Could not commit in time. Some records will be handled again")
            finally:
                self._delivered, self._committed, self._ends, self._undelivered = {}, {}, {}, 0
            await self._handler.revoked()

    async def _fetch(self) -> None:
        while True:
            await self._backlog.wait_for_room()
            if self._stopping:
                return
            fetched = await self._client.getmany(timeout_ms=200, max_records=FETCH_RECORDS)
            if self._backlog.closed:
                continue
            if not self._waiting():
                self._progressed = time.monotonic()
            for place, records in fetched.items():
                self._delivered.setdefault(place, records[0].offset)
                self._undelivered += len(records)
                self._backlog.add(records)
            if not self._undelivered:
                # Step over transaction markers and aborted records, which would show as lag for ever.
                self._delivered.update(self._driver.positions())

    async def _work_through(self, backlog: Backlog, partitions: set[TopicPartition]) -> None:
        async with asyncio.TaskGroup() as tasks:
            watching, delivery = tasks.create_task(self._watch_lag(partitions)), None
            await self._handler.assigned(partitions)
            while records := await backlog.take():
                started = time.monotonic()
                outputs = await self._driver.process(records)
                backlog.pace(time.monotonic() - started)
                if delivery:
                    await delivery
                delivery = tasks.create_task(self._deliver(records, outputs))
            watching.cancel()

    async def _deliver(self, records: Sequence[ConsumerRecord], outputs: Sequence[Output]) -> None:
        started = time.monotonic()
        if refusals := await self._publisher.publish(outputs):
            substitutes = self._handler.refused(records, refusals)
            if refusals := await self._publisher.publish(substitutes):
                raise BrokerError(refusals[0].reason)
        ends = {(record.topic, record.partition): record.offset + 1 for record in records}
        self._delivered.update({TopicPartition(*place): end for place, end in ends.items()})
        self._undelivered -= len(records)
        self._progressed = time.monotonic()
        self._handler.delivered(records, self._progressed - started)

    async def _commit(self) -> None:
        committed = self._committed
        offsets = {place: end for place, end in self._delivered.items() if committed.get(place) != end}
        if offsets:
            # Either error means that the group has moved on. A new assignment follows.
            with suppress(CommitFailedError, IllegalStateError):
                await self._client.commit(offsets)
                committed.update(offsets)

    async def _keep_committing(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            await self._commit()

    async def _watch_lag(self, partitions: set[TopicPartition]) -> None:
        """Fetches also tell where a partition ends, but they are rare just when the lag matters."""
        while partitions:
            with suppress(KafkaError):
                self._ends = await self._client.end_offsets(list(partitions))
            await asyncio.sleep(LAG_SECONDS)

    async def _watch_driver(self) -> None:
        raise await self._driver.failure()

    def _waiting(self) -> bool:
        return bool(self._undelivered) or any(self.lag.values())
