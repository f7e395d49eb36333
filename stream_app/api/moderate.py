"""POST /v1/moderate: one post or a list in, events out."""

from typing import Any, Final
from uuid import uuid4

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from schemas.events import Cause, Deletion, Event
from schemas.parsing import Unreadable, parse_json
from schemas.posts import MAX_RECORD_BYTES, PlatformName
from stream_app.api.batcher import Batcher, Job
from stream_app.api.server import Refusal, json_response
from stream_app.pipeline import Record

MAX_POSTS: Final = 1000


class Query(BaseModel, frozen=True):
    sentences: bool = Field(False, description="Also score each sentence.")
    platform: PlatformName | None = Field(None, description="The platform of posts whose shape does not tell.")


class Unscored(BaseModel, frozen=True, defer_build=True):
    index: int = Field(description="The post's place in the request, from 0.")
    code: Cause
    reason: str
    post_id: str | None


class Moderated(BaseModel, frozen=True, defer_build=True):
    """The same shape for one post as for a list, since one payload may hold several posts or none."""

    events: list[Event] = Field(description="In the order of the request.")
    errors: list[Unscored]
    deletions: list[Deletion]


async def read_body(request: web.Request, batcher: Batcher) -> bytes:
    """Refuse before reading where the headers already decide it."""
    if (request.content_length or 0) > MAX_RECORD_BYTES:
        raise Refusal(413, "The request is over the limit of 1 MiB.")
    batcher.pipeline()
    batcher.admit()
    return await request.read()


def _query(request: web.Request) -> Query:
    try:
        return Query.model_validate({name: value or "true" for name, value in request.query.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(400, f"?{fault['loc'][0]}: {fault['msg']}.") from None


def _records(body: bytes, platform: str | None) -> list[Record]:
    try:
        payload, mended = parse_json(body)
    except Unreadable as error:
        raise Refusal(400, f"The request is {error.reason}.") from None
    posts: list[Any] = payload if isinstance(payload, list) else [payload]
    if len(posts) > MAX_POSTS:
        raise Refusal(413, f"A request may hold at most {MAX_POSTS:,} posts.")
    records = [Record(str(uuid4()), post, platform, default_id=str(n)) for n, post in enumerate(posts, 1)]
    for record in records:
        if mended and "\N{REPLACEMENT CHARACTER}" in str(record.value):
            record.warnings = ("broken_emoji",)
    return records


async def moderate(batcher: Batcher, request: web.Request) -> web.Response:
    query = _query(request) if request.query_string else Query()
    body = await read_body(request, batcher)
    job = Job(_records(body, query.platform), len(body), query.sentences)
    await batcher.submit(job)
    errors = [
        Unscored(index=index, code=letter.code, reason=letter.reason, post_id=letter.post_id).model_dump()
        for index, letter in job.unscored
    ]
    if errors and not job.events and not job.deletions:
        too_large = errors[0]["code"] in ("too_large", "text_too_long")
        raise Refusal(413 if too_large else 422, f"No post could be scored: {errors[0]['reason']}.", errors)
    deletions = [deletion.model_dump() for deletion in job.deletions]
    return json_response({"events": job.events, "errors": errors, "deletions": deletions})
