"""The settings of `tamiz alerts`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from stream_app.api.options import ListenOptions
from stream_app.kafka.settings import ConsumerSettings
from stream_app.settings import TopicNames


class AlertOptions(ListenOptions, TopicNames, ConsumerSettings, frozen=True):
    rules: Path | None = Field(None, description="A TOML file of rules and webhooks. Without it, the default rules.")
    alerts_group: str = Field("tamiz-alerts", min_length=1, description="The consumer group of the alerting replicas.")
    alerts_memory: int = Field(
        256, ge=16, le=2048, description="Megabytes for counts and cool-downs, shared among the replicas."
    )

    @property
    def marks_topic(self) -> str:
        return f"{self.alerts_topic}.marks"

    @property
    def state_topic(self) -> str:
        return f"{self.alerts_topic}.state"

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.offensive_topic in (self.alerts_topic, self.marks_topic, self.state_topic):
            raise ValueError(f"{self.offensive_topic} cannot hold both the flagged posts and the alerts")
        return self
