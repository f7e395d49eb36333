"""Writing verdicts. The ledger learns of one only when the broker has acknowledged it."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from schemas.events import DeadLetter, Event
from schemas.verdicts import Verdict
from stream_app.feedback.ledger import Ledger
from stream_app.kafka.clients import BrokerError
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.records import Output


def _verdict(**fields: object) -> Verdict:
    return Verdict.model_validate({"verdict_id": str(uuid4()), "decided_at": datetime.now(UTC)} | fields)


def judgement(item: Event | DeadLetter, label: str | None, moderator: str, replaces: Verdict | None) -> Verdict:
    agrees = isinstance(item, Event) and item.label == label
    # It must come after the one that it replaces, even if another replica's clock is ahead.
    earliest = [replaces.decided_at + timedelta(milliseconds=1)] if replaces else []
    return _verdict(
        decision="dismissed" if label is None else "confirmed" if agrees else "corrected",
        post_id=item.post_id,
        platform=item.platform,
        label=label,
        moderator=moderator,
        decided_at=max([datetime.now(UTC), *earliest]),
        **{"event" if isinstance(item, Event) else "dead_letter": item},
    )


def undoing(verdict: Verdict) -> Verdict:
    about = verdict.model_dump(include={"post_id", "platform", "moderator"})
    return _verdict(decision="undone", undoes=verdict.verdict_id, **about)


class Desk:
    """For one task at a time."""

    def __init__(self, publisher: Publisher, topic: str, ledger: Ledger) -> None:
        self._publisher, self._topic, self._ledger = publisher, topic, ledger

    async def write(self, *verdicts: Verdict) -> None:
        keys = [verdict.post_id or verdict.undoes or verdict.verdict_id for verdict in verdicts]
        values = [verdict.model_dump_json().encode() for verdict in verdicts]
        outputs = [Output(self._topic, key.encode(), value) for key, value in zip(keys, values, strict=True)]
        if refused := await self._publisher.publish(outputs):
            raise BrokerError(refused[0].reason)
        for verdict in verdicts:
            self._ledger.record(verdict)

    async def note_deletions(self) -> None:
        """A verdict outlasts the notice of its post's deletion, so the notice is copied beside it."""
        gone = self._ledger.unnoted.values()
        await self.write(*(_verdict(decision="deleted", platform=platform, post_id=id) for platform, id in gone))
