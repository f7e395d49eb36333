"""Settings for the topics, and for how posts are read and events written."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator

from schemas.context import ClockOptions
from schemas.posts import PlatformName


def _legal_topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError("a topic's name is up to 249 letters, digits, dots, hyphens and underscores")
    return name


TopicName = Annotated[str, AfterValidator(_legal_topic)]


class TopicNames(BaseModel, frozen=True, defer_build=True):
    input_topics: tuple[TopicName, ...] = Field(
        ("posts.tweets", "posts.comments"), min_length=1, description="Topics of raw posts."
    )
    labelled_topic: TopicName = Field("moderation.labelled", description="Topic with an event for every post.")
    offensive_topic: TopicName = Field("moderation.offensive", description="Topic of events with action flag.")
    review_topic: TopicName = Field("moderation.review", description="Topic of events with action review.")
    dead_letter_topic: TopicName = Field("moderation.dead-letter", description="Topic of records left unscored.")
    deletions_topic: TopicName = Field("moderation.deletions", description="Topic of posts reported deleted.")
    alerts_topic: TopicName = Field("moderation.alerts", description="Topic of alerts.")
    feedback_topic: TopicName = Field("moderation.feedback", description="Topic of moderators' verdicts.")
    label_topics: dict[str, TopicName] = Field(
        default_factory=dict, description="Also send the events of a label to a topic of its own, as LABEL=TOPIC."
    )

    @property
    def output_topics(self) -> tuple[str, ...]:
        """Every topic that a worker writes to."""
        fixed = self.labelled_topic, self.offensive_topic, self.review_topic
        return tuple(dict.fromkeys((*fixed, self.dead_letter_topic, self.deletions_topic, *self.label_topics.values())))

    @model_validator(mode="after")
    def _no_loop(self) -> Self:
        for topic in self.input_topics:
            if topic in (*self.output_topics, self.alerts_topic, self.feedback_topic):
                raise ValueError(f"{topic} is both an input and an output topic, so its records would loop")
        return self


class ReadingOptions(ClockOptions, frozen=True, defer_build=True):
    platform: PlatformName | None = Field(
        None,
        description="The platform of posts whose shape does not tell, such as twitter, instagram or your own name.",
    )


class PipelineOptions(ReadingOptions, frozen=True, defer_build=True):
    topic_platforms: dict[TopicName, PlatformName] = Field(
        default_factory=dict, description="The same as --platform for single topics, as TOPIC=PLATFORM."
    )
    privacy_key: SecretStr | None = Field(
        None,
        min_length=16,
        description="Leave text out of events and dead letters, and replace account ids by a hash with this key.",
    )
