"""A model behind the plainest fast loop: on aiokafka, or from stdin to stdout."""

import os
import sys
from collections.abc import Sequence

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.speed.peers.scorers import LABELS, Scorer

BATCH_RECORDS = 2048
# The model blocks the event loop, and with it the heartbeats.
PATIENCE_MS = 120_000


def label(score: Scorer, values: Sequence[bytes]) -> list[bytes]:
    posts = [orjson.loads(value) for value in values]
    rows = score([post["text"] for post in posts]).tolist()
    return [
        orjson.dumps(post | {"post_id": post["id"], "label": LABELS[row.index(max(row))], "probabilities": row})
        for post, row in zip(posts, rows, strict=True)
    ]


async def on_aiokafka(score: Scorer, broker: str, group: str, source: str, sink: str) -> None:
    consumer = AIOKafkaConsumer(
        source,
        bootstrap_servers=broker,
        group_id=group,
        auto_offset_reset="earliest",
        fetch_max_wait_ms=100,
        session_timeout_ms=PATIENCE_MS,
        request_timeout_ms=PATIENCE_MS,
    )
    producer = AIOKafkaProducer(bootstrap_servers=broker, max_batch_size=1 << 19, request_timeout_ms=PATIENCE_MS)
    async with consumer, producer:
        while True:
            fetched = await consumer.getmany(timeout_ms=1000, max_records=BATCH_RECORDS)
            if records := [record for records in fetched.values() for record in records]:
                for record, event in zip(records, label(score, [each.value for each in records]), strict=True):
                    await producer.send(sink, event, partition=record.partition)
                await producer.flush()


def on_pipes(score: Scorer) -> None:
    """Whatever has arrived is one batch."""
    unfinished = b""
    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        if lines:
            sys.stdout.buffer.write(b"\n".join(label(score, lines)) + b"\n")
            sys.stdout.flush()
