"""Instagram's comment webhooks, and comments from its Graph API."""

import re
from typing import Any

from schemas.platforms.payload import Adapter, Draft, Items, Skipped, dig, part, parts, string
from schemas.posts import Fields

_COMMENT_FIELDS = ("comments", "live_comments")
_GRAPH_ID = re.compile(r"1\d{16}")
_GRAPH_TIME = re.compile(r"[\d-]{10}T[\d:]{8}\+0000")


def _comment(comment: Fields, account: Any = None, time: Any = None) -> Items:
    parent = comment.get("parent_id")
    fields = {
        "id": comment.get("comment_id") or comment.get("id"),
        "text": comment.get("text"),
        "created_at": comment.get("timestamp") or time,
        "author_id": dig(comment, "from", "id") or comment.get("username"),
        # A reply does not say whose comment it answers.
        "target_id": None if parent else account,
        "thread_id": dig(comment, "media", "id") or parent,
        "is_reply": bool(parent),
        "likes": comment.get("like_count"),
    }
    yield Draft(fields)
    for reply in parts(comment, "replies", "data"):
        yield from _comment({"parent_id": fields["id"], "media": comment.get("media")} | reply)


def _entry(entry: Fields) -> Items:
    for change in parts(entry, "changes") or [entry]:
        value = part(change, "value")
        if change.get("field") in _COMMENT_FIELDS or "text" in value:
            yield from _comment(value, entry.get("id"), entry.get("time"))
        else:
            yield Skipped()


def _is_comment(payload: Fields) -> bool:
    if "id" in part(payload, "from") and "id" in part(payload, "media"):
        return True
    return bool(_GRAPH_TIME.fullmatch(string(payload, "timestamp")) and _GRAPH_ID.fullmatch(string(payload, "id")))


def _read(payload: Fields, known: bool) -> Items | None:
    if "text" in payload:
        return _comment(payload) if known or _is_comment(payload) else None
    if payload.get("object") == "instagram":
        return (item for entry in parts(payload, "entry") for item in _entry(entry))
    if any(change.get("field") in _COMMENT_FIELDS for change in [payload, *parts(payload, "changes")]):
        return _entry(payload)
    page = parts(payload, "data")
    return (item for each in page for item in _comment(each)) if page and (known or _is_comment(page[0])) else None


ADAPTER = Adapter("instagram", frozenset({"object", "field", "changes", "from", "timestamp", "data"}), _read)
