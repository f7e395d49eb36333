import base64
from datetime import UTC, datetime, timedelta

import orjson
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from stream_app.cli import main
from stream_app.replay.period import Period
from tests.fixtures.bundles import build_tiny_bundle
from tests.fixtures.wire import wait_until
from tests.fixtures.workers import post

KEY = "a-key-of-sixteen-or-more"
ROOMY = {"max.message.bytes": str(4 << 20)}
NOW = datetime.now(UTC).replace(microsecond=0)


def send_at(site, *records):
    """Produce (hours ago, value) pairs to the first partition."""
    producer = site.wire.producer()
    for hours, value in records:
        moment = int((NOW - timedelta(hours=hours)).timestamp() * 1000)
        producer.produce(site.posts, value, b"key", partition=0, timestamp=moment)
    assert producer.flush(60) == 0


def letter(event_id, value=None, code="not_json"):
    copy = value and base64.b64encode(value).decode()
    return orjson.dumps({"event_id": event_id, "code": code, "reason": "", "value_base64": copy})


def widen(site, topic):
    entry = ConfigEntry("max.message.bytes", "1000000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    site.wire.admin.incremental_alter_configs([resource])[resource].result()
    wait_until(lambda: site.wire.admin.describe_configs([resource])[resource].result()[entry.name].value == entry.value)


def test_a_rejected_post_gets_its_event_under_its_first_id_and_time(site):
    site.wire.create(site.labelled, partitions=1, config={"max.message.bytes": "2000"})
    with site.workers():
        send_at(site, (5, post("long", "hello " * 500)))
        [dead] = site.values(site.dead_letters, 1)
        assert (dead["code"], dead["value_base64"]) == ("rejected", None)
        widen(site, site.labelled)
        assert site.tamiz("replay", "dead-letters")[:2] == (0, f"Sent 1 back to {site.posts}\n")
        [event] = site.values(site.labelled, 1)
        site.wait_committed()
    assert event["event_id"] == dead["event_id"] == f"{site.posts}:0:0"
    assert datetime.fromisoformat(event["context"]["created_at"]) == NOW - timedelta(hours=5)
    assert site.tamiz("replay", "dead-letters")[:2] == (0, "No dead letters since the last replay\n")


def test_bytes_left_out_for_size_or_privacy_are_fetched_and_never_multiply(site):
    site.wire.create(site.posts, partitions=1, config=ROOMY)
    broken = [(b"big", post("big", padding="x" * (1 << 20))), (b"author", b'{"text": "cut')]
    site.wire.send(site.posts, [broken[0], *[post(n) for n in range(3)], broken[1]])
    with site.workers(privacy_key=KEY):
        letters = site.values(site.dead_letters, 2)
        assert [each["value_base64"] for each in letters] == [None, None]
        assert site.tamiz("replay", "dead-letters")[0] == 0
        assert [each["event_id"] for each in site.values(site.dead_letters, 4)] == [e["event_id"] for e in letters] * 2
    assert site.tamiz("replay", "dead-letters", "--since", "1h")[1] == f"Sent 2 back to {site.posts}\n"
    assert [(each.key(), each.value()) for each in site.wire.read(site.posts)[5:]] == broken * 2


def test_an_expired_record_goes_back_from_its_copy_or_is_named(site):
    site.wire.create(site.posts, site.dead_letters, partitions=1)
    site.wire.send(site.posts, [b"kept", b"lost", b"another record"])
    [deleted] = site.wire.admin.delete_records([TopicPartition(site.posts, 0, 2)]).values()
    deleted.result()
    copies = [letter(f"{site.posts}:0:0", b"kept"), letter(f"{site.posts}:0:2", b"before the topic was made anew")]
    site.wire.send(site.dead_letters, [*copies, letter(f"{site.posts}:0:1"), b"\x1b[2J", letter("gone:0:0", b"x")])
    status, out, err = site.tamiz("replay", "dead-letters")
    assert (status, out.splitlines()[0]) == (1, f"Sent 2 back to {site.posts}")
    assert f"{site.posts}:0:1: the record is no longer on its topic" in err
    assert f"{site.dead_letters}:0:3: it is not a dead letter" in err
    assert "gone:0:0: its topic is gone" in err
    assert [each.value() for each in site.wire.read(site.posts)[1:]] == [b"kept", b"before the topic was made anew"]


def test_chosen_letters_can_go_elsewhere_and_the_rest_stay_due(site, unique):
    site.wire.create(site.posts, site.dead_letters, partitions=1)
    site.wire.send(site.posts, [b"%d" % n for n in range(3000)])
    causes = {5: "model", 6: "not_json", 2900: "model"}
    site.wire.send(site.dead_letters, [letter(f"{site.posts}:0:{n}#1", code=code) for n, code in causes.items()])
    assert site.tamiz("replay", "dead-letters", "--codes", "model", "--into", unique("repair"))[0] == 0
    assert site.values(unique("repair")) == [5, 2900]
    for _ in range(2):
        assert site.tamiz("replay", "dead-letters", "--dry-run")[1] == f"Would send 3 back to {site.posts}\n"
    assert len(site.wire.read(site.posts)) == 3000


def test_a_period_is_corrected_under_the_same_event_ids(site, tiny_bundle, tmp_path):
    build_tiny_bundle(newer := tmp_path / "newer", "newer")
    site.wire.create(site.posts, partitions=1)
    inside = [(3, post("rude", "you are an idiot")), (3, b"broken")]
    send_at(site, (9, post("early")), *inside, (1, post("late")), (4, post("delayed")), (8, post("overtaken")))
    with site.workers():
        before = {event["post_id"]: event for event in site.values(site.labelled, 5)}
        site.wait_committed()
    period = ("replay", "posts", "--since", "5h", "--until", (NOW - timedelta(hours=1)).isoformat())
    assert "name a bundle with --model" in site.tamiz(*period)[2]
    assert "check --timezone" in site.tamiz(*period, "--model", newer, "--timezone", "Asia/Tokyo")[2]
    assert "check --prevalence" in site.tamiz(*period, "--model", tiny_bundle, "--flag-threshold", 1)[2]
    assert "Nothing was published" in site.tamiz(*period, "--model", newer, "--dry-run")[1]
    status, out, _ = site.tamiz(*period, "--model", newer)
    assert status == 0
    assert out.startswith("Scored 2 with newer")
    corrections = site.values(site.labelled)[5:]
    assert [event["post_id"] for event in corrections] == ["rude", "delayed"]
    for event in corrections:
        first = before[event["post_id"]]
        assert (event["event_id"], event["context"]) == (first["event_id"], first["context"])
        assert event["model"]["version"] != first["model"]["version"]
    assert site.values(site.topics["offensive"])[1:] == corrections[:1]
    assert (len(site.wire.read(site.posts)), len(site.wire.read(site.dead_letters))) == (6, 1)


def test_scoring_again_needs_the_workers_privacy_key(site, tiny_bundle, monkeypatch):
    with site.workers(privacy_key=KEY):
        site.wire.send(site.posts, [post(1, author_id="ana")])
        site.wait_committed()
    for key, expected in [("", 1), ("not-the-key-of-the-workers", 1), (KEY, 0)]:
        monkeypatch.setenv("TAMIZ_PRIVACY_KEY", key)
        assert site.tamiz("replay", "posts", "--since", "1h", "--model", tiny_bundle)[0] == expected
    first, again = site.values(site.labelled)
    assert first == again
    assert again["text"] is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("posts", "needs --since"),
        ("posts --since yesterday", "an age such as"),
        ("posts --since 1h --until 2h", "earlier than --until"),
        ("posts --since 1h --codes model", "for dead letters"),
        ("dead-letters --into moderation.labelled", "an output topic"),
    ],
)
def test_a_replay_that_makes_no_sense_is_refused(words, message, capsys):
    assert main(["replay", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_time_without_an_offset_is_in_the_time_zone_set():
    period = Period(since="2026-03-07 09:00", until="2026-03-07T01:00Z", timezone="Asia/Tokyo")
    assert (period.start, len(period.bounds())) == (datetime(2026, 3, 7, tzinfo=UTC), 3_600_000)
