"""The latest records of a topic, and then those that follow."""

import logging
import sys
from collections.abc import AsyncIterator

from aiokafka import ConsumerRecord

from schemas.errors import TamizError
from stream_app.console.lines import Terminal, json_line, text_line
from stream_app.kafka.clients import Cluster
from stream_app.kafka.reader import Reader, open_reader
from stream_app.settings.sources import closest

log = logging.getLogger(__name__)


async def _batches(reader: Reader, topic: str, last: int | None, follow: bool) -> AsyncIterator[list[ConsumerRecord]]:
    if not (spans := await reader.spans([topic])):
        close = closest(topic, await reader.admin.list_topics(), cutoff=0.8)
        missing = f"there is no topic {topic}" + (f" (did you mean {close}?)" if close else "")
        if not follow:
            raise TamizError(missing)
        log.warning("Waiting, as %s", missing)
    if last is None:
        async for batch in reader.read(spans):
            yield batch
    else:
        yield await reader.latest(spans, last)
    if follow:
        async for batch in reader.follow([topic], {place: span.stop for place, span in spans.items()}):
            yield batch


async def tail(cluster: Cluster, topic: str, *, last: int | None, follow: bool, limit: int | None, json: bool) -> None:
    """`last=None` starts at the topic's first record."""
    await cluster.check()
    terminal, left = Terminal(), limit or sys.maxsize
    async with open_reader(cluster) as reader:
        async for batch in _batches(reader, topic, last, follow):
            if json:
                sys.stdout.buffer.writelines(json_line(record.value) for record in batch[:left])
                sys.stdout.flush()
            else:
                terminal.show([text_line(record) for record in batch[:left]])
            if (left := left - len(batch)) <= 0:
                return
