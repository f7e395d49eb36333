import base64
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stream_app.pipeline import ModelFailure, Pipeline, Record
from tests.posts import samples as s
from tests.posts.samples import Altered, published, raises_on_poison, record, records

POST = {"id": "1", "text": s.KIND}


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
