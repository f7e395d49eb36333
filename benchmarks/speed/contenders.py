"""Starting each side, giving it posts, and timing its events. The clock starts only once it has answered a warm-up."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.speed.ledger import Ledger
from benchmarks.speed.processes import Pinned
from benchmarks.speed.samples import posts
from benchmarks.speed.topics import Topics, wait_for
from models.options import Profile

Figures = dict[str, float]

PROFILES = get_args(Profile)
HALVES = ("no-model", "fast-model")


class Contender(ABC):
    def __init__(self, processes: Sequence[Pinned]) -> None:
        self.processes, self._sent = processes, 0

    @abstractmethod
    def _exchange(self, numbers: range, values: list[bytes]) -> Ledger:
        """Send all the posts at once, and return when each has its event."""

    def _number(self, texts: Sequence[str]) -> tuple[range, list[bytes]]:
        numbers = range(self._sent, self._sent + len(texts))
        self._sent = numbers.stop
        return numbers, posts(numbers, texts)

    def _cpu_seconds(self) -> float:
        return sum(process.cpu_seconds() for process in self.processes)

    def drain(self, texts: Sequence[str]) -> Figures:
        numbers, values = self._number(texts)
        cpu, started = self._cpu_seconds(), time.time()
        ledger = self._exchange(numbers, values)
        seconds = max(ledger.answered.values()) - started
        return {
            "posts": len(texts),
            "mean_characters": sum(map(len, texts)) / len(texts),
            "seconds": seconds,
            "rate": len(texts) / seconds,
            # The kernel counts CPU time in hundredths of a second.
            "cpu_rate": len(texts) / max(self._cpu_seconds() - cpu, 0.01),
            "escalated": ledger.escalated / len(texts),
            "peak_mb": max(process.peak_mb() for process in self.processes),
        }


class OnKafka(Contender):
    def __init__(self, processes: Sequence[Pinned], topics: Topics) -> None:
        super().__init__(processes)
        self.topics = topics

    def _check_alive(self) -> None:
        for process in self.processes:
            process.check_alive()

    def wait_for_group(self) -> None:
        def members() -> int:
            self._check_alive()
            return self.topics.members()

        wait_for(members, len(self.processes), "the group to form")

    def wait_for_events(self, count: int) -> None:
        def events() -> int:
            self._check_alive()
            return self.topics.events()

        wait_for(events, count, "events")

    def _collect(self, numbers: range) -> Ledger:
        self.wait_for_events(numbers.stop)
        self.topics.settle(ledger := Ledger(numbers))
        return ledger

    def _exchange(self, numbers: range, values: list[bytes]) -> Ledger:
        self.topics.send(numbers, values)
        return self._collect(numbers)

    def offer(self, texts: Sequence[str], rate: float) -> Figures:
        """Poisson arrivals. A latency counts from when the post was due, so a late sender hides nothing."""
        numbers, values = self._number(texts)
        arrivals = np.random.default_rng(0).exponential(size=len(texts)).cumsum()
        due = time.time() + arrivals * len(texts) / rate / arrivals[-1]
        for number, value, at in zip(numbers, values, due.tolist(), strict=True):
            time.sleep(max(0, at - time.time()))
            self.topics.send_now(number, value)
        answered = self._collect(numbers).answered
        p50, p99 = np.percentile(1000 * (np.array([answered[number] for number in numbers]) - due), [50, 99]).tolist()
        return {"posts": len(texts), "rate": rate, "p50_ms": p50, "p99_ms": p99}


class OnPipes(Contender):
    def _exchange(self, numbers: range, values: list[bytes]) -> Ledger:
        (pinned,), ledger = self.processes, Ledger(numbers)
        source, sink = pinned.process.stdin, pinned.process.stdout
        assert source and sink

        def feed() -> None:
            source.write(b"\n".join(values) + b"\n")
            source.flush()

        threading.Thread(target=feed, daemon=True).start()
        # A post that never got its event would leave both ends waiting.
        watchdog = threading.Timer(600, pinned.process.kill)
        watchdog.daemon = True
        watchdog.start()
        while ledger.missing and (line := sink.readline()):
            ledger.enter(line, time.time())
        watchdog.cancel()
        if ledger.missing:
            raise pinned.failure(f"left {len(ledger.missing)} posts without an event")
        return ledger


@dataclass(frozen=True)
class Launcher:
    """A name is one of Tamiz's profiles or halves, or a peer."""

    model: Path | None
    cores: Sequence[int]
    warm_up: Sequence[str]

    def start(self, name: str, command: Sequence[str], route: Sequence[str] = (), replica: int = 0) -> Pinned:
        """`command` is what `tamiz` would be given. `route` is the broker, the group and the two topics."""
        settings: dict[str, object] = {"model": self.model, "device": "cpu", "threads": 1}
        settings |= dict(zip(("brokers", "group", "input_topics", "labelled_topic"), route, strict=False))
        core = self.cores[-1 - replica]
        if name in PROFILES:
            return Pinned(["stream_app", *command], core, settings | {"profile": name})
        if name in HALVES:
            return Pinned(["benchmarks.speed.halves", name], core, settings)
        return Pinned(["benchmarks.speed.peers", name, *route], core, {})

    @contextmanager
    def on_pipes(self, name: str) -> Iterator[OnPipes]:
        with self.start(name, ["score", "-", "--format", "jsonl"]) as process:
            contender = OnPipes([process])
            contender.drain(self.warm_up)
            yield contender

    @contextmanager
    def on_kafka(self, name: str, broker: str, replicas: int = 1, backlog: Sequence[bytes] = ()) -> Iterator[OnKafka]:
        """With a `backlog` there is no warm-up: the posts are waiting when the contender starts."""
        with closing(Topics(broker)) as topics, ExitStack() as stack:
            topics.send(range(len(backlog)), backlog)
            route = broker, topics.group, topics.source, topics.sink
            processes = [stack.enter_context(self.start(name, ["worker"], route, each)) for each in range(replicas)]
            contender = OnKafka(processes, topics)
            if replicas > 1:
                contender.wait_for_group()
            if not backlog:
                contender.drain(self.warm_up)
            yield contender
