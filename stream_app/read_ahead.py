"""Batches from a source that may pause: whatever has arrived is the next batch, so no item waits for a later one."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class ReadAhead(Generic[Item]):
    """Reads on a thread of its own, at most `capacity` ahead as measured by `weigh`."""

    def __init__(self, items: Iterator[Item], weigh: Callable[[Item], int], capacity: int) -> None:
        self._queue: deque[tuple[Item, int]] = deque()
        self._changed = threading.Condition()
        self._held, self._ended = 0, False
        self._error: Exception | None = None
        threading.Thread(target=self._read, args=(items, weigh, capacity), name="read-ahead", daemon=True).start()

    def _read(self, items: Iterator[Item], weigh: Callable[[Item], int], capacity: int) -> None:
        try:
            for item in items:
                weight = weigh(item)
                with self._changed:
                    self._queue.append((item, weight))
                    self._held += weight
                    self._changed.notify()
                    while self._held >= capacity:
                        self._changed.wait()
        except Exception as error:
            self._error = error
        self.close()

    def close(self) -> None:
        """Let `take` return without waiting for more."""
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def take(self, weight: int) -> list[Item]:
        """At least one item, and about `weight` at most. Empty at the end; the source's error is raised in its turn."""
        batch: list[Item] = []
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._ended)
            while self._queue and weight > 0:
                item, own = self._queue.popleft()
                batch.append(item)
                weight -= own
                self._held -= own
            self._changed.notify()
        if not batch and self._error:
            raise self._error
        return batch
