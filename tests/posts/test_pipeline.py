import json
from dataclasses import replace

import jsonschema
import pytest

from schemas.errors import TamizError
from schemas.events import Event
from schemas.json_schema import FOLDER, documents
from stream_app.pipeline import Pipeline
from stream_app.settings import PipelineOptions, TopicNames
from tests.posts import samples as s
from tests.posts.samples import Altered, event_of, published, record, records

POST = {"id": "1", "text": s.KIND}
SECRET = "a key of sixteen or more letters"


def test_an_event_has_the_contracts_fields(pipeline, classifier):
    event = event_of(pipeline, s.OWN, offset=1041)
    expected = {"schema": 1, "event_id": "posts.tweets:3:1041", "post_id": "17", "platform": "forum", "lang": "en"}
    expected |= {"author_id": "9", "target_id": "4", "thread_id": "12", "text": s.INSULT, "label": "OFP"}
    assert event.items() >= (expected | {"action": "flag", "signals": None, "warnings": []}).items()
    local = {"created_at": s.SATURDAY, "is_weekend": False, "time_slot": "evening", "is_reply": True, "likes": 2}
    assert event["context"].items() >= local.items()
    assert event["score"] == pytest.approx(event["probabilities"]["OFP"] + event["probabilities"]["OFG"], abs=1e-4)
    assert event["model"] == {"name": "tiny", "version": classifier.manifest.version, "stage": "fast"}


def test_the_json_schemas_are_current():
    stale = [path.name for path, text in documents().items() if path.read_text() != text]
    assert not stale, "run python -m schemas.json_schema"


def test_every_message_fits_its_json_schema_and_has_no_other_field(pipeline):
    schemas = {path.name.partition(".")[0]: json.loads(path.read_text()) for path in FOLDER.iterdir()}
    jsonschema.validate(s.OWN, schemas["post"])
    outputs = pipeline.process(records(*s.EVERY_SHAPE, b"{", {"id": 1, "text": s.HATE})).outputs
    for output in outputs:
        name = {"moderation.dead-letter": "dead-letter", "moderation.deletions": "deletion"}.get(output.topic, "event")
        message = json.loads(output.value)
        jsonschema.Draft202012Validator(schemas[name] | {"additionalProperties": False}).validate(message)
        assert message.get("context", {}).keys() <= schemas["event"]["$defs"]["Context"]["properties"].keys()
    assert len({output.topic for output in outputs}) >= 4


def test_events_are_routed_and_keyed(classifier):
    def one_review(texts, verdicts):
        return replace(verdicts, actions=[*verdicts.actions[:-1], "review"])

    attack = {"text": s.INSULT, "platform": "forum"}
    posts = [attack | {"id": 1, "target_id": 4, "thread_id": 5}, attack | {"id": 2, "thread_id": 5}, attack | {"id": 3}]
    posts += [{"id": 4, "text": s.KIND}, {"id": 5, "text": s.HATE}]
    pipeline = Pipeline(Altered(classifier, one_review), topics=TopicNames(label_topics={"OFG": "hate"}))
    outputs = pipeline.process(records(*posts)).outputs
    keys = {topic: [o.key.decode() for o in outputs if o.topic == topic] for topic in {o.topic for o in outputs}}
    assert keys == {
        "moderation.labelled": ["1", "2", "3", "4", "5"],
        "moderation.offensive": ["forum:4", "forum:5", "forum:3"],
        "moderation.review": ["5"],
        "hate": ["5"],
    }
    assert all(dict(o.headers)["label"].decode() == json.loads(o.value)["label"] for o in outputs)
    assert all(json.loads(o.value)["event_id"].endswith(f":{o.source}") for o in outputs)


def test_routing_a_label_that_the_model_lacks_is_refused(classifier):
    with pytest.raises(TamizError, match="HATE, but the model's labels are NO, NOM"):
        Pipeline(classifier, topics=TopicNames(label_topics={"HATE": "hate"}))


def test_the_same_id_on_two_mastodon_servers_is_two_accounts(pipeline):
    status = s.STATUS | {"spoiler_text": "", "content": s.INSULT}
    other = status | {"mentions": [{"id": "4", "url": "https://c.example/@di"}]}
    flagged = [o for o in pipeline.process(records(status, other)).outputs if o.topic == "moderation.offensive"]
    assert [o.key for o in flagged] == [b"mastodon@b.example:4", b"mastodon@c.example:4"]
    assert all(Event.model_validate_json(o.value).target_key == o.key.decode() for o in flagged)


def test_replies_in_a_thread_get_their_own_events(pipeline):
    events = published(pipeline.process([record(s.YOUTUBE, 7)]))
    assert [(e["event_id"], e["post_id"], e["target_id"]) for e in events] == [
        ("posts.tweets:3:7", "Ug1", "UCowner"),
        ("posts.tweets:3:7#1", "Ug1.a", "UCal"),
    ]


def test_nulls_and_likes_are_counted_and_deletions_published(pipeline):
    outcome = pipeline.process(records(None, b"null", s.LIKE, s.SKEET_DELETED))
    assert outcome.skipped == {"null": 2, "not_a_post": 1}
    [output] = outcome.outputs
    assert (output.topic, output.key) == ("moderation.deletions", b"at://did:plc:al/app.bsky.feed.post/k1")


def test_a_topics_platform_applies_to_that_topic_alone(classifier):
    pipeline = Pipeline(classifier, PipelineOptions(topic_platforms={"posts.comments": "instagram"}))
    assert event_of(pipeline, POST, topic="posts.comments")["platform"] == "instagram"
    assert event_of(pipeline, POST)["platform"] is None


