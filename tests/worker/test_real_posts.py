import csv
import json

from schemas.decoding import Accepted, decode
from schemas.platforms import Deleted
from tests.fixtures.wire import wait_until
from tests.fixtures.workers import Fleet, post


def comments(shared):
    with (shared / "data/offendes/test_set.tsv").open(encoding="utf-8", newline="") as file:
        return [post(row["comment_id"], row["comment"]) for row in csv.DictReader(file, delimiter="\t")]


def payloads(shared):
    for path in sorted((shared / "payloads").glob("*/*.json*")):
        try:
            yield json.dumps(json.loads(content := path.read_bytes())).encode()
        except ValueError:
            yield from filter(bytes.strip, content.splitlines())


def test_every_real_post_gets_its_event_through_three_kills(shared, apache_kafka, unique, tmp_path, tiny_bundle):
    records = comments(shared)
    assert len(records) == 13_606
    records += payloads(shared)
    with Fleet(apache_kafka, unique, tmp_path, tiny_bundle) as fleet:
        apache_kafka.create(*fleet.inputs, partitions=3)
        fleet.settings["session_timeout"] = 3
        for part in range(4):
            fleet.send(records[part::4])
            worker = fleet.start().wait_ready()
            if part < 3:
                wait_until(lambda worker=worker: worker.metric("tamiz_records_total"))
                worker.kill()
        fleet.wait_committed()

        due = {Accepted: set(), Deleted: set()}
        for message in apache_kafka.scan(fleet.inputs[0]):
            for place, item in enumerate(decode(message.value())):
                suffix = f"#{place}" if place else ""
                due.get(type(item), set()).add(f"{message.topic()}:{message.partition()}:{message.offset()}{suffix}")
        events = {event["event_id"]: event for event in fleet.read("labelled")}
        assert events.keys() == due[Accepted]
        assert sum(event["platform"] is None for event in events.values()) == 13_606
        assert {event["platform"] for event in events.values()} >= {
            "twitter",
            "youtube",
            "reddit",
            "mastodon",
            "bluesky",
        }
        assert {notice["event_id"] for notice in fleet.read("deletions")} == due[Deleted]
        for action, topic in (("flag", "offensive"), ("review", "review")):
            routed = {event["event_id"] for event in fleet.read(topic)}
            assert routed == {key for key, event in events.items() if event["action"] == action}
        assert fleet.read("dead_letter") == []
