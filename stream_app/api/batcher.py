"""Concurrent requests share batches: whatever queued while the model was busy is the next batch."""

import asyncio
import logging
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Final

from schemas.events import DeadLetter, Deletion
from schemas.posts import Fields
from stream_app.api.sentences import add_sentences
from stream_app.api.server import Refusal
from stream_app.pipeline import ModelFailure, Outcome, Pipeline, Record

log = logging.getLogger(__name__)

_BATCH_POSTS: Final = 1024
_BYTES_OF_A_POST: Final = 512


@dataclass(slots=True)
class Job:
    """One request's records, and its share of the outcome."""

    records: list[Record]
    size: int
    sentences: bool = False
    events: list[Fields] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    unscored: list[tuple[int, DeadLetter]] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def weight(self) -> int:
        """Its cost in posts; a long text counts for several."""
        return max(len(self.records), self.size // _BYTES_OF_A_POST) * (1 + self.sentences)


def _share(outcome: Outcome, jobs: list[Job]) -> None:
    starts = list(accumulate((len(job.records) for job in jobs), initial=0))
    for source, event, text in zip(outcome.event_sources, outcome.events, outcome.texts, strict=True):
        job = jobs[bisect_right(starts, source) - 1]
        job.events.append(event)
        job.texts.append(text)
    for source, letter in zip(outcome.dead_letter_sources, outcome.dead_letters, strict=True):
        place = bisect_right(starts, source) - 1
        jobs[place].unscored.append((source - starts[place], letter))
    for source, deletion in zip(outcome.deletion_sources, outcome.deletions, strict=True):
        jobs[bisect_right(starts, source) - 1].deletions.append(deletion)


def _work(pipeline: Pipeline, jobs: list[Job]) -> Outcome:
    outcome = pipeline.moderate([record for job in jobs for record in job.records])
    _share(outcome, jobs)
    for job in jobs:
        if job.sentences:
            try:
                add_sentences(pipeline.classifier, job.events, job.texts)
            except Refusal as refusal:
                job.refusal = refusal
    return outcome


class Batcher:
    def __init__(
        self,
        current: Callable[[], Pipeline | None],
        capacity: int,
        observe: Callable[[Outcome], None] | None = None,
        failed: Callable[[ModelFailure], None] | None = None,
    ) -> None:
        self._current, self._capacity, self._observe, self._failed = current, capacity, observe, failed
        self._queue: deque[tuple[Job, asyncio.Future[None]]] = deque()
        self._waiting = 0
        self._thread = ThreadPoolExecutor(1, "http-scoring")
        self._draining: asyncio.Task[None] | None = None

    def pipeline(self) -> Pipeline:
        if (pipeline := self._current()) is None:
            raise Refusal(503, "The model is still loading.")
        return pipeline

    def admit(self, weight: int = 1) -> None:
        """An idle server takes any request, so that none is too heavy ever to pass."""
        if self._waiting and self._waiting + weight > self._capacity:
            raise Refusal(429, "Too many posts are waiting. Try again shortly.")

    async def submit(self, job: Job) -> None:
        """Returns once the job is filled in."""
        self.admit(job.weight)
        self._waiting += job.weight
        self._queue.append((job, done := asyncio.get_running_loop().create_future()))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        await done
        if job.refusal:
            raise job.refusal

    async def _drain(self) -> None:
        while self._queue:
            taken, weight = [], 0
            while self._queue and weight < _BATCH_POSTS:
                job, done = self._queue.popleft()
                weight += job.weight
                if not done.cancelled():
                    taken.append((job, done))
            refusal = await self._run([job for job, _ in taken]) if taken else None
            self._waiting -= weight
            for job, done in taken:
                job.refusal = refusal or job.refusal
                if not done.cancelled():
                    done.set_result(None)

    async def _run(self, jobs: list[Job]) -> Refusal | None:
        try:
            outcome = await asyncio.get_running_loop().run_in_executor(self._thread, _work, self.pipeline(), jobs)
            if self._observe:
                self._observe(outcome)
        except Refusal as refusal:
            return refusal
        except Exception as error:
            log.exception("Scoring a batch of requests failed")
            if self._failed and isinstance(error, ModelFailure):
                self._failed(error)
            return Refusal(503, "The model has failed.")
        return None
