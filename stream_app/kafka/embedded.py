"""A broker inside this process, for the demo and quick tests: librdkafka's mock cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

LIMITS = "The embedded broker is not for production: it keeps about 5 MB a partition, in memory, and drops the rest."


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Serve on a free loopback port, and give `host:port`. Topics appear on first use, with four partitions."""
    # The cluster lives as long as the client that asked for it.
    with Producer({"test.mock.num.brokers": 1, "log_level": 3}) as owner:
        (broker,) = owner.list_topics(timeout=30).brokers.values()
        yield f"{broker.host}:{broker.port}"
