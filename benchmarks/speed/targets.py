"""The rows of the table: what each compares, and the ratio that it should reach."""

from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

Measured = dict[str, Any]

MINILM, XLMR, TFIDF = "tuned MiniLM", "Faust `take` and XLM-R", "TF-IDF"


def figure(measured: Measured, path: str) -> float:
    """A path is a measurement's key and then the keys inside it, joined by slashes."""
    value: Any = reduce(getitem, path.split("/"), measured)
    return float(value)


@dataclass(frozen=True)
class Comparison:
    work: str
    peer: str
    ours: str
    theirs: str
    target: float | None
    unit: str = "posts/s"
    cores: int = 1
    """What `ours` is multiplied by, to turn a rate for each CPU second into that of so many busy cores."""

    @property
    def needs(self) -> tuple[str, str]:
        return self.ours.partition("/")[0], self.theirs.partition("/")[0]

    def figures(self, measured: Measured) -> tuple[float, float, float]:
        """Ours, theirs, and how many times better ours is."""
        ours, theirs = self.cores * figure(measured, self.ours), figure(measured, self.theirs)
        return ours, theirs, theirs / ours if self.unit == "ms" else ours / theirs


def _on_both_samples(work: str, peer: str, ours: str, theirs: str, spanish: float, mix: float) -> list[Comparison]:
    return [
        Comparison(f"{work}, {title}", peer, f"{ours}/{sample}/rate", f"{theirs}/{sample}/rate", target)
        for sample, title, target in (("spanish", "Spanish", spanish), ("mix", "mix", mix))
    ]


def _on_spanish(work: str, peer: str, ours: str, theirs: str, target: float) -> Comparison:
    return _on_both_samples(work, peer, ours, theirs, target, target)[0]


def _at_half_load(percentile: str, target: float | None) -> Comparison:
    ours, theirs = (f"latency {side}/0.5/{percentile}_ms" for side in ("balanced", "minilm"))
    return Comparison(f"`balanced`, {percentile} at half the peer's capacity", MINILM, ours, theirs, target, "ms")


_KAFKA, _SCORE, _ONE = "`balanced`, Kafka to Kafka", "`balanced`, `tamiz score`", "kafka balanced/spanish"

COMPARISONS: dict[str, list[Comparison]] = {
    "kafka": _on_both_samples(_KAFKA, MINILM, "kafka balanced", "kafka minilm", 8, 5),
    "score": _on_both_samples(_SCORE, MINILM, "pipes balanced", "pipes minilm", 8, 5),
    "usual": [
        *_on_both_samples(_KAFKA, XLMR, "kafka balanced", "kafka xlmr", 60, 60),
        *_on_both_samples(_SCORE, XLMR, "pipes balanced", "kafka xlmr", 60, 60),
    ],
    "thorough": _on_both_samples("`thorough`, Kafka to Kafka", MINILM, "kafka thorough", "kafka minilm", 1, 1),
    "fast": [
        _on_spanish("`fast`, Kafka to Kafka", TFIDF, "kafka fast", "kafka tfidf", 2),
        _on_spanish("`fast`, the model alone", TFIDF, "pipes fast-model", "pipes tfidf", 2),
    ],
    "plumbing": [_on_spanish("The worker without a model", "tutorial Faust", "kafka no-model", "kafka tutorial", 10)],
    "latency": [_at_half_load("p50", None), _at_half_load("p99", 2)],
    "workers": [
        Comparison("Two workers, by the clock", "one worker", "two_workers/rate", f"{_ONE}/rate", None),
        Comparison("Two workers, by CPU time", "one worker", "two_workers/cpu_rate", f"{_ONE}/cpu_rate", 1.7, cores=2),
    ],
}

# The measurements of rows that have no peer.
ALONE = {
    "memory": ("worker_memory", "score_memory"),
    "start": ("first_event",),
    "length": ("lengths balanced", "lengths thorough"),
}
ROWS = (*COMPARISONS, *ALONE)


def needs(row: str) -> tuple[str, ...]:
    return ALONE.get(row) or tuple(key for comparison in COMPARISONS[row] for key in comparison.needs)
