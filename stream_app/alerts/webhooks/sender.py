"""One attempt at a webhook, and when the next may be made."""

import asyncio
import logging
import random
import time
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Final, Literal

import aiohttp
from yarl import URL

from schemas.alerts import Alert
from stream_app.alerts.webhooks.endpoint import Endpoint
from stream_app.alerts.webhooks.messages import message
from stream_app.api.options import is_loopback

log = logging.getLogger(__name__)

REQUEST_SECONDS: Final = 10
_FIRST_PAUSE: Final = 0.5
_LONGEST_PAUSE: Final = 30
_LONGEST_RETRY_AFTER: Final = 86_400
# These may be about the one alert. Any other failure is about the webhook.
_REFUSALS: Final = frozenset({400, 409, 413, 422})

Result = Literal["delivered", "refused", "failed"]


def retry_after(header: str, now: float) -> float:
    """The seconds asked for, as a number or a date; zero if it is neither."""
    with suppress(ValueError):
        return min(max(0, float(header)), _LONGEST_RETRY_AFTER)
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        return min(max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now), _LONGEST_RETRY_AFTER)
    return 0


class Sender:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        url = URL(endpoint.url.get_secret_value())
        # Without `wait`, Discord answers before it knows whether the message was saved.
        self._url = url.update_query(wait="true") if endpoint.format == "discord" else url
        self._pause = 0.0
        self._not_before = 0.0

    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=not is_loopback(self._url.host or ""),
        )

    async def wait_turn(self) -> None:
        await asyncio.sleep(self._not_before - time.monotonic())

    async def send(self, session: aiohttp.ClientSession, alert: Alert) -> Result:
        body, headers = message(self._endpoint, alert, int(time.time()))
        try:
            async with session.post(self._url, data=body, headers=headers, allow_redirects=False) as response:
                status, asked = response.status, retry_after(response.headers.get("Retry-After", ""), time.time())
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # Only the type: the messages quote the URL.
            self._back_off(type(error).__name__, 0)
            return "failed"
        if not 200 <= status < 300:
            self._back_off(f"HTTP {status}", asked)
            return "refused" if status in _REFUSALS else "failed"
        if self._pause:
            log.info("The webhook %s works again", self._endpoint.name)
            self._pause = 0
        return "delivered"

    def _back_off(self, cause: str, asked: float) -> None:
        self._pause = min(2 * self._pause or _FIRST_PAUSE, _LONGEST_PAUSE)
        seconds = max(asked, _FIRST_PAUSE) if asked else self._pause * random.uniform(0.75, 1)
        self._not_before = time.monotonic() + seconds
        log.warning("The webhook %s failed (%s); trying again in %.1f s", self._endpoint.name, cause, seconds)
