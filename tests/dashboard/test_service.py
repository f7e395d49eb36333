import json
import logging
import time

import jsonschema
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from schemas.json_schema import FOLDER
from stream_app.kafka.embedded import embedded_broker
from tests.fixtures.dashboards import MODERATORS, Site, dead_letter, deletion, event
from tests.fixtures.wire import Wire, wait_until


def test_verdicts_reach_the_topic_under_each_moderators_name(site):
    site.publish(event(1, score=0.9, action="flag"), event(2), event(3, action="allow"))
    cases = site.wait_listed(["1", "2"])
    assert site.judge(cases["1"], "OFP")[0] == 200
    _, verdict = site.judge(cases["2"], "NOM", who="second")
    assert site.listed() == []
    assert site.undo(verdict, who="first")[0] == 403
    assert site.undo(verdict, who="second")[0] == 200
    assert (site.listed(), site.listed(show="judged")) == (["2"], ["1"])

    written = site.verdicts(3)
    assert [(each["post_id"], each["decision"], each["label"], each["moderator"]) for each in written] == [
        ("1", "confirmed", "OFP", "first"),
        ("2", "corrected", "NOM", "second"),
        ("2", "undone", None, "second"),
    ]
    assert sorted(message.key() for message in site.wire.read(site.topics["feedback"])) == [b"1", b"2", b"2"]
    for each in written:
        jsonschema.validate(each, json.loads((FOLDER / "verdict.schema.json").read_text()))


def test_a_verdict_is_not_overwritten_unseen_nor_given_a_strange_label(site):
    site.publish(event(1))
    case = site.wait_listed(["1"])["1"]
    assert site.judge(case, "SPAM")[0] == site.judge(case, 3)[0] == 400
    assert site.judge({"id": "nothing"}, "NO")[0] == 404
    _, first = site.judge(case, "NO")
    status, refusal = site.judge(case, "OFG", who="second")
    assert (status, refusal["error"]["message"]) == (409, "first has judged this post already.")
    assert site.judge(case, "OFG", who="second", replaces=first["verdict_id"])[0] == 200
    assert len(site.verdicts()) == 2


def test_the_queue_is_the_same_after_a_restart_and_on_a_second_replica(kafka, unique, tiny_bundle):
    with Site(kafka, unique, tiny_bundle) as site, Site(kafka, unique, tiny_bundle) as replica:
        site.start()
        replica.start()
        events = [event(n, score=n / 10) for n in range(1, 7)]
        site.send("deletions", deletion(6))
        site.publish(*events, *events)
        site.send("dead_letter", *(dead_letter(n, post_id=str(n)) for n in (7, 7, 8)))
        for topic in site.topics.values():
            kafka.send(topic, [b"{", b"[]", None, b'{"schema": 2}'])
        wait_until(lambda: sorted(site.listed()) == list("1234578"))
        site.publish(event(5, score=0, action="allow", version="2"), event(1, score=0.9, version="2"))
        site.publish(event(8, action="allow"))
        cases = site.wait_listed(["7", "1", "4", "3", "2"])
        site.judge(cases["4"], "NO")
        site.undo(site.judge(cases["3"], "NO")[1])
        site.send("deletions", deletion(2))

        for each in (site, replica):
            each.wait_listed(["7", "1", "3"])
        before = site.get("queue"), site.get("queue", show="judged")
        site.restart()
        assert (site.get("queue"), site.get("queue", show="judged")) == before
        assert sum(site.get("live", span="1h")["total"]["actions"].values()) == 7


