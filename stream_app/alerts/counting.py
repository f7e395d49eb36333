"""Counting the marks of the partitions that this replica holds, and picking up where their last owner stopped."""

import asyncio
import logging
import struct
from collections.abc import Mapping, Sequence
from typing import Final

from aiokafka import ConsumerRecord, TopicPartition

from schemas.errors import TamizError
from stream_app.alerts.ledger import Ledger, Snapshot
from stream_app.alerts.marks import SHARDS, Packet
from stream_app.alerts.metrics import AlertMetrics
from stream_app.alerts.raising import alert_for
from stream_app.alerts.settings import AlertOptions
from stream_app.kafka.clients import Cluster
from stream_app.kafka.reader import Reader, open_reader
from stream_app.kafka.records import Output

log = logging.getLogger(__name__)

_SNAPSHOT_HEAD: Final = struct.Struct(">iiqq")
_RECENT_ALERTS: Final = 2000


class Counting:
    def __init__(self, options: AlertOptions, metrics: AlertMetrics) -> None:
        self._options, self._metrics = options, metrics
        self._ledgers: dict[int, Ledger] = {}
        self._published: set[bytes] = set()
        self._short_of_memory = False
        metrics.memory.set_function(lambda: sum(ledger.weight for ledger in self._ledgers.values()))

    def count(self, records: Sequence[ConsumerRecord]) -> list[Output]:
        """The alerts that these marks raise, and the snapshots that are due."""
        # Snapshots come first, so they hold only earlier batches. The relay publishes this batch once those are
        # acknowledged, so no snapshot can start a cool-down for an alert that is then lost.
        outputs = [
            self._saved(partition, snapshot)
            for partition in {record.partition for record in records}
            for snapshot in self._ledgers[partition].snapshots()
        ]
        for record in records:
            if packet := _packet(record):
                for mark, window in self._ledgers[record.partition].apply(record.offset, packet):
                    alert = alert_for(mark, window, packet.terms[mark.rule], packet.written)
                    if (id := alert.alert_id.encode()) not in self._published:
                        self._metrics.alerts.labels(alert.rule).inc()
                        key, value = alert.subject.encode(), alert.model_dump_json().encode()
                        headers = ("alert_id", id), ("rule", alert.rule.encode())
                        outputs.append(Output(self._options.alerts_topic, key, value, headers))
        self._report_evictions()
        return outputs

    def forget(self) -> None:
        self._ledgers = {}

    async def take_over(self, resume_at: Mapping[int, int]) -> None:
        """Bring each of these partitions' ledgers to its committed offset, and drop the others."""
        self._ledgers = {
            partition: ledger
            for partition, ledger in self._ledgers.items()
            if ledger.offset == resume_at.get(partition)
        }
        if not resume_at:
            return
        async with open_reader(Cluster(self._options)) as reader:
            if missing := {partition: at for partition, at in resume_at.items() if partition not in self._ledgers}:
                self._ledgers |= await self._rebuild(reader, missing)
            # The last owner may have published alerts and died before its commit. They are about to be met again.
            spans = await reader.spans([self._options.alerts_topic])
            recent = reader.read({place: span[-_RECENT_ALERTS:] for place, span in spans.items()})
            self._published = {dict(each.headers).get("alert_id", b"") async for batch in recent for each in batch}

    async def _rebuild(self, reader: Reader, resume_at: Mapping[int, int]) -> dict[int, Ledger]:
        options = self._options
        saved: dict[int, dict[int, Snapshot]] = {partition: {} for partition in resume_at}
        async for batch in reader.read(await reader.spans([options.state_topic])):
            for record in batch:
                partition, shard, offset, replay_from = _SNAPSHOT_HEAD.unpack_from(record.value)
                # A replica that was frozen may write an old snapshot after its successor's.
                if partition in saved and (shard not in saved[partition] or saved[partition][shard].offset <= offset):
                    saved[partition][shard] = Snapshot(shard, offset, replay_from, record.value[_SNAPSHOT_HEAD.size :])
        held = await reader.spans([options.marks_topic])
        ledgers, unsaved = {}, {}
        for partition, snapshots in saved.items():
            place = TopicPartition(options.marks_topic, partition)
            ledgers[partition] = Ledger((options.alerts_memory << 20) // SHARDS)
            for snapshot in snapshots.values():
                if snapshot.offset > held[place].stop:
                    raise TamizError(f"{options.marks_topic} has been reset, so delete {options.state_topic} too")
                ledgers[partition].restore(snapshot)
                await asyncio.sleep(0)
            start = max((snapshot.replay_from for snapshot in snapshots.values()), default=0)
            unsaved[place] = range(max(start, held[place].start), min(resume_at[partition], held[place].stop))
        async for batch in reader.read(unsaved):
            for record in batch:
                if packet := _packet(record):
                    ledgers[record.partition].apply(record.offset, packet)
            await asyncio.sleep(0)
        for partition, ledger in ledgers.items():
            ledger.replayed(resume_at[partition])
        return ledgers

    def _saved(self, partition: int, snapshot: Snapshot) -> Output:
        head = _SNAPSHOT_HEAD.pack(partition, snapshot.shard, snapshot.offset, snapshot.replay_from)
        return Output(self._options.state_topic, b"%d:%d" % (partition, snapshot.shard), head + snapshot.tallies)

    def _report_evictions(self) -> None:
        for ledger in self._ledgers.values():
            if ledger.evicted and not self._short_of_memory:
                self._short_of_memory = True
                log.warning("Forgetting the quietest subjects before their windows end; raise alerts_memory")
            self._metrics.evicted.inc(ledger.evicted)
            ledger.evicted = 0


def _packet(record: ConsumerRecord) -> Packet | None:
    try:
        return Packet.read(record.value)
    except (ValueError, TypeError):
        log.warning("Skipped %s:%d:%d, which Tamiz did not write", record.topic, record.partition, record.offset)
        return None
