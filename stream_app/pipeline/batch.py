"""What goes into the pipeline, and what comes out."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from schemas.context import model_context
from schemas.events import DeadLetter, Deletion
from schemas.posts import Fields
from stream_app.kafka.records import Output


class KafkaRecord(Protocol):
    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int | None: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...


@dataclass(slots=True)
class Record:
    """One unit of input: a Kafka record, a file's row, or an item of an HTTP request."""

    event_id: str
    value: bytes | Fields | None
    """JSON, or an object already parsed."""
    platform: str | None = None
    key: bytes | None = None
    received: datetime | None = None
    """Stands in for a missing `created_at`."""
    default_id: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class Outcome:
    """Everything is in input order. Each `_sources` list gives the place, in the batch, of each item's record."""

    events: list[Fields] = field(default_factory=list)
    event_sources: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """The text of each event, also when the privacy setting leaves it out."""
    dead_letters: list[DeadLetter] = field(default_factory=list)
    dead_letter_sources: list[int] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    deletion_sources: list[int] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    shed: int = 0
    outputs: list[Output] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def contexts(self) -> list[Fields]:
        return [model_context(event["context"]) for event in self.events]

    @property
    def labels(self) -> Counter[str]:
        return Counter([event["label"] for event in self.events])

    @property
    def actions(self) -> Counter[str]:
        return Counter([event["action"] for event in self.events])

    @property
    def stages(self) -> Counter[str]:
        return Counter([event["model"]["stage"] for event in self.events])
