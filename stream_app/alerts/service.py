"""The alerting service: one relay over the flagged posts and their marks, and a consumer for each webhook."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Final

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.alerts.counting import Counting
from stream_app.alerts.marks import Marker
from stream_app.alerts.metrics import AlertMetrics
from stream_app.alerts.rule_file import read_rules
from stream_app.alerts.settings import AlertOptions
from stream_app.alerts.webhooks.courier import Courier
from stream_app.api.server import create_app, listening
from stream_app.kafka.clients import Cluster
from stream_app.kafka.handler import Handler
from stream_app.kafka.publisher import Refusal
from stream_app.kafka.records import Output
from stream_app.kafka.relay import Relay
from stream_app.kafka.topics import ensure_topics

log = logging.getLogger(__name__)

# Kafka never compacts the segment that it is writing, and a replica that takes over reads the whole topic.
_COMPACTED: Final = {"cleanup.policy": "compact", "segment.bytes": str(8 << 20), "segment.ms": "86400000"}


class Alerter(Handler):
    def __init__(self, options: AlertOptions) -> None:
        self._options = options
        rules, webhooks = read_rules(options.rules)
        self._metrics = metrics = AlertMetrics()
        self._marker = Marker(rules, options.marks_topic, with_text=any(webhook.text for webhook in webhooks))
        self._counting = Counting(options, metrics)
        self._couriers = [Courier(webhook, options, metrics) for webhook in webhooks]
        self._relay = Relay(options, options.alerts_group, (options.offensive_topic, options.marks_topic), self)
        self._restored = False
        self._undelivered = 0
        metrics.lag.set_function(lambda: sum(self._relay.lag.values()))
        for rule in rules:
            metrics.alerts.labels(rule.name)
        log.info("Rules: %s", ", ".join(rule.name for rule in rules))

    @property
    def ready(self) -> bool:
        return self._relay.joined and self._restored

    async def run(self, stop: asyncio.Event) -> None:
        options = self._options
        cluster = Cluster(options)
        async with AsyncExitStack() as stack:
            if options.http_port is not None:
                app = create_app(None, lambda: self._relay.healthy, lambda: self.ready, self._metrics.registry)
                await stack.enter_async_context(listening(app, options))
            await cluster.check()
            topics = options.offensive_topic, options.alerts_topic, options.marks_topic, options.state_topic
            await ensure_topics(cluster, topics, {options.state_topic: _COMPACTED})
            for courier in self._couriers:
                await courier.enrol()
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._relay.run(stop))
                    for courier in self._couriers:
                        tasks.create_task(courier.run(stop))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None

    async def handle(self, records: Sequence[ConsumerRecord]) -> Sequence[Output]:
        # This never yields, so a rebalance cannot leave a batch half counted.
        self._undelivered += 1
        marks_topic = self._options.marks_topic
        events = [record for record in records if record.topic != marks_topic]
        marks, unreadable = self._marker.mark(events, round(time.time() * 1000))
        self._metrics.events.inc(len(events))
        self._metrics.unreadable.inc(unreadable)
        return marks + self._counting.count([record for record in records if record.topic == marks_topic])

    async def assigned(self, partitions: set[TopicPartition]) -> None:
        marks = [place for place in partitions if place.topic == self._options.marks_topic]
        await self._counting.take_over({place.partition: await self._relay.committed(place) or 0 for place in marks})
        self._restored = True

    async def revoked(self) -> None:
        """Unless a batch was given up, the ledgers are kept: one that comes back need not be read again."""
        if self._undelivered:
            self._counting.forget()
        self._restored, self._undelivered = False, 0

    def delivered(self, records: Sequence[ConsumerRecord], publish_seconds: float) -> None:
        self._undelivered -= 1

    def refused(self, records: Sequence[ConsumerRecord], refusals: Sequence[Refusal]) -> Sequence[Output]:
        """A lost snapshot costs some counts after a restart, while stopping would cost every alert."""
        if essential := [each for each in refusals if each.output.topic != self._options.state_topic]:
            return super().refused(records, essential)
        log.error("Some counts would not survive a restart, as %s", refusals[0].reason)
        return []
