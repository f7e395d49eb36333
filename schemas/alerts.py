"""What `tamiz alerts` publishes."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from schemas.events import _Message

RuleKind = Literal["post", "pile_on", "repeat_offender"]
SubjectKind = Literal["post", "author", "target", "thread"]


class AlertPost(_Message, frozen=True):
    """A post that counted towards an alert."""

    event_id: str
    post_id: str
    author_id: str | None = None
    instance: str | None = Field(None, description="The author's server; only on federated platforms.")
    target_id: str | None = None
    label: str
    score: float = Field(ge=0, le=1)
    created_at: datetime = Field(description="The time by which it was counted, in UTC.")


class Alert(_Message, frozen=True):
    """A rule that was met. Deduplicate on `alert_id`."""

    schema_version: Literal[1] = Field(1, alias="schema")
    alert_id: str
    rule: str = Field(description="The rule's name.")
    kind: RuleKind
    subject: str = Field(description="Whom or what it is about, such as twitter:4. It is also the record's key.")
    subject_kind: SubjectKind
    platform: str | None = None
    count: int = Field(ge=1, description="Different authors in a pile-on; otherwise posts.")
    window_seconds: float | None = Field(None, description="The rule's window; null for a single post.")
    at: datetime = Field(description="Event time: when the window's last post was made.")
    raised_at: datetime = Field(description="When Tamiz read the post that met the rule.")
    summary: str = Field(description="One line for people. It holds ids from posts, so show it as plain text.")
    posts: list[AlertPost] = Field(min_length=1, description="The post that met the rule, then up to 19 of the others.")
    text: str | None = Field(None, description="The start of the first post's text, only if a webhook asks for text.")
