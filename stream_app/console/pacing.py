"""Holding a sender to a rate."""

import asyncio
import sys
import time

_STEPS_A_SECOND = 20


class Pace:
    """With no rate, there is no waiting."""

    def __init__(self, rate: float | None) -> None:
        self._rate, self._due = rate, 0.0
        self.step = max(1, int(rate / _STEPS_A_SECOND)) if rate else sys.maxsize
        """How many to send at a time, for an even flow."""

    async def wait(self, count: int) -> None:
        """Return when `count` more may be sent. Time spent idle is not made up for."""
        if self._rate:
            now = time.monotonic()
            start = max(self._due, now)
            self._due = start + count / self._rate
            await asyncio.sleep(start - now)
