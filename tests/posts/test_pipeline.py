import base64
import json
import subprocess
import sys
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

from schemas.errors import TamizError
from schemas.events import Event
from schemas.json_schema import FOLDER, documents
from stream_app.pipeline import ModelFailure, Pipeline, Record
from stream_app.settings import PipelineOptions, TopicNames
from tests.posts import samples as s
from tests.posts.samples import record, records

POST = {"id": "1", "text": s.KIND}
SECRET = "a key of sixteen or more letters"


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


@pytest.mark.parametrize(
    ("raw", "code", "post_id"),
    [
        (b'{"id": "8", "text": "secret wor', "not_json", "8"),
        (b'{"text": "secret", "id": 12', "not_json", None),
        (b"", "not_json", None),
        (b'{"id": 8, "text": "secret \xff\xfe"}', "not_utf8", "8"),
        (b'{"id": 8, "text": "secret", "a":' + b"[" * 5000 + b"]" * 5000 + b"}", "too_deep", "8"),
        (b'{"id": 8}', "bad_text", "8"),
        (b'{"id": 8, "text": ["secret"]}', "bad_text", "8"),
        (b'{"text": "secret"}', "bad_id", None),
        (b'{"id": 1.2345678901234567e18, "text": "secret"}', "bad_id", None),
        (b'{"id": true, "text": "secret"}', "bad_id", None),
        (b'["secret"]', "not_a_post", None),
        (b'{"id": 8, "text": "%b"}' % (b"a" * 65_537), "text_too_long", "8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_record_is_dead_lettered_between_labelled_neighbours(pipeline, raw, code, post_id):
    outcome = pipeline.process(records(POST, raw, POST, key=b"k"))
    [letter] = published(outcome, "moderation.dead-letter")
    assert (letter["event_id"], letter["code"], letter["post_id"]) == ("posts.tweets:3:1", code, post_id)
    assert base64.b64decode(letter["value_base64"]) == raw
    assert "secret" not in letter["reason"]
    assert (len(published(outcome)), outcome.outputs[-1].key, outcome.outputs[-1].source) == (2, b"k", 1)


def test_padding_does_not_hide_a_post_from_moderators(pipeline):
    outcome = pipeline.process([record({"text": " " * 600_000 + s.INSULT + " " * 600_000, "id": 8})])
    [letter] = published(outcome, "moderation.dead-letter")
    assert [letter[name] for name in ("code", "post_id", "excerpt", "value_base64")] == [
        "too_large",
        "8",
        s.INSULT,
        None,
    ]


def test_the_largest_outputs_can_be_published(pipeline):
    wide = dict.fromkeys(["id", "author_id", "target_id", "thread_id", "instance", "target_instance"], "\0" * 512)
    attributes = {f"{n:03}" + "\0" * 97: "\0" * 256 for n in range(200)}
    largest = wide | {"text": "\0" * 65_536, "attributes": attributes}
    broken = json.dumps(wide | {"text": "\0" * 70_000}).encode().ljust(700_000)
    outcome = pipeline.process(records(largest, broken, b"\xff" * (1 << 20), key=b"k" * 500_000))
    assert (len(outcome.events), outcome.events[0]["warnings"], len(outcome.dead_letters)) == (1, [], 2)
    assert max(len(output.key) + len(output.value) for output in outcome.outputs) < 990_000


def test_a_rejected_output_becomes_a_small_dead_letter(pipeline):
    output = pipeline.refuse(record(s.OWN), "the broker refused its event", 5)
    letter = json.loads(output.value)
    assert (letter["code"], letter["post_id"], letter["value_base64"], output.source) == ("rejected", "17", None, 5)
    assert output.key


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


def raises_on_poison(texts, verdicts):
    if "poison" in texts:
        raise RuntimeError("cannot digest poison")
    return verdicts


def nan_on_poison(texts, verdicts):
    return replace(verdicts, scores=np.where([text == "poison" for text in texts], np.nan, verdicts.scores))


@pytest.mark.parametrize("fault", [raises_on_poison, nan_on_poison])
def test_a_post_that_breaks_the_model_is_isolated(classifier, fault, caplog):
    posts = [{"id": n, "text": "poison" if n in (3, 4, 11) else s.KIND} for n in range(12)]
    outcome = Pipeline(Altered(classifier, fault)).process(records(*posts))
    assert [(letter.post_id, letter.code) for letter in outcome.dead_letters] == [
        (n, "model") for n in ("3", "4", "11")
    ]
    assert [int(event["post_id"]) for event in outcome.events] == [0, 1, 2, 5, 6, 7, 8, 9, 10]
    assert "poison" not in caplog.text + outcome.dead_letters[0].reason


def test_a_passing_fault_costs_no_label(classifier):
    faults = ["poison"]
    flaky = Altered(classifier, lambda texts, verdicts: raises_on_poison([faults.pop()] if faults else [], verdicts))
    assert len(Pipeline(flaky).moderate([Record("a", POST)]).events) == 1


def test_a_fault_on_every_post_is_raised(classifier):
    with pytest.raises(ModelFailure, match="every post"):
        Pipeline(Altered(classifier, lambda _, verdicts: raises_on_poison(["poison"], verdicts))).process(records(POST))


def test_a_lost_encoder_is_raised_though_the_probe_does_not_reach_it(classifier):
    model = Altered(classifier, raises_on_poison)
    model.votes = lambda text: raises_on_poison(["poison"], None)
    with pytest.raises(ModelFailure):
        Pipeline(model).process(records({"id": 1, "text": "poison"}))


PAST_THE_LIMITS = """
import json, resource
from schemas.decoding import decode

resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
M = 1 << 20
def status(content): return json.dumps({"id": "1", "spoiler_text": "", "content": content}).encode()
repost = {"id": "2", "text": "RT", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
for raw in [
    b"[" * M,
    b"[" + b"[]," * (20 * M) + b"[]]",
    b'{"id": 1, "text": "' + b"a " * (20 * M) + b'"}',
    b'{"text": "a", "id": ' + b"9" * (M - 100) + b"}",
    b'{"id": 1, "text": "' + b"\\\\ud83d" * (M // 7) + b'"}',
    status("<div>" * (M // 6)),
    status("<a x='" * (M // 7)),
    status("&#" + "9" * (M - 100) + ";"),
    json.dumps({"id": 1, "text": "a", "attributes": {str(n): [] for n in range(70_000)}}).encode(),
    json.dumps({"kind": "youtube#commentListResponse", "items": [{}] * 200_000}).encode(),
    json.dumps({"data": [repost] * 999, "includes": {"tweets": [{"id": "1", "text": "&amp;" * 150_000}]}}).encode(),
]:
    print(*(getattr(item, "code", "read") for item in decode(raw)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")
def test_input_past_each_limit_is_dealt_with_in_bounded_memory_and_time():
    done = subprocess.run([sys.executable, "-P", "-c", PAST_THE_LIMITS], capture_output=True, text=True)
    assert done.stdout.split() == [
        *("too_deep", "too_large", "too_large", "not_json", "text_too_long"),
        *("read", "text_too_long", "text_too_long", "read", "too_large", "too_large"),
    ], done.stderr[-500:]
