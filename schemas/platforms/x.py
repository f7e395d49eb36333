"""X's API v2: a bare post, a response or stream envelope with `data` and `includes`, and compliance notices."""

import re

from schemas.platforms.payload import Adapter, Deleted, Draft, Items, Skipped, dig, part, parts, string, unescaped
from schemas.platforms.twitter import ends_cut
from schemas.posts import Fields

_POSTS = frozenset(
    {
        "context_annotations",
        "edit_history_tweet_ids",
        "in_reply_to_user_id",
        "note_tweet",
        "possibly_sensitive",
        "public_metrics",
        "referenced_tweets",
        "reply_settings",
    }
)
_NOTICES = frozenset({"liked_tweet_id", "withheld", "drop", "undrop", "tweet_edit", "scrub_geo"})
_REPOST = re.compile(r"RT @\w{1,20}: ")
_SNOWFLAKE = re.compile(r"\d{17,19}")


class _Includes:
    def __init__(self, includes: Fields) -> None:
        users = parts(includes, "users")
        self.tweets = {string(tweet, "id"): tweet for tweet in parts(includes, "tweets")}
        self.users = {string(user, "id"): user for user in users}
        self.ids = {string(user, "username").lower(): user.get("id") for user in users}


def _post(tweet: Fields, includes: _Includes) -> Draft:
    references = {string(each, "type"): string(each, "id") for each in parts(tweet, "referenced_tweets")}
    original = includes.tweets.get(references.get("retweeted", "-"))
    source = original if original and string(original, "text") else tweet
    note = string(source, "note_tweet", "text")
    text = note or source.get("text")
    mentions = parts(source, "note_tweet", "entities", "mentions") or parts(source, "entities", "mentions")
    prefix = _REPOST.match(text) if type(text) is str and source is tweet else None
    if prefix and text:
        text, mentions = text[prefix.end() :], mentions[1:]
    mentioned = mentions[0].get("id") or includes.ids.get(string(mentions[0], "username").lower()) if mentions else None
    author = includes.users.get(string(tweet, "author_id"), {})
    fields = {
        "id": tweet.get("id"),
        "text": unescaped(text),
        "created_at": tweet.get("created_at"),
        "lang": tweet.get("lang"),
        "author_id": tweet.get("author_id"),
        "target_id": source.get("in_reply_to_user_id") or mentioned,
        "thread_id": tweet.get("conversation_id") or references.get("replied_to") or tweet.get("id"),
        "is_reply": "replied_to" in references or bool(tweet.get("in_reply_to_user_id")),
        "is_quote": "quoted" in references,
        "is_repost": "retweeted" in references or bool(prefix),
        "likes": dig(tweet, "public_metrics", "like_count"),
        "reposts": dig(tweet, "public_metrics", "retweet_count"),
        "author_followers": dig(author, "public_metrics", "followers_count"),
        "author_verified": author.get("verified"),
    }
    # Unless `note_tweet` is asked for, a long post stops near 280 characters.
    return Draft(fields, cut=not note and ends_cut(text) and (bool(prefix) or len(text or "") > 250))


def _is_post(payload: Fields) -> bool:
    if not _POSTS.isdisjoint(payload):
        return True
    return ("conversation_id" in payload or "entities" in payload) and bool(_SNOWFLAKE.fullmatch(string(payload, "id")))


def _read(payload: Fields, known: bool) -> Items | None:
    if "text" in payload:
        return iter([_post(payload, _Includes({}))]) if known or _is_post(payload) else None
    data = part(payload, "data")
    tweets = [data] if data else parts(payload, "data")
    if any("text" in tweet for tweet in tweets):
        includes = _Includes(part(payload, "includes"))
        return (_post(tweet, includes) for tweet in tweets)
    if gone := part(data, "delete", "tweet"):
        return iter([Deleted("twitter", gone.get("id"), gone.get("author_id"), dig(data, "delete", "event_at"))])
    notice = "text" not in data and any(key in _NOTICES or "event_at" in part(data, key) for key in data)
    return iter([Skipped()]) if notice or dig(payload, "meta", "result_count") == 0 else None


ADAPTER = Adapter("twitter", _POSTS | {"conversation_id", "entities", "data", "meta"}, _read)
