"""Checking that every post got its event."""

from collections.abc import Iterable

import orjson


class BenchmarkError(Exception):
    """A measurement that cannot be trusted, or cannot be made."""


class Ledger:
    def __init__(self, numbers: Iterable[int]) -> None:
        self.missing = set(numbers)
        self.answered: dict[int, float] = {}
        """When each post's first event came."""
        self.escalated = 0

    def enter(self, value: bytes, at: float) -> None:
        event = orjson.loads(value)
        if (number := int(event["post_id"])) in self.missing and event["label"]:
            self.missing.remove(number)
            self.answered[number] = at
            self.escalated += event.get("model", {}).get("stage") == "full"

    def check(self) -> None:
        if self.missing:
            raise BenchmarkError(f"{len(self.missing)} posts got no event, and {len(self.answered)} did")
