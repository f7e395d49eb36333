"""Stream a file's posts to a topic."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator

from schemas.post_files import FilePost, PostFile
from schemas.tables import BadRow
from stream_app.console.pacing import Pace
from stream_app.kafka.clients import MIB, Cluster
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.records import Output
from stream_app.kafka.topics import ensure_topics
from stream_app.read_ahead import ReadAhead

Row = FilePost | BadRow


async def _batches(rows: Iterator[Row], pace: Pace) -> AsyncIterator[list[Row]]:
    ahead = ReadAhead(rows, lambda row: 256 + (row.size if isinstance(row, FilePost) else 0), 2 * MIB)
    try:
        while batch := await asyncio.to_thread(ahead.take, 2 * MIB):
            for start in range(0, len(batch), pace.step):
                await pace.wait(len(step := batch[start : start + pace.step]))
                yield step
    finally:
        ahead.close()


async def send_file(cluster: Cluster, topic: str, file: PostFile, rate: float | None, attributes: bool) -> bool:
    """Whether every row was sent in full. JSON goes as it stands: it is for the worker to judge."""
    await cluster.check()
    await ensure_topics(cluster, [topic])
    sent = failed = 0
    async with Publisher(cluster) as publisher:
        try:
            async for rows in _batches(file.posts(attributes), Pace(rate)):
                posts = [row for row in rows if isinstance(row, FilePost)]
                refusals = await publisher.publish(
                    Output(topic, None, post.payload(), source=place) for place, post in enumerate(posts)
                )
                bad = [row for row in rows if isinstance(row, BadRow)]
                bad += (BadRow(posts[each.source].number, why, posts[each.source].line) for each, why in refusals)
                for row in sorted(bad):
                    print(f"{file.name}: {row}", file=sys.stderr)
                sent, failed = sent + len(posts) - len(refusals), failed + len(bad)
        finally:
            print(f"Sent {sent} to {topic}" + (f"; {failed} not sent" if failed else ""), flush=True)
    return not failed and not file.ambiguous
