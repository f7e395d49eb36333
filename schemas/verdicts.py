"""What moderators decide, as it stands on the feedback topic."""

from typing import Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from schemas.events import DeadLetter, Event, _Message

Decision = Literal["confirmed", "corrected", "dismissed", "undone", "deleted"]


class Verdict(_Message, frozen=True):
    """Of a post's verdicts, the latest that is not undone stands. Deduplicate on `verdict_id`."""

    schema_version: Literal[1] = Field(1, alias="schema")
    verdict_id: str
    decision: Decision = Field(
        description="`dismissed` gives no label. `deleted` says that the platform has deleted a post that was judged."
    )
    post_id: str | None = Field(description="Null for a dead letter whose id could not be read.")
    platform: str | None = None
    label: str | None = Field(None, description="The right label, if `confirmed` or `corrected`.")
    moderator: str | None = Field(None, description="Null if `deleted`.")
    decided_at: AwareDatetime
    undoes: str | None = Field(None, description="If `undone`, the `verdict_id` that is taken back.")
    event: Event | None = Field(None, description="What was judged, in full, so that the verdict outlives the event.")
    dead_letter: DeadLetter | None = Field(None, description="In place of `event` for an unscored post.")

    @property
    def judged(self) -> Event | DeadLetter | None:
        return self.event or self.dead_letter

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needs = {"undone": self.undoes, "deleted": self.post_id, "dismissed": self.judged}
        if not needs.get(self.decision, self.judged and self.label):
            raise ValueError(f"a field that {self.decision} needs is missing")
        return self
