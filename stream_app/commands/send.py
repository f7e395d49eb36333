"""Put the posts in a file on a topic, and wait until the broker has them.

A row that cannot be read or sent is named on stderr, the rest are sent, and the exit status is 1.
"""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from schemas.post_files import PostFileOptions
from stream_app.kafka.settings import KafkaSettings
from stream_app.settings import CommandSettings, Positional, TopicName, TopicNames


class Settings(CommandSettings, TopicNames, KafkaSettings, PostFileOptions):
    file: Annotated[Path, Positional] = Field(
        description="JSON Lines, CSV, TSV, xlsx, Parquet or one text a line; - is stdin."
    )
    topic: TopicName | None = Field(None, description="Where the posts go. Default: the first input topic.")
    rate: float | None = Field(None, gt=0, allow_inf_nan=False, description="Posts a second. Default: no limit.")
    attributes: bool = Field(False, description="Send a table's further columns too, for a model trained on them.")


def run(settings: Settings) -> int:
    import asyncio

    from schemas.post_files import open_posts
    from stream_app.console.sending import send_file
    from stream_app.kafka.clients import Cluster

    topic = settings.topic or settings.input_topics[0]
    with open_posts(settings.file, settings) as file:
        return 0 if asyncio.run(send_file(Cluster(settings), topic, file, settings.rate, settings.attributes)) else 1
