"""What Tamiz publishes. The pipeline writes these shapes directly, for speed; tests hold it to them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

Action = Literal["allow", "review", "flag"]
TimeSlot = Literal["night", "morning", "afternoon", "evening"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Cause = Literal[
    "too_large",
    "not_utf8",
    "not_json",
    "too_deep",
    "not_a_post",
    "bad_id",
    "bad_text",
    "text_too_long",
    "model",
    "rejected",
]


def identity(platform: str | None, instance: str | None, id: str) -> str:
    """An id made unique: `twitter:4`, or `mastodon@example.social:4`."""
    return f"{platform or ''}@{instance}:{id}" if instance else f"{platform or ''}:{id}"


class _Message(
    BaseModel,
    frozen=True,
    populate_by_name=True,
    serialize_by_alias=True,
    hide_input_in_errors=True,
    defer_build=True,
):
    pass


class Context(_Message, frozen=True):
    """When and how a post was made. All but `created_at` is in the author's local time."""

    created_at: datetime | None = Field(None, description="In UTC.")
    weekday: Weekday | None = None
    hour: int | None = Field(None, ge=0, le=23)
    is_weekend: bool | None = None
    time_slot: TimeSlot | None = None
    is_reply: bool = False
    is_quote: bool = False
    is_repost: bool = False
    likes: int | None = None
    reposts: int | None = None
    author_followers: int | None = None
    author_verified: bool | None = None
    attributes: dict[str, bool | int | float | str | None] | None = Field(None, description="Only if the post has any.")


class ModelStamp(_Message, frozen=True):
    name: str
    version: str
    stage: Literal["fast", "full"]


class Sentence(_Message, frozen=True):
    """One sentence of the text, scored alone. Offsets count Unicode code points."""

    start: int
    end: int
    label: str
    score: float
    probabilities: dict[str, float]


class Event(_Message, frozen=True):
    """A labelled post. Deduplicate on `event_id` together with `model.version`."""

    schema_version: Literal[1] = Field(1, alias="schema")
    event_id: str
    post_id: str
    platform: str | None = None
    instance: str | None = Field(None, description="The author's server; only on federated platforms.")
    lang: str | None = None
    author_id: str | None = None
    target_id: str | None = None
    target_instance: str | None = Field(None, description="The target's server; only on federated platforms.")
    thread_id: str | None = None
    text: str | None = Field(None, description="Null under the privacy setting.")
    label: str
    probabilities: dict[str, float]
    score: float = Field(ge=0, le=1, description="The calibrated probability of the offensive labels.")
    action: Action
    context: Context = Field(default_factory=Context)
    signals: dict[str, Any] | None = None
    model: ModelStamp
    warnings: list[str] = Field(default_factory=list)
    sentences: list[Sentence] | None = Field(None, description="Only over HTTP, when asked for.")

    @property
    def post_key(self) -> str:
        return identity(self.platform, self.instance, self.post_id)

    @property
    def author_key(self) -> str | None:
        return self.author_id and identity(self.platform, self.instance, self.author_id)

    @property
    def target_key(self) -> str | None:
        return self.target_id and identity(self.platform, self.target_instance, self.target_id)


class DeadLetter(_Message, frozen=True):
    """A record, or one post in it, that could not be scored."""

    schema_version: Literal[1] = Field(1, alias="schema")
    event_id: str = Field(description="Topic, partition and offset, by which the record can be fetched again.")
    code: Cause
    reason: str
    post_id: str | None = None
    platform: str | None = None
    excerpt: str | None = Field(None, description="The start and end of its text, if that can be read.")
    size: int | None = Field(None, description="The record's length in bytes.")
    value_base64: str | None = Field(None, description="The record; null if too large, or under the privacy setting.")


class Deletion(_Message, frozen=True):
    """A post that its platform reports deleted."""

    schema_version: Literal[1] = Field(1, alias="schema")
    event_id: str
    post_id: str
    platform: str | None = None
    author_id: str | None = None
    deleted_at: datetime | None = None
