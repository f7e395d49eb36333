"""Twitter's API v1.1: tweets, and the notices between them in a stream."""

import re
from typing import Any

from schemas.platforms.payload import Adapter, Deleted, Draft, Items, Skipped, dig, part, parts, string, unescaped
from schemas.posts import Fields

_NOTICES = frozenset({"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "friends"})
_TWEETS = frozenset({"id_str", "full_text", "extended_tweet", "retweeted_status", "in_reply_to_status_id"})
_ELLIPSIS = re.compile(r"…(?: ?https://t\.co/\w+)?\s*\Z")


def ends_cut(text: Any) -> bool:
    return type(text) is str and bool(_ELLIPSIS.search(text[-64:]))


def _id(payload: Fields, name: str = "id") -> Any:
    """The number beside the string may have been rounded on its way here."""
    return payload.get(name + "_str") or payload.get(name)


def _tweet(tweet: Fields) -> Draft:
    repost = part(tweet, "retweeted_status")
    source = repost if string(repost, "full_text") or string(repost, "text") else tweet
    extended = part(source, "extended_tweet")
    full = string(extended, "full_text") or string(source, "full_text")
    text = full or source.get("text", source.get("full_text"))
    mentions = parts(extended or source, "entities", "user_mentions")
    author = part(tweet, "user")
    parent = _id(tweet, "in_reply_to_status_id")
    fields = {
        "id": _id(tweet),
        "text": unescaped(text),
        "created_at": tweet.get("created_at") or tweet.get("timestamp_ms"),
        "lang": source.get("lang"),
        "author_id": _id(author),
        "target_id": _id(source, "in_reply_to_user_id") or (_id(mentions[0]) if mentions else None),
        "thread_id": parent or _id(source),
        "is_reply": bool(parent or tweet.get("in_reply_to_user_id")),
        "is_quote": source.get("is_quote_status") or "quoted_status" in source,
        "is_repost": bool(repost),
        "likes": tweet.get("favorite_count"),
        "reposts": tweet.get("retweet_count"),
        "author_followers": author.get("followers_count"),
        "author_verified": author.get("verified"),
    }
    cut_repost = source is tweet and str(text).startswith("RT @") and ends_cut(text)
    return Draft(fields, cut=(source.get("truncated") is True and not full) or cut_repost)


def _read(payload: Fields, known: bool) -> Items | None:
    if "text" in payload or "full_text" in payload or "extended_tweet" in payload:
        native = not payload.keys().isdisjoint(_TWEETS) or "screen_name" in part(payload, "user")
        return iter([_tweet(payload)]) if native else None
    if "search_metadata" in payload:
        return map(_tweet, parts(payload, "statuses"))
    if status := part(payload, "delete", "status"):
        return iter([Deleted("twitter", _id(status), _id(status, "user_id"), dig(payload, "delete", "timestamp_ms"))])
    notice = "id" not in payload and any(type(payload.get(key)) in (dict, list) for key in (*_NOTICES, "delete"))
    return iter([Skipped()]) if notice or ("event" in payload and "screen_name" in part(payload, "source")) else None


ADAPTER = Adapter("twitter", _TWEETS | _NOTICES | {"user", "delete", "event", "search_metadata"}, _read)
