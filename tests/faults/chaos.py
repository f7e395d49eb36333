"""The faults. Each is a method that returns once the fleet is at work again."""

import random
import signal
import time

from confluent_kafka.admin import NewPartitions

from schemas.posts import MAX_TEXT_CHARACTERS
from tests.faults.traffic import Due, Traffic
from tests.fixtures.faulty_worker import NAN, RAISES
from tests.fixtures.wire import wait_until
from tests.fixtures.workers import FAULTY

INPUTS = ("tweets", "comments", "edits")
FAULTS = (
    "kill",
    "terminate",
    "freeze",
    "scale",
    "restart_broker",
    "flood",
    "oversize",
    "reject",
    "add_partitions",
    "compact",
    "abort",
    "poison",
)
_CONFIGS = {
    "edits": {"cleanup.policy": "compact", "segment.ms": "200", "min.cleanable.dirty.ratio": "0"},
    "labelled": {"max.message.bytes": "200000"},
    "dead_letter": {"cleanup.policy": "compact"},
}


class Chaos:
    def __init__(self, server, fleet, seed, rate, session_timeout, environment=None):
        self._server, self._fleet, self._wire, self._topics = server, fleet, fleet.wire, fleet.topics
        self._random, self._session_timeout, self._environment = random.Random(seed), session_timeout, environment
        for name in (*INPUTS, "labelled", "dead_letter"):
            self._wire.create(self._topics[name], partitions=1 if name == "edits" else 3, config=_CONFIGS.get(name))
        self.traffic = Traffic(self._wire, fleet.inputs[:2], seed, rate)
        self.drain_seconds = []
        self._workers = []
        self._start(2)

    def inflict(self, faults):
        for fault in faults:
            time.sleep(self._random.uniform(0.2, 1))
            getattr(self, fault)()
            self._check_alive()

    def stop_all(self):
        self._check_alive()
        while self._workers:
            self._stop(self._pick())

    def _check_alive(self):
        for worker in self._workers:
            assert worker.process.poll() is None, f"a worker ended by itself:\n{worker.log}"

    def kill(self):
        self._pick().kill()
        self._start()

    def terminate(self):
        self._stop(self._pick())
        self._start()

    def freeze(self):
        process = self._random.choice(self._workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(self._session_timeout + self._random.uniform(1, 3))
        process.send_signal(signal.SIGCONT)

    def scale(self):
        if len(self._workers) == 2:
            self._start()
        else:
            self._stop(self._pick())

    def restart_broker(self):
        self._server.stop(kill=self._random.random() < 0.5)
        self._server.start()
        self.traffic.flush()

    def flood(self):
        self._burst(("what a lovely video " * 4000)[:MAX_TEXT_CHARACTERS], Due.EVENTS, 30)

    def oversize(self):
        """Events over their topic's limit, and records over Tamiz's."""
        self._burst("😀" * MAX_TEXT_CHARACTERS, Due.DEAD_LETTER, 3)
        self._burst("a" * (MAX_TEXT_CHARACTERS + 1), Due.DEAD_LETTER, 2)

    def reject(self):
        """These have no key, so the compacted dead-letter topic refuses their first letters."""
        self._burst(None, Due.DEAD_LETTER, 10)

    def add_partitions(self):
        for name in (self._random.choice(INPUTS[:2]), self._random.choice(("labelled", "offensive", "review"))):
            topic = self._topics[name]
            count = len(self._wire.partitions(topic)) + 1
            self._wire.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
            if name in INPUTS:
                wait_until(lambda topic=topic, count=count: len(self._wire.partitions(topic)) == count)
                producer = self._wire.producer(**{"sticky.partitioning.linger.ms": 0})
                for _ in range(20 * count):
                    self.traffic.send(topic, "hello", producer=producer)
                assert not producer.flush(120)

    def compact(self):
        """With every worker away, compaction leaves gaps in the offsets that they have yet to read."""
        count, topic, prefix = len(self._workers), self._topics["edits"], self._random.random()
        self.stop_all()
        for post in range(20):
            for due in (Due.ANYTHING, Due.ANYTHING, Due.EVENTS):
                self.traffic.send(topic, "thanks for sharing", due, key=f"{prefix} {post}")
                self.traffic.flush()

        def compacted():
            # Only a later record closes the segment, and only closed segments are compacted.
            self.traffic.send(topic, "hello", key=f"{prefix} at {time.time()}")
            self.traffic.flush()
            return sum(message.key() == f"{prefix} 0".encode() for message in self._wire.scan(topic)) == 1

        wait_until(compacted, what="compaction")
        self._start(count)

    def abort(self):
        producer = self._wire.producer(**{"transactional.id": self._fleet.group, "sticky.partitioning.linger.ms": 0})
        producer.init_transactions(120)
        for due in (Due.NOTHING, Due.EVENTS, Due.NOTHING):
            producer.begin_transaction()
            for _ in range(50):
                self.traffic.send(self._topics["tweets"], "you are an idiot", due, producer=producer)
            assert not producer.flush(120)
            (producer.commit_transaction if due is Due.EVENTS else producer.abort_transaction)(120)

    def poison(self):
        for text in (RAISES, NAN):
            self._burst(text, Due.DEAD_LETTER, 2)

    def _burst(self, text, due, count):
        for _ in range(count):
            self.traffic.send(self._topics[self._random.choice(INPUTS[:2])], text, due)

    def _pick(self):
        return self._workers.pop(self._random.randrange(len(self._workers)))

    def _start(self, count=1):
        settings = {"session_timeout": self._session_timeout, "profile": "fast"}
        new = [self._fleet.start(FAULTY, self._environment, **settings) for _ in range(count)]
        self._workers += [worker.wait_ready() for worker in new]

    def _stop(self, worker):
        """A worker that misses its deadline exits with status 1, which fails this."""
        started = time.monotonic()
        worker.stop()
        self.drain_seconds.append(time.monotonic() - started)
