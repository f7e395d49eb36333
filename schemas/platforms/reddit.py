"""Reddit's comments and submissions, wrapped in `kind` and `data` or bare, and listings of them."""

import re
from typing import Any

from schemas.platforms.payload import (
    Adapter,
    Deleted,
    Draft,
    Items,
    Skipped,
    entities_decoded,
    paragraphs,
    part,
    parts,
    string,
    unescaped,
)
from schemas.posts import Fields

_MENTION = re.compile(r"(?<![\w/])/?u/([\w-]{3,20})")
_KINDS = ("Listing", "more", "t1", "t2", "t3", "t5", "t6")


def _account(name: Any) -> Any:
    return None if name == "[deleted]" else name


def _post(data: Fields, answers: Any = None) -> Items:
    is_comment = "body" in data or "title" not in data
    body = data.get("body" if is_comment else "selftext")
    # Comments and submissions are numbered apart, so only the full name is unique.
    short = string(data, "id")
    name = data.get("name") or (f"{'t1' if is_comment else 't3'}_{short}" if short else None)
    author = _account(data.get("author"))
    if data.get("author") == "[deleted]" and body in ("[deleted]", "[removed]"):
        yield Deleted("reddit", name)
    else:
        text = unescaped(body if is_comment else paragraphs(body, above=data.get("title")))
        mention = _MENTION.search(text) if type(text) is str and "u/" in text else None
        is_reply, score = string(data, "parent_id").startswith("t1_"), data.get("score")
        fields = {
            "id": name,
            "text": entities_decoded(text) if type(text) is str else text,
            "created_at": data.get("created_utc"),
            "author_id": author,
            "target_id": answers
            or (None if is_reply else _account(data.get("link_author")))
            or (mention and mention[1]),
            "thread_id": data.get("link_id") or name,
            "is_reply": is_reply,
            "is_repost": bool(data.get("crosspost_parent")),
            "likes": max(score, 0) if type(score) is int else score,
        }
        yield Draft(fields)
    if replies := parts(data, "replies", "data", "children"):
        yield from (item for reply in replies for item in _thing(reply, author))


def _thing(thing: Fields, answers: Any = None) -> Items:
    if thing.get("kind") in ("t1", "t3"):
        yield from _post(part(thing, "data"), answers)
    elif children := parts(thing, "data", "children"):
        yield from (item for child in children for item in _thing(child))
    else:
        yield Skipped()


def _read(payload: Fields, known: bool) -> Items | None:
    if "text" in payload:
        return None
    if payload.get("kind") in _KINDS and part(payload, "data"):
        return _thing(payload)
    native = known or "created_utc" in payload or "subreddit" in payload
    return _post(payload) if native and ("body" in payload or "title" in payload) else None


ADAPTER = Adapter("reddit", frozenset({"kind", "created_utc", "subreddit"}), _read)
