"""Scoring over HTTP, for `tamiz serve` and for any worker."""

from collections.abc import Callable
from functools import cache, partial

from aiohttp import web

from stream_app.api.batcher import Batcher
from stream_app.api.descriptions import ANALYZE_PATH, MODERATE_PATH, discovery, openapi
from stream_app.api.moderate import moderate
from stream_app.api.options import HttpOptions
from stream_app.api.perspective import analyze, suggest_score
from stream_app.api.server import json_response
from stream_app.pipeline import ModelFailure, Outcome, Pipeline

_openapi = cache(openapi)


async def _describe(request: web.Request) -> web.Response:
    return json_response(_openapi())


async def _discover(request: web.Request) -> web.Response:
    """Clients call the address that this names, so it is the one by which they came, also through a proxy."""
    scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
    return json_response(discovery(f"{scheme}://{request.host.encode(errors='replace').decode()}/"))


def mount_api(
    app: web.Application,
    current: Callable[[], Pipeline | None],
    options: HttpOptions,
    observe: Callable[[Outcome], None] | None = None,
    failed: Callable[[ModelFailure], None] | None = None,
) -> None:
    """`current` gives None while the model loads. `observe` sees each batch; `failed` hears of a broken model."""
    batcher = Batcher(current, options.http_queue, observe, failed)
    app.router.add_post(MODERATE_PATH, partial(moderate, batcher))
    app.router.add_post(ANALYZE_PATH, partial(analyze, batcher))
    app.router.add_post("/v1alpha1/comments:suggestscore", suggest_score)
    app.router.add_get("/openapi.json", _describe)
    app.router.add_get("/$discovery/rest", _discover)
    app.router.add_get("/discovery/v1/apis/commentanalyzer/v1alpha1/rest", _discover)
