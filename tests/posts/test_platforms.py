import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.context import Clock
from schemas.decoding import Accepted, decode
from schemas.events import DeadLetter, Deletion, Event
from schemas.parsing import Unreadable
from schemas.platforms import Deleted, Skipped
from schemas.platforms.payload import html_text
from tests.posts import samples as s


def read(payload, platform=None):
    return decode(json.dumps(payload).encode(), platform)


def facts(accepted):
    return accepted.post.model_dump() | {"warnings": accepted.warnings}


MASTODON = {"platform": "mastodon", "text": "warning\n\n@bo one\n\ntwo & three", "target_id": "4"}
EXPECTED = [
    (s.TWEET, {"id": "1900000000000000001", "text": "@bo fish & chips <3", "target_id": "4", "author_followers": 12}),
    (s.RETWEET, {"id": "21", "author_id": "7", "text": "@bo fish & chips <3", "is_repost": True, "target_id": "4"}),
    (
        s.X_STREAM,
        {"id": "31", "platform": "twitter", "author_id": "7", "text": "a long note for @Bo", "target_id": "4"},
    ),
    (s.YOUTUBE, {"id": "Ug1", "text": "it's big\nsee this", "author_id": "UCal", "target_id": "UCowner", "likes": 3}),
    (s.INSTAGRAM, {"id": "41", "platform": "instagram", "author_id": "9", "target_id": "178", "thread_id": "40"}),
    ([s.INSTAGRAM], {"id": "41", "platform": "instagram"}),
    (s.INSTAGRAM["entry"][0]["changes"][0]["value"], {"id": "41", "platform": "instagram", "author_id": "9"}),
    (s.REDDIT, {"id": "t1_c1", "text": "> quoted\n\nask u/bo_bo", "target_id": "bo_bo", "likes": 0, "is_reply": True}),
    (s.REDDIT["data"], {"id": "t1_c1", "platform": "reddit", "thread_id": "t3_s1"}),
    (
        {"kind": "t3", "data": {"id": "s1", "title": "Title", "selftext": "body"}},
        {"id": "t3_s1", "text": "Title\n\nbody"},
    ),
    (s.STATUS, MASTODON | {"id": "51", "instance": "a.example", "target_instance": "b.example", "is_reply": True}),
    (s.BOOST, MASTODON | {"id": "52", "author_id": "7", "is_repost": True}),
    ({"stream": ["public"], "event": "update", "payload": json.dumps(s.STATUS)}, MASTODON),
    ({"event": "status.created", "object": s.STATUS}, MASTODON),
    (s.SKEET, {"id": "at://did:plc:al/app.bsky.feed.post/k1", "target_id": "did:plc:bo", "lang": "en"}),
]


@pytest.mark.parametrize(("payload", "expected"), EXPECTED)
def test_a_native_payload_is_recognised_and_mapped(payload, expected):
    first = facts(read(payload)[0])
    assert {name: first[name] for name in expected} == expected
    assert first["warnings"] == []


@pytest.mark.parametrize("payload", [s.TWEET, s.X_STREAM, s.YOUTUBE, s.INSTAGRAM, s.REDDIT, s.STATUS, s.SKEET])
def test_each_platforms_timestamp_is_understood(payload):
    assert Clock().context(read(payload)[0].post)["created_at"].isoformat() == "2026-03-07T02:30:00+00:00"


@pytest.mark.parametrize(
    "payload",
    [
        {name: value for name, value in s.TWEET.items() if name != "extended_tweet"},
        {"data": s.X_STREAM["data"]},
        {"id_str": "1", "text": "RT @al: cut sho…"},
    ],
)
def test_a_text_that_the_platform_cut_has_a_warning(payload):
    assert read(payload)[0].warnings == ["text_truncated"]


@pytest.mark.parametrize(
    ("notice", "platform", "post_id"),
    [
        ({"delete": {"status": {"id": 1e18, "id_str": "5", "user_id_str": "9"}}}, "twitter", "5"),
        ({"data": {"delete": {"tweet": {"id": "5", "author_id": "9"}, "event_at": s.SATURDAY}}}, "twitter", "5"),
        ({"event": "delete", "payload": "51"}, "mastodon", "51"),
        ({"kind": "t1", "data": {"name": "t1_c1", "author": "[deleted]", "body": "[deleted]"}}, "reddit", "t1_c1"),
        (s.SKEET_DELETED, "bluesky", read(s.SKEET)[0].post.id),
    ],
)
def test_a_deletion_names_the_post_as_its_event_did(notice, platform, post_id):
    [deleted] = read(notice)
    assert (type(deleted), deleted.platform, deleted.post_id) == (Deleted, platform, post_id)


@pytest.mark.parametrize(
    "notice",
    [
        s.LIKE,
        None,
        {"limit": {"track": 12}},
        {"meta": {"result_count": 0}},
        {"data": {"id": "a", "liked_tweet_id": "5"}},
        {"did": "did:plc:al", "kind": "identity", "identity": {}},
        {"object": "instagram", "entry": [{"changes": [{"field": "story_insights", "value": {"reach": 1}}]}]},
    ],
)
def test_what_is_valid_but_no_post_is_skipped(notice):
    assert [type(item) for item in read(notice)] == [Skipped]


