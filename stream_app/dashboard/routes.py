"""The page's files, and the JSON that it asks for."""

import asyncio
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Final, TypeVar

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from models.classifier import Classifier
from schemas.events import Event
from stream_app.api.server import Refusal, json_response
from stream_app.dashboard.access import MODERATOR
from stream_app.dashboard.explaining import offending_sentence, trial
from stream_app.dashboard.feed import Feed
from stream_app.dashboard.judging import Judging, Submission
from stream_app.dashboard.live import Live, Span
from stream_app.dashboard.queue import Filters, Queue

_STATIC: Final = Path(__file__).with_name("static")
Shape = TypeVar("Shape", bound=BaseModel)


class _LiveQuery(BaseModel):
    span: Span = "5m"


class _Trial(BaseModel):
    text: str = Field(max_length=5000)


async def _read(shape: type[Shape], request: web.Request) -> Shape:
    try:
        if request.method == "POST":
            return shape.model_validate_json(await request.read())
        return shape.model_validate(dict(request.query))
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(400, f"{next(iter(fault['loc']), 'The request')}: {fault['msg']}.") from None


@dataclass(frozen=True)
class Routes:
    feed: Feed
    live: Live
    queue: Queue
    judging: Judging
    classifier: Classifier
    scorer: Executor
    """One thread, so that the model never takes more than its share from the page."""

    def mount(self, app: web.Application) -> None:
        app.router.add_get("/", self._page)
        app.router.add_static("/static", _STATIC)
        app.router.add_get("/api/status", self._status)
        app.router.add_get("/api/live", self._live)
        app.router.add_get("/api/queue", self._queue)
        app.router.add_get("/api/cases/{id}/text", self._text)
        app.router.add_post("/api/cases/{id}/verdict", self._judge)
        app.router.add_post("/api/verdicts/{id}/undo", self._undo)
        app.router.add_post("/api/try", self._try)

    async def _page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def _status(self, request: web.Request) -> web.Response:
        feed, manifest = self.feed, self.classifier.manifest
        model = manifest.model_dump(include={"name", "version", "labels", "offensive"})
        progress = {"connected": feed.connected, "loaded": feed.loaded, "counted": feed.counted}
        return json_response({"moderator": MODERATOR.get(), "model": model, "waiting": self.queue.waiting()} | progress)

    async def _live(self, request: web.Request) -> web.Response:
        return json_response(self.live.view((await _read(_LiveQuery, request)).span))

    async def _queue(self, request: web.Request) -> web.Response:
        return json_response(self.queue.view(await _read(Filters, request)) | {"loaded": self.feed.loaded})

    async def _text(self, request: web.Request) -> web.Response:
        item = self.judging.item(request.match_info["id"])
        if not isinstance(item, Event):
            return json_response({"text": item.excerpt, "mark": None})
        mark = await asyncio.wrap_future(self.scorer.submit(offending_sentence, self.classifier, item))
        return json_response({"text": item.text, "mark": mark})

    async def _judge(self, request: web.Request) -> web.Response:
        verdict = await self.judging.judge(request.match_info["id"], await _read(Submission, request), MODERATOR.get())
        return json_response(verdict.model_dump(exclude={"event", "dead_letter"}))

    async def _undo(self, request: web.Request) -> web.Response:
        return json_response((await self.judging.undo(request.match_info["id"], MODERATOR.get())).model_dump())

    async def _try(self, request: web.Request) -> web.Response:
        text = (await _read(_Trial, request)).text
        return json_response(await asyncio.wrap_future(self.scorer.submit(trial, self.classifier, text)))
