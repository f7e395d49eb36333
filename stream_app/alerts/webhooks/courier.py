"""One webhook's own consumer group on the alerts topic. The topic is its queue, and its offsets are its progress.

It does not use the relay, which commits whole batches: a webhook that takes an alert a second would get most of a
batch again after each restart.
"""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from typing import Final

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import ValidationError

from schemas.alerts import Alert
from stream_app.alerts.metrics import AlertMetrics
from stream_app.alerts.settings import AlertOptions
from stream_app.alerts.webhooks.endpoint import Endpoint
from stream_app.alerts.webhooks.sender import REQUEST_SECONDS, Sender
from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.groups import commit_offsets, committed_offsets
from stream_app.kafka.reader import open_reader

log = logging.getLogger(__name__)

_MOST_REFUSED: Final = 16
_CLOSING_SECONDS: Final = 2


class Courier(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, endpoint: Endpoint, options: AlertOptions, metrics: AlertMetrics) -> None:
        self._endpoint, self._options, self._cluster = endpoint, options, Cluster(options)
        self._group = f"{options.alerts_group}.webhook.{endpoint.name}"
        self._sender = Sender(endpoint)
        self._requests = {
            result: metrics.requests.labels(endpoint.name, result) for result in ("delivered", "refused", "failed")
        }
        self._skipped = metrics.skipped.labels(endpoint.name)
        self._requesting = asyncio.Lock()
        self._work: asyncio.Task[None] | None = None
        self._settled: dict[TopicPartition, int] = {}
        self._stopping = False

    async def enrol(self) -> None:
        """Start a new webhook at the end of the topic, or it would get every alert of the past."""
        async with open_reader(self._cluster) as reader:
            # The ends are read first. If another replica enrols meanwhile, they still precede its first alert.
            spans = await reader.spans([self._options.alerts_topic])
            if not await committed_offsets(reader.admin, self._group, list(spans)):
                with suppress(KafkaError):  # The other replica's group is already running.
                    await commit_offsets(
                        self._cluster, self._group, {place: span.stop for place, span in spans.items()}
                    )

    async def run(self, stop: asyncio.Event) -> None:
        session_timeout = self._options.session_timeout
        self._consumer = consumer = self._cluster.consumer(
            group_id=self._group,
            session_timeout_ms=int(session_timeout * 1000),
            heartbeat_interval_ms=300,
            rebalance_timeout_ms=3 * REQUEST_SECONDS * 1000,
            request_timeout_ms=int((session_timeout + 4 * REQUEST_SECONDS) * 1000),
            # Waiting on a dead webhook is no reason to leave the group.
            max_poll_interval_ms=2**31 - 1,
        )
        try:
            async with self._sender.session() as self._session, asyncio.TaskGroup() as self._tasks:
                consumer.subscribe([self._options.alerts_topic], listener=self)
                await consumer.start()
                await stop.wait()
                self._stopping = True
                await self.on_partitions_revoked(set())
        except* KafkaError as failures:
            raise BrokerError(f"Kafka failed the group {self._group}: {failures.exceptions[0]}") from None
        finally:
            self._stopping = True
            await asyncio.wait([asyncio.create_task(consumer.stop())], timeout=_CLOSING_SECONDS)

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        if not self._stopping:
            self._work = self._tasks.create_task(self._deliver())

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Let a request under way finish, and commit, so that the next owner repeats nothing."""
        if work := self._work:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._options.drain_timeout), self._requesting:
                    pass
            work.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._commit(), _CLOSING_SECONDS)
            self._work, self._settled = None, {}

    async def _deliver(self) -> None:
        """A refused alert waits, uncommitted, while later ones are tried: the fault may be the webhook's or its own."""
        refused: deque[Alert] = deque()
        read: dict[TopicPartition, int] = {}
        while True:
            await self._sender.wait_turn()
            record = await self._next(waiting=len(refused))
            if record:
                read[TopicPartition(record.topic, record.partition)] = record.offset + 1
            if alert := self._wanted(record) if record else refused.popleft():
                if not await self._offer(alert):
                    refused.append(alert)
                    continue
                while refused:
                    if not await self._offer(alert := refused.popleft()):
                        self._skipped.inc()
                        log.error("The webhook %s takes other alerts but not %s", self._endpoint.name, alert.alert_id)
            if not refused:
                self._settled |= read
                await self._commit()

    async def _next(self, waiting: int) -> ConsumerRecord | None:
        if not waiting:
            return await self._consumer.getone()
        fetched = await self._consumer.getmany(timeout_ms=200, max_records=1) if waiting < _MOST_REFUSED else {}
        return next((records[0] for records in fetched.values()), None)

    def _wanted(self, record: ConsumerRecord) -> Alert | None:
        try:
            alert = Alert.model_validate_json(record.value or b"")
        except ValidationError:
            log.warning("Skipped %s:%d:%d, which is not an alert", record.topic, record.partition, record.offset)
            return None
        return alert if self._endpoint.rules is None or alert.rule in self._endpoint.rules else None

    async def _offer(self, alert: Alert) -> bool:
        """Try until the webhook takes the alert or refuses it."""
        while True:
            await self._sender.wait_turn()
            async with self._requesting:
                result = await self._sender.send(self._session, alert)
            self._requests[result].inc()
            if result != "failed":
                return result == "delivered"

    async def _commit(self) -> None:
        # A failed commit only repeats alerts, and the next one covers it.
        with suppress(KafkaError):
            if self._settled:
                await self._consumer.commit(dict(self._settled))
