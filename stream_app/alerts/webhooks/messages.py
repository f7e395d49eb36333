"""The request that carries an alert, in each format. Ids come from posts too, so they are as untrusted as text."""

import base64
import hmac
import html
import re
from typing import Any, Final

import orjson

from schemas.alerts import Alert
from stream_app.alerts.webhooks.endpoint import Endpoint, signing_key

# Three such paragraphs fit Discord's 2,000 characters, and one fits Slack's 3,000 even if it is all `&amp;`.
_PARAGRAPH_UNITS: Final = 550
_LISTED_POSTS: Final = 5
_CONTROLS: Final = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_MENTIONS_AND_LINKS: Final = re.compile(r"[@#]|:(?=//)")
_SUPPRESS_EMBEDS: Final = 1 << 2


def _inert(text: str) -> str:
    """One bounded line, in which a zero-width space breaks whatever a chat would make a mention or a link."""
    text = _MENTIONS_AND_LINKS.sub("\\g<0>\u200b", _CONTROLS.sub(" ", text))
    cut = text.encode("utf-16-le")[: 2 * _PARAGRAPH_UNITS].decode("utf-16-le", errors="ignore")
    return cut if cut == text else cut + "…"


def _paragraphs(alert: Alert) -> list[str]:
    posts = ", ".join(f"{post.post_id} ({post.label} {post.score:.2f})" for post in alert.posts[:_LISTED_POSTS])
    details = f"{alert.at:%Y-%m-%d %H:%M:%S} UTC · alert {alert.alert_id} · posts {posts}"
    quoted = [f"Text: {alert.text}"] if alert.text else []
    return [_inert(paragraph) for paragraph in (f"{alert.rule}: {alert.summary}", details, *quoted)]


def _slack(alert: Alert) -> dict[str, Any]:
    paragraphs = [html.escape(paragraph, quote=False) for paragraph in _paragraphs(alert)]
    return {
        "text": paragraphs[0],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": paragraph, "emoji": False}}
            for paragraph in paragraphs
        ],
    }


def _discord(alert: Alert) -> dict[str, Any]:
    # Discord has no plain text. A code block is the nearest, and only a backtick can end one.
    lines = "\n".join(_paragraphs(alert)).replace("`", "ˋ")
    return {"content": f"```\n{lines}\n```", "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def message(endpoint: Endpoint, alert: Alert, now: int) -> tuple[bytes, dict[str, str]]:
    """The body and headers. `now` is in epoch seconds."""
    if not endpoint.text:
        alert = alert.model_copy(update={"text": None})
    headers = {"Content-Type": "application/json", "User-Agent": "tamiz"}
    if endpoint.format != "json":
        return orjson.dumps(_slack(alert) if endpoint.format == "slack" else _discord(alert)), headers
    assert endpoint.secret
    body = alert.model_dump_json().encode()
    digest = hmac.digest(signing_key(endpoint.secret), f"{alert.alert_id}.{now}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return body, headers | {"webhook-id": alert.alert_id, "webhook-timestamp": str(now), "webhook-signature": signature}
