"""Live load, and a ledger of every record that the broker took."""

import itertools
import random
import threading
from enum import Enum

from tests.fixtures.workers import post

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
TEXTS = ("have a nice day", "what a lovely video", "this is fucking great", "you are an idiot", "immigrants are vermin")


class Due(Enum):
    """What a record must lead to."""

    EVENTS = "its event on every topic that it belongs on"
    DEAD_LETTER = "a dead letter"
    ANYTHING = "compaction may remove it before it is read"
    NOTHING = "it was aborted"


class Traffic:
    """Sends posts at a steady rate, in every codec, for as long as the `with` block lasts."""

    def __init__(self, wire, topics, seed, rate):
        self._topics, self._random, self._rate = topics, random.Random(seed), rate
        self._producers = [
            wire.producer(**{"compression.type": codec, "sticky.partitioning.linger.ms": 0}) for codec in CODECS
        ]
        self._ids = itertools.count()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._flow)
        self.due = {}
        """By event id: the post's id, and what is due."""
        self.failures = []

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self.flush()

    def send(self, topic, text, due=Due.EVENTS, *, key=None, producer=None):
        """A text of None makes a record that is not a post."""
        number = next(self._ids)

        def taken(error, message):
            if error:
                self.failures.append(error)
            else:
                self.due[f"{topic}:{message.partition()}:{message.offset()}"] = str(number), due

        producer = producer or self._producers[number % len(CODECS)]
        producer.produce(topic, post(number, text, target_id=number % 97), key, on_delivery=taken)

    def flush(self):
        assert not sum(producer.flush(120) for producer in self._producers)
        assert not self.failures

    def _flow(self):
        while not self._done.wait(0.05):
            for _ in range(self._rate // 20):
                # Mixed texts land on both sides of the thresholds, so every output topic gets its share.
                text = " ".join(self._random.sample(TEXTS, self._random.randint(1, 3)))
                self.send(self._random.choice(self._topics), text)
            for producer in self._producers:
                producer.poll(0)
