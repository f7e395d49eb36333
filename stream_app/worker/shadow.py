"""Comparing a candidate model with the one in use, on a sample of live posts."""

import logging
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from models.classifier import Classifier
from schemas.context import model_context
from schemas.posts import Fields
from stream_app.pipeline import Outcome
from stream_app.worker.metrics import WorkerMetrics

log = logging.getLogger(__name__)

REPORT_SECONDS = 60
_WAITING_BATCHES = 8


class Shadow:
    """It has a thread of its own and drops what it cannot keep up with, so the stream never waits for it."""

    def __init__(self, candidate: Classifier, share: float, metrics: WorkerMetrics) -> None:
        self._candidate, self._share, self._metrics = candidate, share, metrics
        self._thread = ThreadPoolExecutor(1, "shadow")
        self._room = threading.Semaphore(_WAITING_BATCHES)
        self._counts: Counter[str] = Counter()
        self._reported = time.monotonic()

    def offer(self, outcome: Outcome) -> None:
        sample = [pair for pair in zip(outcome.events, outcome.texts, strict=True) if random.random() < self._share]
        if not sample:
            return
        # After shedding there is no time to spare, and the labels are not the model's best.
        if not outcome.shed and self._room.acquire(blocking=False):
            self._thread.submit(self._compare, sample).add_done_callback(lambda _: self._room.release())
        else:
            self._metrics.shadow_missed.labels("busy").inc(len(sample))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._report()

    def _compare(self, sample: list[tuple[Fields, str]]) -> None:
        events, texts = zip(*sample, strict=True)
        try:
            verdicts = self._candidate.classify(texts, [model_context(event["context"]) for event in events])
        except Exception as error:
            log.warning("The candidate model failed with %s", type(error).__name__)
            self._metrics.shadow_missed.labels("failed").inc(len(sample))
            return
        for field, theirs in (("label", verdicts.labels), ("action", verdicts.actions)):
            differing = sum(event[field] != value for event, value in zip(events, theirs, strict=True))
            self._counts[field] += differing
            self._metrics.shadow_disagreements.labels(field).inc(differing)
        self._counts["posts"] += len(events)
        for event, label in zip(events, verdicts.labels, strict=True):
            self._metrics.shadow_posts.labels(event["label"], label).inc()
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._report()

    def _report(self) -> None:
        self._reported = time.monotonic()
        if posts := self._counts["posts"]:
            log.info(
                "The candidate %s disagrees on %.1f%% of labels and %.1f%% of actions, over %d posts",
                self._candidate.manifest.version,
                100 * self._counts["label"] / posts,
                100 * self._counts["action"] / posts,
                posts,
            )
