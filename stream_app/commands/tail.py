"""Watch a topic: its last ten records, then each new one. It joins no group and commits nothing.

A terminal gets a readable line for each record, and a pipe gets JSON Lines.
"""

import sys
from typing import Annotated

from pydantic import Field

from stream_app.kafka.settings import KafkaSettings
from stream_app.settings import CommandSettings, Positional, TopicName, TopicNames


class Settings(CommandSettings, TopicNames, KafkaSettings):
    topic: Annotated[TopicName | None, Positional] = Field(None, description="Default: the labelled topic.")
    last: int = Field(10, ge=0, le=100_000, description="How many of the records already there to show first.")
    from_beginning: bool = Field(False, description="Show all the records already there.")
    follow: bool = Field(True, description="Wait for new records.")
    limit: int | None = Field(None, ge=1, description="End after showing this many records.")
    json_: bool | None = Field(None, description="Write JSON. Default: only if the output is not a terminal.")


def run(settings: Settings) -> int:
    import asyncio

    from stream_app.console.tailing import tail
    from stream_app.kafka.clients import Cluster

    asyncio.run(
        tail(
            Cluster(settings),
            settings.topic or settings.labelled_topic,
            last=None if settings.from_beginning else settings.last,
            follow=settings.follow,
            limit=settings.limit,
            json=not sys.stdout.isatty() if settings.json_ is None else settings.json_,
        )
    )
    return 0
