"""Who may read the queue and give verdicts: a moderator, on the page itself and on no other site."""

import getpass
import hmac
from contextvars import ContextVar
from typing import Final

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from stream_app.api.options import is_loopback
from stream_app.api.server import Refusal, presented_token

MODERATOR: Final = ContextVar[str]("moderator")
"""Who made the request that is being answered."""
_HEADERS: Final = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _from_another_site(request: web.Request) -> bool:
    """Browsers send `Sec-Fetch-Site` only over TLS or to loopback. A client that is no browser sends neither."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    if "Origin" not in request.headers or "Sec-Fetch-Site" in request.headers:
        return False
    return request.headers["Origin"].partition("://")[2] not in (request.host, request.headers.get("X-Forwarded-Host"))


def _asked_for_loopback(request: web.Request) -> bool:
    """Another site may point its own name at 127.0.0.1, but the browser still sends that name."""
    name, _, port = request.host.rpartition(":")
    return is_loopback(name if port.isdigit() else request.host)


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "local"


def guard(names: dict[str, str]) -> Middleware:
    """`names` gives each token's moderator. With none, whoever is on this machine moderates under the login name.

    The token travels in a header and never in a cookie, so a browser does not lend it to another site.
    """
    local_user = _local_user()

    def moderator(request: web.Request) -> str:
        given = presented_token(request).encode(errors="replace")
        if found := [name for token, name in names.items() if hmac.compare_digest(given, token.encode())]:
            return found[0]
        raise Refusal(401, "The token is missing or wrong.")

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not names and not _asked_for_loopback(request):
            raise Refusal(403, "Without moderators' tokens, this page answers only at 127.0.0.1 or localhost.")
        if request.path.startswith("/api/"):
            if _from_another_site(request):
                raise Refusal(403, "Requests from another site are refused.")
            MODERATOR.set(moderator(request) if names else local_user)
            # Another site cannot send this type without asking first, and is never given leave.
            if request.method == "POST" and request.content_type != "application/json":
                raise Refusal(415, "Send application/json.")
        return await handler(request)

    return middleware
