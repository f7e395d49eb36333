"""Taking moderators' verdicts, one at a time."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, Final, TypeVar

from pydantic import BaseModel, Field

from models.manifest import Manifest
from schemas.events import DeadLetter, Event
from schemas.verdicts import Verdict
from stream_app.api.server import Refusal
from stream_app.dashboard.choices import Choices
from stream_app.feedback.desk import Desk, judgement, undoing
from stream_app.feedback.ledger import Ledger
from stream_app.kafka.clients import BrokerError

log = logging.getLogger(__name__)

_PATIENCE_SECONDS: Final = 10
_NOTING_SECONDS: Final = 1
Result = TypeVar("Result")


class Submission(BaseModel, frozen=True):
    label: str | None = Field(description="Null dismisses the post.")
    replaces: str | None = Field(None, description="The verdict that the moderator saw on it, if any.")


class Judging:
    def __init__(self, desk: Desk, ledger: Ledger, manifest: Manifest) -> None:
        self._desk, self._ledger, self._manifest = desk, ledger, manifest
        self._turn = asyncio.Lock()

    def item(self, case_id: str) -> Event | DeadLetter:
        if (item := self._ledger.item(case_id)) is None:
            raise Refusal(404, "This post is no longer here. Its platform may have deleted it.")
        return item

    async def judge(self, case_id: str, given: Submission, moderator: str) -> Verdict:
        async def write() -> Verdict:
            item, standing = self.item(case_id), self._ledger.standing(case_id)
            if standing and standing.verdict_id != given.replaces:
                raise Refusal(409, f"{standing.moderator} has judged this post already.")
            await self._desk.write(verdict := judgement(item, self._label(item, given.label), moderator, standing))
            return verdict

        return await self._in_turn(write)

    async def undo(self, verdict_id: str, moderator: str) -> Verdict:
        async def write() -> Verdict:
            if (given := self._ledger.verdict(verdict_id)) is None:
                raise Refusal(404, "There is no such verdict. The post's platform may have deleted it.")
            if given.moderator != moderator:
                raise Refusal(403, f"Only {given.moderator} can undo this verdict. You can give the post another.")
            await self._desk.write(verdict := undoing(given))
            return verdict

        return await self._in_turn(write)

    async def keep_noting_deletions(self) -> None:
        while True:
            await asyncio.sleep(_NOTING_SECONDS)
            try:
                async with self._turn:
                    await self._desk.note_deletions()
            except BrokerError as error:
                log.warning("Deletions are not yet noted beside their verdicts: %s", error)
                await asyncio.sleep(60)

    def _label(self, item: Event | DeadLetter, given: str | None) -> str | None:
        if given is None:
            return None
        choices = Choices.of(item.model_dump(), self._manifest)
        if label := choices.spell(given):
            return label
        wanted = "a number" if choices.task == "regression" else f"among {', '.join(choices.labels)}"
        raise Refusal(400, f"The label must be {wanted}.")

    async def _in_turn(self, write: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """A write that has begun goes on, and keeps its turn, even when the moderator stops waiting for it."""

        def finished(writing: asyncio.Task[Result]) -> None:
            self._turn.release()
            if not writing.cancelled():
                writing.exception()

        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._turn.acquire()
                self._writing = writing = asyncio.create_task(write())
                writing.add_done_callback(finished)
                return await asyncio.shield(writing)
        except TimeoutError:
            raise Refusal(503, "Kafka does not answer, so this is not saved yet.") from None
        except BrokerError as error:
            raise Refusal(503, f"This was not saved: {error}.") from None
