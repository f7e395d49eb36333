"""Events a second through `tamiz alerts` with its default rules, from Apache Kafka back to it, on one core.

python -m benchmarks.alerts [--events N]
"""

import argparse
import os
import random
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import orjson
import psutil

from stream_app.alerts.settings import AlertOptions
from stream_app.pipeline.routing import subject
from tests.fixtures.apache_kafka import ApacheKafka
from tests.fixtures.wire import Wire

RATE = 10_000
WARM_UP = 100
# How often a post's author, and its target, is one of the few who recur.
STREAMS = {"mixed": 0.3, "all-new": 0.0, "few-accounts": 1.0}


def events(count: int, recurring: float, first: int) -> Iterator[tuple[bytes, bytes]]:
    """Flagged posts made at 10,000 a second, up to five seconds out of order. One in five attacks a group."""
    dice, start = random.Random(first), time.time() - 3600

    def account() -> str:
        return str(10**17 + (int(10_000 ** dice.random()) if dice.random() < recurring else dice.getrandbits(56)))

    for number in range(first, first + count):
        created = datetime.fromtimestamp(start + number / RATE + 5 * dice.random(), UTC)
        event = {
            "schema": 1,
            "event_id": f"posts.tweets:{number % 6}:{number}",
            "post_id": str(10**18 + number),
            "platform": "twitter",
            "lang": "es",
            "author_id": account(),
            "target_id": account(),
            "thread_id": str(10**18 + number // 3),
            "text": "eres un inútil y nadie te soporta " * 4,
            "label": "OFG" if number % 5 == 0 else "OFP",
            "probabilities": {"NO": 0.0412, "NOM": 0.0288, "OFP": 0.9104, "OFG": 0.0196},
            "score": round(dice.uniform(0.6, 1), 4),
            "action": "flag",
            "context": {
                "created_at": created,
                "weekday": "sat",
                "hour": 20,
                "is_weekend": True,
                "time_slot": "evening",
                "is_reply": True,
                "is_quote": False,
                "is_repost": False,
                "likes": 3,
                "reposts": 0,
                "author_followers": 120,
                "author_verified": False,
            },
            "signals": None,
            "model": {"name": "default", "version": "3f9a1c2e", "stage": "fast"},
            "warnings": [],
        }
        yield subject(event).encode(), orjson.dumps(event)


class Replica:
    def __init__(self, wire: Wire, name: str) -> None:
        self._wire = wire
        self.options = AlertOptions(offensive_topic=f"{name}.offensive", alerts_topic=name, alerts_group=name)

    def __enter__(self) -> "Replica":
        given = self.options.model_dump(exclude_unset=True) | {"brokers": self._wire.address, "log_level": "error"}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        self.process = psutil.Popen([sys.executable, "-P", "-m", "stream_app", "alerts", *flags])
        self.process.cpu_affinity([min(os.sched_getaffinity(0))])
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def settle(self) -> float:
        """Wait until every event and every mark is committed. Gives the CPU seconds used so far."""
        for topic in (self.options.offensive_topic, self.options.marks_topic):
            while self._wire.lag(self.options.alerts_group, topic):
                if not self.process.is_running() or self.process.status() == psutil.STATUS_ZOMBIE:
                    raise RuntimeError("tamiz alerts stopped")
                time.sleep(0.25)
        return sum(self.process.cpu_times()[:2])


def measure(wire: Wire, name: str, count: int) -> str:
    replica = Replica(wire, name)
    topic = replica.options.offensive_topic
    wire.create(topic, partitions=6)
    wire.send(topic, events(WARM_UP, STREAMS[name], 0))
    with replica:
        start_up = replica.settle()
    wire.send(topic, events(count, STREAMS[name], WARM_UP))
    started = time.monotonic()
    with replica:
        cpu, wall = replica.settle(), time.monotonic() - started
        memory = replica.process.memory_info().rss >> 20
    wire.send(topic, events(WARM_UP, STREAMS[name], WARM_UP + count))
    with replica:
        recovery = replica.settle() - start_up
    alerts = len(wire.read(replica.options.alerts_topic))
    return f"| {name} | {count / cpu:,.0f} | {count / wall:,.0f} | {alerts:,} | {memory} | {recovery:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time tamiz alerts, Kafka to Kafka, start-up included.")
    parser.add_argument("--events", type=int, default=400_000)
    parser.add_argument("--streams", nargs="+", choices=STREAMS, default=list(STREAMS))
    given = parser.parse_args()
    print("| Stream | Events per CPU second | Events per second | Alerts | Memory, MB | Recovery, CPU s |")
    print("|---|---|---|---|---|---|")
    with ApacheKafka(heap="1g") as kafka:
        for name in given.streams:
            print(measure(Wire(kafka.address), name, given.events), flush=True)


if __name__ == "__main__":
    main()
