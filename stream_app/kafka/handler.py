"""What a relay asks of the code that it feeds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.kafka.clients import BrokerError
from stream_app.kafka.publisher import Refusal
from stream_app.kafka.records import Output


class Handler(ABC):
    """These run on the event loop, which also sends the heartbeats: move long computation to a thread.

    If one raises, the relay stops, and nothing that was not delivered is committed.
    """

    @abstractmethod
    async def handle(self, records: Sequence[ConsumerRecord]) -> Sequence[Output]:
        """The outputs of a batch. There is one call at a time, and a partition's records come in order."""

    async def assigned(self, partitions: set[TopicPartition]) -> None:
        """Build state for these partitions. Their records follow, from the committed offsets, once this returns."""
        return

    async def revoked(self) -> None:
        """Drop all state: every rebalance takes every partition. What was delivered has been committed."""
        return

    def refused(self, records: Sequence[ConsumerRecord], refusals: Sequence[Refusal]) -> Sequence[Output]:
        """What to publish in place of outputs that the broker will not hold."""
        raise BrokerError(refusals[0].reason)

    def delivered(self, records: Sequence[ConsumerRecord], publish_seconds: float) -> None:
        """The broker has acknowledged every output of these records."""
        return
