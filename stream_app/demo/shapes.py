"""A made-up post as each platform would deliver it."""

from collections.abc import Callable
from datetime import datetime
from html import escape
from typing import NamedTuple

from schemas.posts import Fields


class Sample(NamedTuple):
    id: str
    text: str
    lang: str
    author: str
    target: str
    time: datetime


def own(post: Sample) -> Fields:
    accounts = {"author_id": post.author, "target_id": post.target}
    return {"id": post.id, "text": post.text, "lang": post.lang, "platform": "forum", **accounts}


def twitter(post: Sample) -> Fields:
    return {
        "id_str": post.id,
        "full_text": escape(post.text, quote=False),
        "lang": post.lang,
        "created_at": post.time.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        "user": {"id_str": post.author, "screen_name": f"sample{post.author}"},
        "in_reply_to_user_id_str": post.target,
    }


def x(post: Sample) -> Fields:
    tweet = {"id": post.id, "text": escape(post.text, quote=False), "lang": post.lang, "created_at": post.time}
    return {"data": tweet | {"author_id": post.author, "in_reply_to_user_id": post.target}}


def youtube(post: Sample) -> Fields:
    snippet = {"textOriginal": post.text, "publishedAt": post.time, "channelId": post.target}
    return {"kind": "youtube#comment", "id": post.id, "snippet": snippet | {"authorChannelId": {"value": post.author}}}


def instagram(post: Sample) -> Fields:
    change = {"field": "comments", "value": {"id": post.id, "text": post.text, "from": {"id": post.author}}}
    entry = {"id": post.target, "time": int(post.time.timestamp()), "changes": [change]}
    return {"object": "instagram", "entry": [entry]}


def reddit(post: Sample) -> Fields:
    comment = {"id": post.id, "body": escape(post.text, quote=False), "created_utc": post.time.timestamp()}
    return {"kind": "t1", "data": comment | {"author": f"sample{post.author}", "link_author": f"sample{post.target}"}}


def mastodon(post: Sample) -> Fields:
    return {
        "id": post.id,
        "content": f"<p>{escape(post.text)}</p>",
        "language": post.lang,
        "created_at": post.time,
        "account": {"id": post.author, "acct": f"sample{post.author}", "url": "https://social.example/"},
        "in_reply_to_account_id": post.target,
    }


def bluesky(post: Sample) -> Fields:
    reply = {"parent": {"uri": f"at://did:example:{post.target}/app.bsky.feed.post/1"}}
    record = {"text": post.text, "langs": [post.lang], "createdAt": post.time, "reply": reply}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": post.id, "record": record}
    return {"did": f"did:example:{post.author}", "kind": "commit", "commit": commit}


Shape = Callable[[Sample], Fields]
FEEDS: tuple[Shape, ...] = (twitter, x, mastodon, bluesky)
COMMENTS: tuple[Shape, ...] = (youtube, instagram, reddit, own)
