"""Listening, probes, metrics, the token, and the one shape of errors."""

import hmac
import logging
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Final

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from schemas.errors import TamizError
from schemas.posts import MAX_RECORD_BYTES
from stream_app.api.options import HttpOptions, ListenOptions, is_loopback
from stream_app.pipeline import to_json

log = logging.getLogger(__name__)

OPEN_PATHS: Final = frozenset({"/healthz", "/readyz", "/metrics"})
SHUTDOWN_SECONDS: Final = 20
_STATUSES: Final = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
}
_HEADERS: Final = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json", charset="utf-8")


class Refusal(Exception):
    """Raise it in a handler to answer with an error, in the shape that Google's APIs use."""

    def __init__(self, code: int, message: str, details: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.code, self.message, self.details = code, message, details

    def response(self) -> web.Response:
        error = {"code": self.code, "message": self.message, "status": _STATUSES.get(self.code, "INVALID_ARGUMENT")}
        response = json_response({"error": error | ({"details": self.details} if self.details else {})}, self.code)
        response.headers.update(_HEADERS.get(self.code, {}))
        return response


@web.middleware
async def json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        return refusal.response()
    except web.HTTPError as error:
        response = Refusal(error.status, error.text or error.reason).response()
        response.headers.update({name: error.headers[name] for name in ("Allow",) if name in error.headers})
        return response
    except web.RequestPayloadError:
        return Refusal(400, "The request's body cannot be read.").response()


def presented_token(request: web.Request) -> str:
    """From `Authorization: Bearer`, or from either place where Google's clients put their key."""
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return bearer.strip()
    return request.headers.get("X-Goog-Api-Key") or request.query.get("key", "")


def _guard(token: bytes | None) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in OPEN_PATHS:
            if token is None:
                raise Refusal(401, "This server is not on loopback and has no token. Set TAMIZ_HTTP_TOKEN on it.")
            if not hmac.compare_digest(presented_token(request).encode(errors="replace"), token):
                raise Refusal(401, "The token is missing or wrong. Send it as a bearer token, or as ?key=.")
        return await handler(request)

    return guard


def _probe(passes: Callable[[], bool], failure: str) -> Handler:
    async def probe(request: web.Request) -> web.Response:
        return web.Response(text="ok\n") if passes() else web.Response(text=f"{failure}\n", status=503)

    return probe


def create_app(
    options: HttpOptions | None,
    healthy: Callable[[], bool] = lambda: True,
    ready: Callable[[], bool] = lambda: True,
    registry: CollectorRegistry | None = None,
) -> web.Application:
    """An app with probes and metrics, whose other routes the token guards. Without `options`, guard them yourself."""
    app = web.Application(middlewares=[json_errors], client_max_size=MAX_RECORD_BYTES + 1)
    if options and (options.http_token or not is_loopback(options.http_host)):
        app.middlewares.append(_guard(options.http_token.get_secret_value().encode() if options.http_token else None))
    app.router.add_get("/healthz", _probe(healthy, "stuck"))
    app.router.add_get("/readyz", _probe(ready, "not ready"))
    if registry:

        async def metrics(request: web.Request) -> web.Response:
            encode, content_type = choose_encoder(request.headers.get("Accept", ""))
            return web.Response(body=encode(registry), headers={"Content-Type": content_type})

        app.router.add_get("/metrics", metrics)
    return app


@asynccontextmanager
async def listening(app: web.Application, options: ListenOptions) -> AsyncIterator[str]:
    """Serve the app, and give its address. On leaving, requests under way are answered first."""
    # No access log: an address may hold the token.
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    host = options.http_host.strip("[]")
    try:
        try:
            await web.TCPSite(runner, host, options.http_port or 0, backlog=1024).start()
        except OSError as error:
            cause = os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else error.strerror or error
            raise TamizError(f"cannot listen on {host}:{options.http_port}: {cause} (see --http-port)") from None
        url = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        log.info("Listening on %s", url)
        yield url
    finally:
        await runner.cleanup()
