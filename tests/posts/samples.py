"""Model-written payloads in each platform's shape, Kafka records to carry them, and a model that misbehaves."""

import json
import sys
from types import SimpleNamespace

TAMIZ = [sys.executable, "-P", "-m", "stream_app"]
INSULT, HATE, KIND = "you are a worthless idiot", "immigrants are vermin", "have a nice day"
SATURDAY = "2026-03-07T02:30:00Z"


def record(value, offset=0, topic="posts.tweets", key=None, timestamp=1_772_850_600_000):
    raw = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return SimpleNamespace(topic=topic, partition=3, offset=offset, key=key, value=raw, timestamp=timestamp)


def records(*values, **options):
    return [record(value, offset, **options) for offset, value in enumerate(values)]


def published(outcome, topic="moderation.labelled"):
    return [json.loads(output.value) for output in outcome.outputs if output.topic == topic]


def event_of(pipeline, post, **options):
    [event] = published(pipeline.process([record(post, **options)]))
    return event


class Altered:
    """The real classifier, with its verdicts passed through `alter(texts, verdicts)`."""

    def __init__(self, classifier, alter):
        self.real, self.alter = classifier, alter

    def __getattr__(self, name):
        return getattr(self.real, name)

    def classify(self, texts, contexts=None, shed=False):
        self.contexts = contexts
        return self.alter(texts, self.real.classify(texts, contexts, shed))


def raises_on_poison(texts, verdicts):
    if "poison" in texts:
        raise RuntimeError("cannot digest poison")
    return verdicts


TWEET = {
    "id": 1.9e18,
    "id_str": "1900000000000000001",
    "created_at": "Sat Mar 07 02:30:00 +0000 2026",
    "text": "@bo fish &amp; chi… https://t.co/x",
    "truncated": True,
    "extended_tweet": {"full_text": "@bo fish &amp; chips &lt;3", "entities": {"user_mentions": [{"id_str": "4"}]}},
    "user": {"id_str": "9", "screen_name": "al", "followers_count": 12, "verified": False},
    "in_reply_to_status_id_str": None,
    "favorite_count": 2,
    "retweet_count": 1,
    "lang": "en",
}
RETWEET = {"id_str": "21", "text": "RT @al: @bo fish…", "user": {"id_str": "7"}, "retweeted_status": TWEET}
X_STREAM = {
    "data": {
        "id": "31",
        "text": "RT @al: a long no…",
        "author_id": "7",
        "created_at": SATURDAY,
        "referenced_tweets": [{"type": "retweeted", "id": "30"}],
    },
    "includes": {
        "tweets": [
            {
                "id": "30",
                "text": "a long note…",
                "note_tweet": {"text": "a long note for @Bo", "entities": {"mentions": [{"username": "Bo"}]}},
            }
        ],
        "users": [{"id": "7", "public_metrics": {"followers_count": 5}}, {"id": "4", "username": "bo"}],
    },
    "matching_rules": [{"id": "1"}],
}
YOUTUBE = {
    "kind": "youtube#commentThread",
    "id": "Ug1",
    "snippet": {
        "channelId": "UCowner",
        "topLevelComment": {
            "id": "Ug1",
            "snippet": {
                "textDisplay": 'it&#39;s <b>big</b><br>see <a href="https://a.example/?a=1&amp;b=2">this</a>',
                "authorChannelId": {"value": "UCal"},
                "likeCount": 3,
                "publishedAt": SATURDAY,
            },
        },
    },
    "replies": {
        "comments": [
            {
                "id": "Ug1.a",
                "snippet": {"textOriginal": INSULT, "parentId": "Ug1", "authorChannelId": {"value": "UCbo"}},
            }
        ]
    },
}
INSTAGRAM = {
    "object": "instagram",
    "entry": [
        {
            "id": "178",
            "time": 1772850600,
            "changes": [
                {"field": "comments", "value": {"id": "41", "text": KIND, "from": {"id": "9"}, "media": {"id": "40"}}}
            ],
        }
    ],
}
REDDIT = {
    "kind": "t1",
    "data": {
        "id": "c1",
        "name": "t1_c1",
        "body": "&gt; quoted\n\nask u/bo_bo",
        "author": "al",
        "created_utc": 1772850600.0,
        "link_id": "t3_s1",
        "parent_id": "t1_c0",
        "score": -4,
        "likes": True,
        "replies": "",
    },
}
STATUS = {
    "id": "51",
    "created_at": SATURDAY,
    "spoiler_text": "warning",
    "content": '<p><a href="https://b.example/@bo">@<span>bo</span></a> one</p><p>two &amp; three</p>',
    "language": "en",
    "account": {"id": "9", "acct": "al", "url": "https://a.example/@al"},
    "in_reply_to_id": "50",
    "in_reply_to_account_id": "4",
    "mentions": [{"id": "4", "url": "https://b.example/@bo"}],
    "reblog": None,
}
BOOST = {
    "id": "52",
    "content": "",
    "account": {"id": "7", "acct": "cy", "url": "https://a.example/@cy"},
    "reblog": STATUS,
}
SKEET = {
    "did": "did:plc:al",
    "time_us": 1772850600000000,
    "kind": "commit",
    "commit": {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": "k1",
        "record": {
            "text": INSULT,
            "langs": ["en"],
            "reply": {
                "parent": {"uri": "at://did:plc:bo/app.bsky.feed.post/k0"},
                "root": {"uri": "at://did:plc:cy/app.bsky.feed.post/k"},
            },
        },
    },
}
SKEET_DELETED = SKEET | {"commit": {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "k1"}}
LIKE = SKEET | {"commit": {"operation": "create", "collection": "app.bsky.feed.like", "rkey": "k2", "record": {}}}
OWN = {
    "id": 17,
    "text": INSULT,
    "created_at": SATURDAY,
    "timezone": "America/Mexico_City",
    "lang": "en",
    "platform": "forum",
    "author_id": "9",
    "target_id": 4,
    "thread_id": "12",
    "is_reply": True,
    "likes": 2,
    "attributes": {"board": "cars", "karma": 1.5},
}
EVERY_SHAPE = [TWEET, RETWEET, X_STREAM, YOUTUBE, INSTAGRAM, REDDIT, STATUS, BOOST, SKEET, SKEET_DELETED, LIKE, OWN]
