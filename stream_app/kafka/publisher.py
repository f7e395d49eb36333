"""Publishing in batches, and knowing what became of every output."""

import asyncio
import logging
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from math import inf
from typing import NamedTuple, Self

from aiokafka import errors
from confluent_kafka import murmur2

from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.records import Output

log = logging.getLogger(__name__)

_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
# aiokafka has no name for INVALID_RECORD, the answer of a compacted topic to a record without a key.
_ABOUT_THE_RECORD = (*_TOO_LARGE, errors.UnknownError)
_ABOUT_THE_PRODUCER = (
    errors.OutOfOrderSequenceNumber,
    errors.UnknownProducerId,
    errors.ProducerFenced,
    errors.KafkaTimeoutError,
)
# A topic that refuses this many outputs of ordinary size in a row, and takes none, is at fault itself.
_MOST_REFUSALS = 50
_ORDINARY_BYTES = 1024


class Refusal(NamedTuple):
    output: Output
    reason: str


async def _outlast(error: errors.KafkaError, topic: str) -> None:
    """Pause if the error may pass, and raise if it will not."""
    if not (error.retriable or isinstance(error, _ABOUT_THE_PRODUCER)):
        raise BrokerError(f"cannot write to {topic}: {type(error).__name__}") from error
    log.warning("Sending to %s again after %s", topic, type(error).__name__)
    await asyncio.sleep(0.1)


class Publisher:
    """Use with `async with`, from one task at a time. Outputs with one topic and key keep their order."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._batch_bytes: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._in_sequence = True

    async def __aenter__(self) -> Self:
        self._producer = self._cluster.producer()
        await self._producer.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        # Whatever is still queued was given up by its caller, and the broker may be gone.
        closing = asyncio.create_task(self._producer.stop())
        await asyncio.wait([closing], timeout=1)
        closing.cancel()

    async def publish(self, outputs: Iterable[Output]) -> list[Refusal]:
        """Return once the broker has acknowledged every output but those returned, which it refuses to hold.

        This waits out a broker that is down. It raises BrokerError for a fault that no other output would escape.
        """
        await self._replace_producer_if_spent()
        queues = await self._partition(outputs)
        refused: list[Refusal] = []
        while queues:
            await self._replace_producer_if_spent()
            # Also left false if this is cancelled, as nobody then learns whether the batches failed.
            self._in_sequence = False
            sent = await asyncio.gather(*(self._send(*place, queue, refused) for place, queue in queues.items()))
            self._in_sequence = all(sent)
            queues = {place: queue for place, queue in queues.items() if queue}
        return refused

    async def _partition(self, outputs: Iterable[Output]) -> dict[tuple[str, int], deque[Output]]:
        counts: dict[str, int] = {}
        queues: dict[tuple[str, int], deque[Output]] = defaultdict(deque)
        for output in outputs:
            topic, key = output.topic, output.key
            if topic not in counts:
                counts[topic] = await self._count_partitions(topic)
            # The Java client's choice of partition, so that other producers agree with ours.
            queues[topic, random.randrange(counts[topic]) if key is None else murmur2(key, counts[topic])].append(
                output
            )
        return queues

    async def _count_partitions(self, topic: str) -> int:
        while True:
            try:
                return len(await self._producer.partitions_for(topic))
            except errors.KafkaError as error:
                await _outlast(error, topic)

    async def _send(self, topic: str, partition: int, queue: deque[Output], refused: list[Refusal]) -> bool:
        """Send one batch from the head of the queue and take off what is settled. False if the batch failed."""
        batch = self._producer.create_batch()
        limit, size = self._batch_bytes.get(topic, inf), 0
        for output in queue:
            grown = size + len(output.value) + 1
            if (size and grown > limit) or not batch.append(
                timestamp=None, key=output.key, value=output.value, headers=list(output.headers)
            ):
                break
            size = grown
        count = batch.record_count()
        try:
            await (await self._producer.send_batch(batch, topic, partition=partition))
        except _ABOUT_THE_RECORD as error:
            if count == 1:
                refused.append(self._refuse(queue.popleft(), error))
            else:
                # Smaller batches either fit the topic's limit or leave the culprit on its own.
                self._batch_bytes[topic] = size / 2
            return False
        except errors.KafkaError as error:
            await _outlast(error, topic)
            return False
        for _ in range(count):
            queue.popleft()
        self._refusals[topic] = 0
        if queue and topic in self._batch_bytes:
            self._batch_bytes[topic] *= 1.1
        return True

    def _refuse(self, output: Output, error: Exception) -> Refusal:
        cause = "it is too large for the topic" if isinstance(error, _TOO_LARGE) else "the broker finds it invalid"
        if output.key is not None and len(output.value) <= _ORDINARY_BYTES:
            self._refusals[output.topic] += 1
            if self._refusals[output.topic] >= _MOST_REFUSALS:
                raise BrokerError(f"{output.topic} refuses every record ({cause}); check the topic's configuration")
        return Refusal(output, f"{output.topic} refused the output: {cause}")

    async def _replace_producer_if_spent(self) -> None:
        """aiokafka spends sequence numbers on a failed batch, so the broker would refuse all that follow it."""
        while not self._in_sequence:
            await self.__aexit__()
            try:
                await self.__aenter__()
                self._in_sequence = True
            except errors.KafkaConnectionError:
                await asyncio.sleep(1)
