"""What is measured, on how many posts. Each measurement is made once, whichever rows need it."""

import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from benchmarks.speed.contenders import Contender, Figures, Launcher
from benchmarks.speed.ledger import BenchmarkError, Ledger
from benchmarks.speed.samples import Texts, like, posts, repeated
from schemas.posts import MAX_TEXT_CHARACTERS
from tests.fixtures.apache_kafka import ApacheKafka

log = logging.getLogger(__name__)

# Posts of each sample. A slow side gets fewer, so that each run takes some ten seconds.
SIZES: dict[str, dict[str, int]] = {
    "balanced": {"spanish": 5000, "mix": 2900},
    "thorough": {"spanish": 1000, "mix": 1000},
    "minilm": {"spanish": 1000, "mix": 1000},
    "xlmr": {"spanish": 100, "mix": 100},
    "fast": {"spanish": 13_000},
    "fast-model": {"spanish": 13_000},
    "tfidf": {"spanish": 13_000},
    "no-model": {"spanish": 300_000},
    "tutorial": {"spanish": 20_000},
}
WITHOUT_MODEL = ("no-model", "tutorial")
# Loads, as multiples of the tuned peer's capacity, and the seconds spent at each.
LOADS = {0.25: 12, 0.5: 30, 0.75: 12, 0.9: 12, 2: 6, 4: 6, 6: 6}
HIGHEST_LOAD = 0.9
BACKLOG = 1_000_000
FILE_POSTS = 15_000


class Measurements:
    def __init__(self, launcher: Launcher, texts: Texts, scale: float, stack: ExitStack) -> None:
        self._launcher, self._texts, self._scale, self._stack = launcher, texts, scale, stack
        self.figures: dict[str, Any] = {}

    def make(self, key: str) -> Any:
        """A key is a method's name and then its argument, such as `kafka balanced`."""
        if key not in self.figures:
            started, (method, *arguments) = time.monotonic(), key.split()
            measure: Callable[..., Any] = getattr(self, method)
            self.figures[key] = measure(*arguments)
            log.info("Measured %s in %.0f s", key, time.monotonic() - started)
        return self.figures[key]

    def kafka(self, name: str) -> dict[str, Figures]:
        with self._launcher.on_kafka(name, self._broker) as contender:
            return self._drain_samples(name, contender)

    def pipes(self, name: str) -> dict[str, Figures]:
        with self._launcher.on_pipes(name) as contender:
            return self._drain_samples(name, contender)

    def two_workers(self) -> Figures:
        if len(self._launcher.cores) < 2:
            raise BenchmarkError("two workers need two cores")
        with self._launcher.on_kafka("balanced", self._broker, replicas=2) as pair:
            return pair.drain(like(self._texts.spanish, self._scaled(2 * SIZES["balanced"]["spanish"])))

    def latency(self, name: str) -> dict[str, Figures]:
        """Both sides get the same posts at the same moments, up to the load that each can carry."""
        unit, capacity = (self.make(f"kafka {side}")["spanish"]["rate"] for side in ("minilm", name))
        unused, points = self._texts.spanish, {}
        with self._launcher.on_kafka(name, self._broker) as contender:
            for load, seconds in LOADS.items():
                if load <= HIGHEST_LOAD or load * unit <= HIGHEST_LOAD * capacity:
                    texts = like(unused, self._scaled(load * unit * seconds))
                    points[str(load)] = contender.offer(texts, load * unit)
                    sent = set(texts)
                    unused = [text for text in unused if text not in sent]
        return points

    def worker_memory(self) -> Figures:
        """A worker starts under the whole backlog, and is stopped after ten times the usual run."""
        usual, waiting = self._scaled(SIZES["balanced"]["spanish"]), self._scaled(BACKLOG)
        backlog = posts(range(waiting), repeated(self._texts.plenty, waiting))
        with self._launcher.on_kafka("balanced", self._broker, backlog=backlog) as worker:
            (pinned,), peaks = worker.processes, []
            for count in (usual, 10 * usual):
                worker.wait_for_events(count)
                peaks.append(pinned.peak_mb())
            pinned.process.terminate()
            if pinned.process.wait() or len(committed := worker.topics.committed()) < 10 * usual:
                raise pinned.failure("did not commit its work and stop")
            worker.topics.settle(Ledger(committed))
        return {"backlog": waiting, "posts": usual, "peak_mb": peaks[0], "tenfold_peak_mb": peaks[1]}

    def first_event(self) -> Figures:
        waits = []
        with self._file(self._scaled(FILE_POSTS)) as file:
            for _ in range(5):
                started = time.monotonic()
                with self._launcher.start("balanced", ["score", file]) as pinned:
                    assert pinned.process.stdout
                    if not (line := pinned.process.stdout.readline()):
                        raise pinned.failure("gave no event")
                    waits.append(time.monotonic() - started)
                (ledger := Ledger([0])).enter(line, 0)
                ledger.check()
        return {"median_seconds": statistics.median(waits), "longest_seconds": max(waits)}

    def score_memory(self) -> Figures:
        count = self._scaled(FILE_POSTS)
        return {"posts": count, "peak_mb": self._score_peak(count), "tenfold_peak_mb": self._score_peak(10 * count)}

    def lengths(self, name: str) -> dict[str, float]:
        """Milliseconds for 1,000 characters, with one text of the greatest length cut into ever longer posts."""
        whole = " ".join(like(self._texts.spanish, 1000))[: min(MAX_TEXT_CHARACTERS, self._scaled(MAX_TEXT_CHARACTERS))]
        with self._launcher.on_pipes(name) as contender:

            def pace(length: int) -> float:
                pieces = [whole[start : start + length] for start in range(0, len(whole), length)]
                return contender.drain(pieces)["seconds"] * 1e6 / len(whole)

            return {str(length): pace(length) for length in (max(1, len(whole) // n) for n in (256, 64, 16, 4, 1))}

    @cached_property
    def _broker(self) -> str:
        return self._stack.enter_context(ApacheKafka(heap="1g", quick_start=False)).address

    def _scaled(self, count: float) -> int:
        return max(4, round(count * self._scale))

    def _drain_samples(self, name: str, contender: Contender) -> dict[str, Figures]:
        def sample(texts: list[str], count: int) -> list[str]:
            return list(repeated(like(texts, count), count)) if name in WITHOUT_MODEL else like(texts, count)

        return {
            kind: contender.drain(sample(getattr(self._texts, kind), self._scaled(count)))
            for kind, count in SIZES[name].items()
        }

    @contextmanager
    def _file(self, count: int) -> Iterator[str]:
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            file.write(b"\n".join(posts(range(count), repeated(self._texts.plenty, count))))
            file.flush()
            yield file.name

    def _score_peak(self, count: int) -> float:
        ledger, peak = Ledger(range(count)), 0.0
        with self._file(count) as file, self._launcher.start("fast", ["score", file]) as pinned:
            for place, line in enumerate(pinned.process.stdout or ()):
                ledger.enter(line, 0)
                if place % 100 == 0:
                    peak = max(peak, pinned.peak_mb())
        ledger.check()
        return peak
