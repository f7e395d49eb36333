"""Show a consumer group's replicas, the partitions that each holds, and how far it lags."""

from pydantic import Field

from stream_app.kafka.settings import KafkaSettings
from stream_app.settings import CommandSettings, TopicNames
from stream_app.worker.settings import WorkerOptions


class Settings(CommandSettings, TopicNames, KafkaSettings):
    group: str = Field(WorkerOptions.model_fields["group"].default, min_length=1, description="The consumer group.")
    json_: bool = Field(False, description="Write JSON.")


def run(settings: Settings) -> int:
    import asyncio

    from stream_app.console.status import group_status, show_status
    from stream_app.kafka.clients import Cluster

    status = asyncio.run(group_status(Cluster(settings), settings.group, settings.input_topics))
    if settings.json_:
        print(status.model_dump_json())
    else:
        show_status(status)
    return 0
