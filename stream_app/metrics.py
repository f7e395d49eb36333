"""Prometheus series for everything that scores posts."""

from typing import TYPE_CHECKING, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from schemas.events import Cause

if TYPE_CHECKING:
    from models.classifier import Classifier
    from stream_app.pipeline import Outcome

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_POSTS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._posts = self.counter("posts", "Posts labelled.")
        self._escalated = self.counter("escalated", "Posts that went on to the encoder.")
        self._shed = self.counter("shed", "Posts kept from the encoder because of lag.")
        self._labels = self.counter("labels", "Posts labelled, by label.", "label")
        self._actions = self.counter("actions", "Posts labelled, by action.", "action")
        self._skipped = self.counter("skipped", "Records with no post to label, by reason.", "reason")
        self._deletions = self.counter("deletions", "Posts that their platform reports deleted.")
        self.dead_letters = self.counter("dead_letters", "Records and posts left unscored, by cause.", "code")
        self.stage_seconds = Histogram(
            "tamiz_stage_seconds",
            "Time that a batch spends in each stage.",
            ["stage"],
            buckets=SECONDS,
            registry=registry,
        )
        self._batch_size = Histogram("tamiz_batch_size", "Posts in a batch.", buckets=_POSTS, registry=registry)
        self._model = Gauge(
            "tamiz_model_info", "The model in use. Always 1.", ["name", "version", "device"], registry=registry
        )
        # A series that first appears at 1 has no rate, so an alert would miss the first of each.
        for code in get_args(Cause):
            self.dead_letters.labels(code)
        for action in ("allow", "review", "flag"):
            self._actions.labels(action)

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"tamiz_{name}_total", meaning, labels, registry=self.registry)

    def set_model(self, classifier: "Classifier") -> None:
        self._model.clear()
        self._model.labels(classifier.manifest.name, classifier.manifest.version, classifier.device).set(1)

    def observe(self, outcome: "Outcome") -> None:
        self._posts.inc(len(outcome.events))
        self._batch_size.observe(len(outcome.events))
        self._escalated.inc(outcome.stages["full"])
        self._shed.inc(outcome.shed)
        self._deletions.inc(len(outcome.deletions))
        for series, counts in (
            (self._labels, outcome.labels),
            (self._actions, outcome.actions),
            (self._skipped, outcome.skipped),
        ):
            for name, count in counts.items():
                series.labels(name).inc(count)
        for letter in outcome.dead_letters:
            self.dead_letters.labels(letter.code).inc()
        for stage, seconds in outcome.seconds.items():
            self.stage_seconds.labels(stage).observe(seconds)