@pytest.mark.parametrize(
    ("post", "options", "expected"),
    [
        ({"created_at": s.SATURDAY}, {}, (s.SATURDAY, True, "night")),
        ({"created_at": s.SATURDAY}, {"timezone": "asia/tokyo"}, (s.SATURDAY, True, "morning")),
        ({"created_at": s.SATURDAY}, {"weekend": ["Friday"]}, (s.SATURDAY, False, "night")),
        ({"created_at": "2026-03-06T20:30:00-06:00"}, {"timezone": "Asia/Tokyo"}, (s.SATURDAY, False, "evening")),
        ({"created_at": "2026-03-06T20:30:00-06:00", "timezone": "Asia/Tokyo"}, {}, (s.SATURDAY, True, "morning")),
        ({"created_at": "2026-03-07 03:30"}, {"timezone": "Europe/Madrid"}, (s.SATURDAY, True, "night")),
        (
            {"created_at": "2026-03-29T04:00:00Z"},
            {"timezone": "Europe/Madrid"},
            ("2026-03-29T04:00:00Z", True, "morning"),
        ),
        ({"created_at": "2026-03-09T12:00:00Z"}, {}, ("2026-03-09T12:00:00Z", False, "afternoon")),
        ({"created_at": 1772850600}, {}, (s.SATURDAY, True, "night")),
        ({"created_at": "1772850600000"}, {}, (s.SATURDAY, True, "night")),
        ({}, {}, (s.SATURDAY, True, "night")),
    ],
)
def test_context_is_in_local_time(classifier, post, options, expected):
    context = event_of(Pipeline(classifier, PipelineOptions(**options)), POST | post)["context"]
    assert (context["created_at"], context["is_weekend"], context["time_slot"]) == expected


@pytest.mark.parametrize("timestamp", [None, -1, 2**62])
def test_no_time_at_all_gives_nulls(pipeline, timestamp):
    context = event_of(pipeline, POST, timestamp=timestamp)["context"]
    assert (context["created_at"], context["is_weekend"], context["time_slot"]) == (None, None, None)


def test_a_model_that_uses_context_gets_it_flat(classifier):
    model = Altered(classifier, lambda texts, verdicts: verdicts)
    model.uses_context = True
    Pipeline(model).process([record(s.OWN)])
    assert model.contexts[0].items() >= {"board": "cars", "time_slot": "evening", "likes": 2}.items()


@pytest.mark.parametrize(
    ("raw", "warnings"),
    [
        (b'"created_at": "yesterday", "likes": NaN', ["invalid_field:created_at", "invalid_field:likes"]),
        (b'"timezone": "../../etc/passwd", "author_id": 1.5e18', ["invalid_field:author_id", "invalid_field:timezone"]),
        (b'"created_at": "0001-01-01T00:00:00+14:00"', ["invalid_field:created_at"]),
        (b'"attributes": {"a": [1], "b": 2}', ["invalid_field:attributes"]),
        (b'"lang": "ja"', ["untrained_language"]),
        (b'"lang": "es-MX", "author_id": ""', []),
        (b'"lang": "und"', []),
        (b'"text": "you are a worthless idiot \\ud83d"', ["broken_emoji"]),
        (b'"text": "you are a worthless idiot \xf0\x9f\x98"', ["broken_emoji"]),
    ],
)
def test_a_flawed_post_is_labelled_with_warnings(pipeline, raw, warnings):
    event = event_of(pipeline, b'{"id": 1, "text": "you are a worthless idiot", %b}' % raw)
    assert (event["label"], event["warnings"]) == ("OFP", warnings)


def test_mending_leaves_sound_escapes_alone(pipeline):
    event = event_of(pipeline, rb'{"id": 1, "text": "\ud83d\ude00 \\ud83d \ude00"}')
    assert event["text"] == "😀 \\ud83d \N{REPLACEMENT CHARACTER}"


def test_ids_of_any_length_stay_exact_and_empty_text_is_clean(pipeline):
    event = event_of(pipeline, {"id": 10**30 + 1, "author_id": 2**53 + 1, "text": ""})
    assert (event["post_id"], event["author_id"], event["label"]) == (str(10**30 + 1), str(2**53 + 1), "NO")


def test_shed_posts_say_so(classifier):
    thorough = Altered(classifier, lambda texts, verdicts: replace(verdicts, shed=[True, False]))
    outcome = Pipeline(thorough).process(records(POST, POST), shed=True)
    assert ([event["warnings"] for event in outcome.events], outcome.shed) == ([["shed_under_overload"], []], 1)


def test_privacy_leaves_no_text_and_no_account_id(classifier):
    pipeline = Pipeline(classifier, PipelineOptions(privacy_key=SECRET))
    too_long = {"id": "at://did:plc:al/p/1", "text": s.INSULT * 9000}
    posts = records(s.SKEET, s.SKEET, s.SKEET_DELETED, too_long, s.OWN, key=b"did:plc:al")
    outcome = pipeline.process(posts)
    outputs = [*outcome.outputs, pipeline.refuse(posts[0], "refused")]
    everything = b"".join(output.key + output.value for output in outputs)
    assert not any(leak in everything for leak in (b"did:plc", b"idiot", b"cars", b'value_base64":"'))
    first, second, _ = outcome.events
    assert (first["label"], first["target_id"]) == ("OFP", second["target_id"])
    assert first["author_id"] == outcome.deletions[0].author_id != first["target_id"]
    assert first["post_id"] == outcome.deletions[0].post_id
    other = Pipeline(classifier, PipelineOptions(privacy_key=SECRET.upper()))
    assert event_of(other, s.SKEET)["author_id"] != first["author_id"]
