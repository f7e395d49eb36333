"""Counts of the whole stream over the last minutes, hours and days, in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import accumulate
from math import ceil, log
from time import time
from typing import Final, Literal

from aiokafka import ConsumerRecord
from pydantic import AwareDatetime, BaseModel

from schemas.alerts import Alert
from schemas.events import Action, TimeSlot, Weekday
from schemas.posts import Fields

Span = Literal["5m", "1h", "24h", "7d"]
# Each span's step in seconds, and how many steps it shows.
_SPANS: Final[dict[Span, tuple[int, int]]] = {"5m": (5, 60), "1h": (60, 60), "24h": (1800, 48), "7d": (10800, 56)}
_FINEST_STEP: Final = 5
_LATENCY_RATIO: Final = 1.05
_REMEMBERED_EVENTS: Final = 500_000
_ALERTS_SHOWN: Final = 30


class _When(BaseModel):
    created_at: AwareDatetime | None = None
    weekday: Weekday | None = None
    time_slot: TimeSlot | None = None


class Glance(BaseModel):
    """As much of an event as is needed to count it. Most events need no closer look."""

    event_id: str
    post_id: str
    platform: str | None = None
    label: str
    action: Action
    context: _When = _When()


@dataclass
class _Tally:
    posts: Counter[tuple[str, Action]] = field(default_factory=Counter)
    week: Counter[tuple[Weekday | None, TimeSlot | None, Action]] = field(default_factory=Counter)
    latencies: Counter[int] = field(default_factory=Counter)
    """By the power of `_LATENCY_RATIO` that bounds the milliseconds."""

    def add(self, other: "_Tally") -> None:
        self.posts.update(other.posts)
        self.week.update(other.week)
        self.latencies.update(other.latencies)

    def by(self, part: int) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for key, count in self.posts.items():
            counts[key[part]] += count
        return dict(counts.most_common())

    def latency(self, share: float) -> float | None:
        powers, wanted = sorted(self.latencies), share * self.latencies.total()
        reached = zip(powers, accumulate(self.latencies[power] for power in powers), strict=True)
        return next((_LATENCY_RATIO**power for power, count in reached if count >= wanted), None)

    def summary(self) -> Fields:
        return {"actions": self.by(1), "median_ms": self.latency(0.5), "p95_ms": self.latency(0.95)}


def _sum(tallies: Iterable[_Tally]) -> _Tally:
    total = _Tally()
    for tally in tallies:
        total.add(tally)
    return total


def _received(event: Glance, record: ConsumerRecord) -> float | None:
    """When the post reached Kafka, in milliseconds, or failing that when it was written."""
    for name, value in record.headers:
        if name == "received" and value and value.isdigit() and len(value) < 20:
            return int(value)
    return event.context.created_at.timestamp() * 1000 if event.context.created_at else None


class Live:
    def __init__(self) -> None:
        self._tallies: dict[Span, defaultdict[int, _Tally]] = {span: defaultdict(_Tally) for span in _SPANS}
        self._alerts: dict[str, tuple[int, Alert]] = {}
        # Duplicates follow their originals closely, so two generations of ids are enough to know them.
        self._recent: set[int] = set()
        self._earlier: set[int] = set()

    def count(self, events: Iterable[tuple[Glance, ConsumerRecord]]) -> None:
        now, fresh = time(), defaultdict[int, _Tally](_Tally)
        for event, record in events:
            if (id := hash(event.event_id)) in self._recent or id in self._earlier:
                continue
            self._recent.add(id)
            tally = fresh[int(min(record.timestamp / 1000, now)) // _FINEST_STEP]
            tally.posts[event.label, event.action] += 1
            tally.week[event.context.weekday, event.context.time_slot, event.action] += 1
            if (received := _received(event, record)) is not None:
                tally.latencies[ceil(log(max(record.timestamp - received, 1), _LATENCY_RATIO))] += 1
        if len(self._recent) > _REMEMBERED_EVENTS // 2:
            self._earlier, self._recent = self._recent, set()
        for span, (step, steps) in _SPANS.items():
            tallies = self._tallies[span]
            for start, tally in fresh.items():
                tallies[start * _FINEST_STEP // step].add(tally)
            for old in [place for place in tallies if place <= now // step - steps]:
                del tallies[old]

    def alert(self, alerts: Iterable[tuple[Alert, ConsumerRecord]]) -> None:
        known = {alert.alert_id: (record.timestamp, alert) for alert, record in alerts} | self._alerts
        self._alerts = dict(nlargest(_ALERTS_SHOWN, known.items(), key=lambda entry: entry[1][0]))

    def _steps(self, span: Span, now: float) -> dict[int, _Tally]:
        step, steps = _SPANS[span]
        last = int(now // step)
        return {place * step: self._tallies[span].get(place) or _Tally() for place in range(last - steps + 1, last + 1)}

    def view(self, span: Span) -> Fields:
        steps = self._steps(span, now := time())
        total, week = _sum(steps.values()), _sum(self._steps("7d", now).values()).week
        return {
            "now": now,
            "step": _SPANS[span][0],
            "steps": [{"start": start, **tally.summary()} for start, tally in steps.items()],
            "total": total.summary() | {"labels": list(total.by(0).items())},
            "week": [
                {"weekday": day, "time_slot": slot, "action": action, "posts": count}
                for (day, slot, action), count in week.items()
            ],
            "alerts": [alert.model_dump(mode="json", exclude={"posts", "text"}) for _, alert in self._alerts.values()],
        }
