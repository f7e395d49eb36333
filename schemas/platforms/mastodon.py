"""Mastodon's statuses: bare, in a streaming event, or in an administrator's webhook."""

import re
from typing import Any

from schemas.parsing import parse_json
from schemas.platforms.payload import (
    Adapter,
    Deleted,
    Draft,
    Items,
    Skipped,
    html_text,
    paragraphs,
    part,
    parts,
    string,
)
from schemas.posts import Fields

_HOST = re.compile(r"https?://([^/?#]+)")
_WEBHOOKS = ("status.created", "status.updated")


def _instance(*owners: Fields) -> str | None:
    for owner in owners:
        if host := _HOST.match(string(owner, "url") or string(owner, "uri")):
            return host[1].lower()
    return None


def _text(status: Fields) -> Any:
    options = [option.get("title") for option in parts(status, "poll", "options")]
    descriptions = [media.get("description") for media in parts(status, "media_attachments")]
    return paragraphs(html_text(status.get("content")), *options, *descriptions, above=status.get("spoiler_text"))


def _status(status: Fields) -> Draft:
    source, author = part(status, "reblog") or status, part(status, "account")
    mentions, answers = parts(source, "mentions"), source.get("in_reply_to_account_id")
    if answers:
        mentions = [each for each in (*mentions, part(source, "account")) if each.get("id") == answers]
    instance = _instance(author, status)
    fields = {
        "id": status.get("id"),
        "text": _text(source),
        "created_at": status.get("created_at"),
        "lang": source.get("language"),
        "instance": instance,
        "author_id": author.get("id"),
        "target_id": answers or (mentions[0].get("id") if mentions else None),
        "target_instance": _instance(*mentions[:1]) or (instance if answers or mentions else None),
        "thread_id": status.get("in_reply_to_id") or source.get("id"),
        "is_reply": bool(status.get("in_reply_to_id")),
        "is_quote": bool(source.get("quote")),
        "is_repost": source is not status,
        "likes": status.get("favourites_count"),
        "reposts": status.get("reblogs_count"),
        "author_followers": author.get("followers_count"),
    }
    return Draft(fields)


def _streamed(event: Any, payload: Any) -> Items:
    if event == "delete":
        yield Deleted("mastodon", payload)
    elif event in ("update", "status.update"):
        yield _status(part(parse_json(payload.encode())[0] if type(payload) is str else payload))
    else:
        yield Skipped()


def _read(payload: Fields, known: bool) -> Items | None:
    native = "spoiler_text" in payload or "acct" in part(payload, "account")
    if (native or known) and ("content" in payload or "reblog" in payload):
        return iter([_status(payload)])
    if "text" in payload:
        return None
    event, body = payload.get("event"), payload.get("payload")
    if event in _WEBHOOKS and "object" in payload:
        return iter([_status(part(payload, "object"))])
    if event and ("stream" in payload or type(body) is str or (known and body)):
        return _streamed(event, body)
    return iter([Skipped()]) if native and payload.get("type") in ("favourite", "follow") else None


ADAPTER = Adapter("mastodon", frozenset({"spoiler_text", "account", "event"}), _read)
