"""From Kafka records to the ledger."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import TypeVar

from aiokafka import ConsumerRecord
from pydantic import BaseModel, ValidationError

from schemas.events import DeadLetter, Deletion, Event
from schemas.verdicts import Verdict
from stream_app.feedback.ledger import Ledger
from stream_app.settings import TopicNames

log = logging.getLogger(__name__)

Message = TypeVar("Message", bound=BaseModel)


def by_topic(batch: Sequence[ConsumerRecord]) -> list[list[ConsumerRecord]]:
    return [list(records) for _, records in groupby(batch, lambda record: record.topic)]


class Intake:
    def __init__(self, topics: TopicNames, ledger: Ledger) -> None:
        self._topics, self._ledger = topics, ledger
        self.unreadable: Counter[str] = Counter()

    def parse(self, shape: type[Message], records: Sequence[ConsumerRecord]) -> list[tuple[Message, ConsumerRecord]]:
        """Any producer can write to a topic, so a record of another shape is counted and passed over."""
        parsed = []
        for record in records:
            try:
                parsed.append((shape.model_validate_json(record.value or b""), record))
            except ValidationError:
                self.unreadable[record.topic] += 1
                if (count := self.unreadable[record.topic]).bit_count() == 1:
                    place = f"{record.topic}:{record.partition}:{record.offset}"
                    log.warning("Passed over %s, which is not in its topic's shape (%d so far)", place, count)
        return parsed

    def take(self, records: Sequence[ConsumerRecord]) -> None:
        """Records of one topic."""
        topics, ledger, topic = self._topics, self._ledger, records[0].topic
        if topic == topics.deletions_topic:
            for deletion, _ in self.parse(Deletion, records):
                ledger.delete(deletion)
        elif topic == topics.feedback_topic:
            for verdict, _ in self.parse(Verdict, records):
                ledger.record(verdict)
        elif topic == topics.dead_letter_topic:
            ledger.add((letter, record.timestamp) for letter, record in self.parse(DeadLetter, records))
        else:
            ledger.add((event, record.timestamp) for event, record in self.parse(Event, records))