@pytest.mark.parametrize(
    "extra",
    [
        {"delete": {"status": {"id": 1}}},
        {"kind": "t1", "data": {"text": "x"}},
        {"user": {"id": 1}},
        {"event": "delete"},
        {"limit": {}},
        {"did": "d", "commit": {"a": 1}},
        {"timestamp": s.SATURDAY},
        {"conversation_id": "c"},
    ],
)
def test_unknown_fields_do_not_turn_our_own_shape_into_another(extra):
    [item] = read({"id": "1", "text": "a &amp; b", "likes": 3} | extra)
    assert (item.post.text, item.post.platform, item.post.likes) == ("a &amp; b", None, 3)


def test_a_setting_decides_between_shapes_that_are_alike():
    bare = {"id": "1", "text": "a &amp; b", "target_id": "4"}
    posts = {name: read(bare, name)[0].post for name in ("twitter", "instagram", "forum")}
    assert {name: (post.platform, post.text, post.target_id) for name, post in posts.items()} == {
        "twitter": ("twitter", "a & b", "4"),
        "instagram": ("instagram", "a &amp; b", "4"),
        "forum": ("forum", "a &amp; b", "4"),
    }
    assert read(bare | {"platform": "chat"}, "twitter")[0].post.platform == "chat"
    assert read(s.SKEET, "twitter")[0].post.platform == "bluesky"


def test_markup_cannot_hide_words():
    assert (
        html_text("a <b you fool> <script>idiot</script> id<b>io</b>t") == "a <b you fool> <script>idiot</script> idiot"
    )


def test_real_payloads_are_all_read(shared):
    found = {}
    for path in sorted((shared / "payloads").glob("*/*.json*")):
        raw = path.read_bytes()
        lines = raw.splitlines() if path.parent.name in ("twitter-v1.1", "bluesky") else [raw]
        found.setdefault(path.parent.name, []).extend(item for line in lines for item in decode(line))
    posts = {name: [item for item in items if not isinstance(item, Skipped)] for name, items in found.items()}
    counts = {"bluesky": 1, "mastodon": 2, "reddit": 1, "twitter-v1.1": 27, "x-v2": 20, "youtube": 5}
    assert {name: len(items) for name, items in posts.items()} == counts
    for name, items in posts.items():
        for item in items:
            assert item.post.platform == ("twitter" if name in ("twitter-v1.1", "x-v2") else name)
            assert not any(debris in item.post.text for debris in ("&amp;", "<p>", "<br", "<a ", "RT @"))
            assert item.warnings == (["text_truncated"] if name == "x-v2" and item.post.text.endswith("…") else [])
    assert not any("… https://t.co" in item.post.text for item in posts["twitter-v1.1"])


def places(value, path=()):
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in inside:
        yield (*path, key)
        yield from places(child, (*path, key))


def replaced(payload, path, value):
    payload = owner = deepcopy(payload)
    for key in path[:-1]:
        owner = owner[key]
    owner[path[-1]] = value
    return payload


KEYS = sorted({path[-1] for shape in s.EVERY_SHAPE for path in places(shape) if isinstance(path[-1], str)})
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just("\ud83d")
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS), inner), max_leaves=8
)


@st.composite
def damaged(draw):
    shape = draw(st.sampled_from(s.EVERY_SHAPE))
    if draw(st.booleans()):
        return shape | draw(st.dictionaries(st.sampled_from(KEYS), JSON, max_size=2))
    return replaced(shape, draw(st.sampled_from(list(places(shape)))), draw(JSON))


@settings(max_examples=400)
@given(damaged() | JSON, st.sampled_from([None, "twitter", "instagram", "mastodon", "reddit", "forum"]))
def test_any_json_is_accounted_for_in_messages_that_fit_their_schemas(pipeline, payload, platform):
    assert read(payload, platform)
    outcome = pipeline.process([s.record(payload)])
    assert outcome.outputs or outcome.skipped
    for output in outcome.outputs:
        model = {"moderation.dead-letter": DeadLetter, "moderation.deletions": Deletion}.get(output.topic, Event)
        model.model_validate_json(output.value, strict=True)


@given(st.sampled_from(s.EVERY_SHAPE), st.integers(0, 400), st.integers(0, 3), st.binary(max_size=4))
def test_any_bytes_are_read_or_refused_with_a_reason(shape, start, length, noise):
    raw = json.dumps(shape).encode()
    for item in decode(raw[:start] + noise + raw[start + length :]) + decode(raw[:start]):
        assert not isinstance(item, Unreadable) or item.reason


@pytest.mark.parametrize("junk", [None, True, -1, 1e30, "", "junk", "x" * 600, [], [1], {"a": {}}])
def test_no_bad_optional_field_lets_a_post_escape(junk):
    optional = {"created_at", "lang", "language", "langs", "user", "author", "from", "media", "likeCount", "score"}
    optional |= {"mentions", "entities", "reply", "publishedAt", "authorChannelId", "replies", "time", "truncated"}
    optional |= s.OWN.keys() - {"id", "text"}
    for shape in (s.TWEET, s.RETWEET, s.X_STREAM, s.YOUTUBE, s.INSTAGRAM, s.REDDIT, s.STATUS, s.SKEET, s.OWN):
        text = read(shape)[0].post.text
        for path in places(shape):
            if optional.intersection(path) and "replies" not in path[:-1]:
                first = read(replaced(shape, path, junk))[0]
                assert isinstance(first, Accepted) and first.post.text == text, path
