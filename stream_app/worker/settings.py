"""The worker's settings."""

from pathlib import Path

from pydantic import Field

from models.options import ModelOptions
from stream_app.api.options import HttpOptions
from stream_app.kafka.settings import ConsumerSettings
from stream_app.settings import PipelineOptions, TopicNames


class WorkerOptions(HttpOptions, PipelineOptions, ModelOptions, TopicNames, ConsumerSettings, frozen=True):
    group: str = Field("tamiz", min_length=1, description="The consumer group. Its workers share the partitions.")
    model_poll: float = Field(
        2, ge=0, description="Seconds between looks for a new bundle at --model. 0 keeps the first."
    )
    shadow: Path | None = Field(None, description="A candidate bundle to compare on a sample, without acting on it.")
    shadow_share: float = Field(0.1, gt=0, le=1, description="The share of posts that the candidate also scores.")
    shed_lag: int | None = Field(
        None,
        ge=1,
        description="While this worker lags by more records, keep posts from the encoder. Such events say so.",
    )
