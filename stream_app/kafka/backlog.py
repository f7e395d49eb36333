"""Records that are fetched and not yet handled, and how many of them make the next batch."""

import asyncio
from collections import deque
from collections.abc import Sequence

from aiokafka import ConsumerRecord

# A batch is sized to take this long: enough for the model to fill its own batches, and soon over in a rebalance.
BATCH_SECONDS = 0.5
# A record weighs its bytes plus this, so that one bound holds both the records and the bytes.
RECORD_WEIGHT = 256
LIGHTEST_BATCH = 8 << 10
HEAVIEST_BATCH = 1 << 20


def weight(record: ConsumerRecord) -> int:
    return RECORD_WEIGHT + int(record.serialized_key_size + record.serialized_value_size)


class Backlog:
    """There is no timer: whatever arrived while the last batch was handled is the next one, up to the budget."""

    def __init__(self) -> None:
        self._records: deque[ConsumerRecord] = deque()
        self._weight = 0
        self._taken = 0
        self._budget = LIGHTEST_BATCH
        self._changed = asyncio.Event()
        self.closed = False

    def __len__(self) -> int:
        return len(self._records)

    @property
    def full(self) -> bool:
        return self._weight >= 2 * self._budget

    async def wait_for_room(self) -> None:
        while self.full:
            await self._wait()

    def add(self, records: Sequence[ConsumerRecord]) -> None:
        self._records.extend(records)
        self._weight += sum(map(weight, records))
        self._changed.set()

    async def take(self) -> list[ConsumerRecord]:
        """The next batch, in the order of arrival. It is empty only once the backlog is closed."""
        while not (self._records or self.closed):
            await self._wait()
        batch, self._taken = [], 0
        while self._records and self._taken < self._budget:
            batch.append(record := self._records.popleft())
            self._taken += weight(record)
        self._weight -= self._taken
        self._changed.set()
        return batch

    def pace(self, seconds: float) -> None:
        """Set the budget by how long the last batch took."""
        if self._taken >= self._budget or seconds > BATCH_SECONDS:
            fitting = self._taken * BATCH_SECONDS / max(seconds, 1e-6)
            self._budget = int(max(LIGHTEST_BATCH, min(fitting, 4 * self._budget, HEAVIEST_BATCH)))
            self._changed.set()

    def close(self) -> None:
        """Drop what is waiting. The partitions' next owner fetches it again."""
        self.closed = True
        self._records.clear()
        self._weight = 0
        self._changed.set()

    async def _wait(self) -> None:
        self._changed.clear()
        await self._changed.wait()
