"""What to replay, beside the workers' own settings."""

from pydantic import Field

from models.options import ModelOptions
from schemas.events import Cause
from stream_app.kafka.settings import KafkaSettings
from stream_app.replay.period import Period
from stream_app.settings import PipelineOptions, TopicName, TopicNames
from stream_app.worker.settings import WorkerOptions


class ReplayOptions(Period, PipelineOptions, ModelOptions, TopicNames, KafkaSettings, frozen=True):
    group: str = Field(WorkerOptions.model_fields["group"].default, min_length=1, description="The workers' group.")
    codes: tuple[Cause, ...] = Field((), description="Only dead letters with these codes, such as model or rejected.")
    into: TopicName | None = Field(None, description="Send dead letters to this topic instead of their own.")
    dry_run: bool = Field(False, description="Say what would be published, and publish nothing.")
    check_settings: bool = Field(
        True, description="Before scoring posts, check that the settings and model are those of the latest events."
    )
