"""One contender's topics and group, seen through librdkafka, which no contender uses to read or write."""

import time
import uuid
from collections.abc import Callable, Iterable

from confluent_kafka import Consumer, ConsumerGroupState, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from benchmarks.speed.ledger import BenchmarkError, Ledger

PARTITIONS = 6
STALL_SECONDS = 180


def wait_for(progress: Callable[[], int], goal: int, what: str) -> None:
    reached, since = -1, time.monotonic()
    while (now := progress()) < goal:
        if now > reached:
            reached, since = now, time.monotonic()
        elif time.monotonic() - since > STALL_SECONDS:
            raise BenchmarkError(f"waited {STALL_SECONDS} s for {what}, with {now} of {goal}")
        time.sleep(0.25)


class Topics:
    def __init__(self, broker: str) -> None:
        self.group = f"speed-{uuid.uuid4().hex[:8]}"
        self.source, self.sink = f"{self.group}.posts", f"{self.group}.labelled"
        config: dict[str, str | int | float | bool] = {"bootstrap.servers": broker, "log_level": 0}
        self._admin = AdminClient(config)
        stamped = {"message.timestamp.type": "LogAppendTime"}
        new = [NewTopic(self.source, PARTITIONS), NewTopic(self.sink, PARTITIONS, config=stamped)]
        for created in self._admin.create_topics(new).values():
            created.result()
        unbounded = {"queue.buffering.max.messages": 0, "enable.idempotence": True, "socket.nagle.disable": True}
        self._bulk, self._prompt = (Producer(config | unbounded | {"linger.ms": linger}) for linger in (20, 0))
        self._reader = Consumer(config | {"group.id": self.group, "enable.auto.commit": False, "fetch.wait.max.ms": 20})
        self._read = [0] * PARTITIONS
        for producer in (self._bulk, self._prompt):
            producer.list_topics(self.source, timeout=STALL_SECONDS)

    def close(self) -> None:
        self._reader.close()

    def send(self, numbers: range, values: Iterable[bytes]) -> None:
        for number, value in zip(numbers, values, strict=True):
            self._bulk.produce(self.source, value, partition=number % PARTITIONS)
        self._bulk.flush(STALL_SECONDS)

    def send_now(self, number: int, value: bytes) -> None:
        self._prompt.produce(self.source, value, partition=number % PARTITIONS)
        self._prompt.poll(0)

    def members(self) -> int:
        """Those that hold partitions, once the group has settled."""
        try:
            group = self._admin.describe_consumer_groups([self.group])[self.group].result()
        except KafkaException:
            return 0
        settled = group.state == ConsumerGroupState.STABLE
        return sum(bool(member.assignment.topic_partitions) for member in group.members) if settled else 0

    def committed(self) -> list[int]:
        """The numbers of the posts that the group has committed, if they were sent in order from 0."""
        places = [TopicPartition(self.source, partition) for partition in range(PARTITIONS)]
        found = self._reader.committed(places, timeout=STALL_SECONDS)
        return [offset * PARTITIONS + place.partition for place in found for offset in range(place.offset)]

    def events(self) -> int:
        places = (TopicPartition(self.sink, partition) for partition in range(PARTITIONS))
        try:
            return sum(self._reader.get_watermark_offsets(place, timeout=STALL_SECONDS)[1] for place in places)
        except KafkaException:  # A new topic has no leader for a moment.
            return 0

    def settle(self, ledger: Ledger) -> None:
        """Enter the events that have come since the last call, at the time that the broker appended each."""
        self._reader.assign([TopicPartition(self.sink, *place) for place in enumerate(self._read)])
        heard = time.monotonic()
        while ledger.missing and time.monotonic() - heard < STALL_SECONDS:
            for message in self._reader.consume(10_000, 0.1):
                if not message.error():
                    # The broker rounds down to a millisecond.
                    ledger.enter(message.value() or b"", (message.timestamp()[1] + 0.5) / 1000)
                    self._read[message.partition() or 0], heard = (message.offset() or 0) + 1, time.monotonic()
        # Fetching would load the broker during the next timing.
        self._reader.unassign()
        ledger.check()
