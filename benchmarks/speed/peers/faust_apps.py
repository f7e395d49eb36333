"""Faust as its documentation teaches it: a record at a time, or `take` in front of a model."""

import asyncio
from typing import Any

import faust

from benchmarks.speed.peers.loops import PATIENCE_MS, label
from benchmarks.speed.peers.scorers import Scorer

TAKE = 256


class Post(faust.Record):
    id: str
    text: str
    created_at: str
    platform: str
    author_id: str
    target_id: str
    thread_id: str
    likes: int


class Labelled(faust.Record):
    post_id: str
    text: str
    label: str


def _app(broker: str, group: str) -> Any:
    patience = PATIENCE_MS / 1000
    return faust.App(
        group,
        broker=f"kafka://{broker}",
        loop=asyncio.get_running_loop(),
        web_enabled=False,
        topic_disable_leader=True,
        broker_session_timeout=patience,
        broker_request_timeout=patience,
    )


async def _run(app: Any) -> None:
    await app.start()
    await app.wait_until_stopped()


async def tutorial(broker: str, group: str, source: str, sink: str) -> None:
    app = _app(broker, group)
    labelled = app.topic(sink, value_type=Labelled)

    async def moderate(posts: Any) -> None:
        async for post in posts:
            await labelled.send(key=post.id, value=Labelled(post_id=post.id, text=post.text, label="NO"))

    app.agent(app.topic(source, value_type=Post))(moderate)
    await _run(app)


async def with_take(score: Scorer, broker: str, group: str, source: str, sink: str) -> None:
    app = _app(broker, group)
    labelled = app.topic(sink, value_serializer="raw")

    async def moderate(stream: Any) -> None:
        async for values in stream.take(TAKE, within=0.1):
            for event in label(score, values):
                await labelled.send(value=event)

    app.agent(app.topic(source, value_serializer="raw"))(moderate)
    await _run(app)