def test_verdicts_and_their_deletions_outlast_the_other_topics(apache_kafka, unique, tiny_bundle, capsys):
    def expire(*names):
        places = [each for name in names for each in apache_kafka.partitions(site.topics[name])]
        ends = [TopicPartition(each.topic, each.partition, -1) for each in places]
        for deleted in apache_kafka.admin.delete_records(ends).values():
            deleted.result()

    with Site(apache_kafka, unique, tiny_bundle) as site:
        site.start().publish(*(event(n, f"text number {n}", score=n / 10) for n in (3, 2, 1)))
        for case in site.wait_listed(["3", "2", "1"]).values():
            site.judge(case, "NO")
        site.send("deletions", deletion(1))
        assert site.verdicts(4)[-1]["decision"] == "deleted"
        site.stop()
        # With the page stopped, it falls to the export to note this one.
        site.send("deletions", deletion(2))
        assert site.export() == 0
        expire("labelled", "review", "deletions")
        assert site.export() == 0
        exports = capsys.readouterr().out
        assert [exports.count(f"text number {n}") for n in (1, 2, 3)] == [0, 0, 2]

        [kept] = site.start().get("queue", show="judged")["cases"]
        site.undo(kept["verdict"])
        assert site.listed() == ["3"]
    [config] = apache_kafka.admin.describe_configs([ConfigResource("topic", site.topics["feedback"])]).values()
    assert config.result()["retention.ms"].value == "-1"


def test_a_feedback_topic_that_expires_is_warned_of(apache_kafka, unique, tiny_bundle, caplog):
    with Site(apache_kafka, unique, tiny_bundle) as site, caplog.at_level(logging.WARNING):
        apache_kafka.create(site.topics["feedback"], config={"retention.ms": "86400000"})
        site.start()
    assert "unless you set retention.ms=-1 on it" in caplog.text


def test_a_verdict_that_kafka_never_took_is_not_called_saved(unique, tiny_bundle, monkeypatch):
    monkeypatch.setattr("stream_app.dashboard.judging._PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr("stream_app.dashboard.feed._CHECK_SECONDS", 0.1)
    with embedded_broker() as address:
        site = Site(Wire(address, embedded=True), unique, tiny_bundle).start(moderators=MODERATORS)
        site.publish(event(1))
        case = site.wait_listed(["1"])["1"]
    with site:
        wait_until(lambda: not site.get("status")["connected"])
        assert site.judge(case, "NO")[0] == 503
        assert site.listed() == ["1"]


def test_live_counts_each_event_once(site):
    now, producer = round(time.time() * 1000), site.wire.producer()
    context = {"weekday": "sat", "time_slot": "night"}
    events = [event(n, label="NO", action="allow", context=context) for n in range(3)]
    for each in [*events, *events, event(3, action="flag", context=context)]:
        received = [("received", b"%d" % (now - 200))]
        producer.produce(site.topics["labelled"], json.dumps(each), b"key", timestamp=now, headers=received)
    producer.flush()
    site.wait_listed(["3"])
    live = site.get("live")
    assert live["total"]["labels"] == [["NO", 3], ["OFP", 1]]
    assert live["total"]["median_ms"] == pytest.approx(200, rel=0.05)
    assert sum(step["actions"].get("flag", 0) for step in live["steps"]) == 1
    assert context | {"action": "allow", "posts": 3} in live["week"]


def test_the_mark_and_the_words_are_those_that_offend(site):
    text = "😀 " + "What a lovely video. " * 100 + "You are a worthless idiot. Thanks for sharing."
    site.publish(event(1, text))
    case = site.wait_listed(["1"])["1"]
    full = site.get(f"cases/{case['id']}/text")
    assert case["cut"] and full["text"][slice(*full["mark"])] == "You are a worthless idiot."

    _, tried, _ = site.request("/api/try", {"text": "hello, you are an idiot"})
    strongest = max(tried["words"], key=lambda word: word["weight"])
    assert tried["event"]["text"][strongest["start"] : strongest["end"]] in ("you", "idiot")
    assert tried["votes"].keys() == {"linear", "encoder"}
    statuses = [site.request("/api/try", {"text": text})[0] for text in ("", " ", "字" * 5000, "a" * 5001, "\ud83d", 1)]
    assert statuses == [200, 200, 200, 400, 400, 400]
