"""Have records scored again, under the event_id that they had.

`tamiz replay dead-letters` sends those that are new since the last replay back to the workers. `tamiz replay posts
--since 6h --model DIR` scores a period's posts here, and publishes their events as corrections.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stream_app.replay.settings import ReplayOptions
from stream_app.settings import CommandSettings, Positional


class Settings(CommandSettings, ReplayOptions):
    records: Annotated[Literal["dead-letters", "posts"], Positional] = Field(description="What to replay.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.records == "posts" and not self.since:
            raise ValueError("replaying posts needs --since")
        if self.records == "posts" and (self.codes or self.into):
            raise ValueError("--codes and --into are for dead letters")
        if self.into in (*self.output_topics, self.alerts_topic, self.feedback_topic):
            raise ValueError("--into is an output topic, where raw posts do not belong")
        return self


def run(settings: Settings) -> int:
    import asyncio

    from stream_app.kafka.clients import Cluster
    from stream_app.replay.dead_letters import send_back
    from stream_app.replay.rescoring import rescore

    async def replay() -> bool:
        cluster = Cluster(settings)
        await cluster.check()
        return await (rescore if settings.records == "posts" else send_back)(cluster, settings)

    return 0 if asyncio.run(replay()) else 1
