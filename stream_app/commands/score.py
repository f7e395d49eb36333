"""Label the posts in a file, without Kafka. Events go to stdout as JSON Lines, in input order.

A row that cannot be read is named on stderr, the rest are scored, and the exit status is 1.
"""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from models.options import ModelOptions
from schemas.post_files import PostFileOptions
from stream_app.settings import CommandSettings, PipelineOptions, Positional


class Settings(CommandSettings, PipelineOptions, ModelOptions, PostFileOptions):
    file: Annotated[Path, Positional] = Field(
        description="JSON Lines, CSV, TSV, xlsx, Parquet or one text a line; - is stdin."
    )


def run(settings: Settings) -> int:
    from functools import cache

    from models.classifier import Classifier
    from schemas.post_files import open_posts
    from stream_app.file_scoring import score_file
    from stream_app.pipeline import Pipeline

    load = cache(lambda: Pipeline(Classifier(settings), settings))
    if str(settings.file) == "-":
        load()  # While the first line is on its way.
    with open_posts(settings.file, settings) as posts:
        return 0 if score_file(load(), posts) else 1
