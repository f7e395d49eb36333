import orjson
from confluent_kafka import TopicPartition

from tests.fixtures.wire import wait_until

POST = b'{"id": 1, "text": "hello"}'


def status(site):
    code, out, _ = site.tamiz("status", "--json")
    assert code == 0
    return orjson.loads(out)


def test_status_follows_a_group_through_its_life(site):
    assert "there is no topic" in site.tamiz("status")[2]
    site.wire.create(site.posts, partitions=2)
    site.wire.send(site.posts, [POST] * 30)
    assert status(site).items() >= {"state": "never started", "lag": 30, "replicas": []}.items()

    with site.workers(2):
        site.wait_committed()
        running = wait_until(lambda: (now := status(site))["state"] == "stable" and now)
        assert [(each["host"], each["partitions"], each["lag"]) for each in running["replicas"]] == [
            ("127.0.0.1", 1, 0)
        ] * 2
        assert {each["replica"] for each in running["partitions"]} == {each["id"] for each in running["replicas"]}
        shown = site.tamiz("status")[1]
    assert shown.startswith(f"Group {site.group}: stable, 2 replicas, lag 0\n")
    assert shown.count(site.posts) == 2

    site.wire.send(site.posts, [(b"one partition", POST)] * 7)
    stopped = status(site)
    assert (stopped["state"], stopped["lag"]) == ("stopped", 7)

    behind = max(stopped["partitions"], key=lambda each: each["lag"])
    [cut] = site.wire.admin.delete_records(
        [TopicPartition(site.posts, behind["partition"], behind["end"] - 2)]
    ).values()
    cut.result()
    shown = site.tamiz("status")[1]
    assert "lag 2\n" in shown
    assert "Retention removed 5 records" in shown


def test_the_embedded_broker_gives_lag_but_no_replicas(embedded_site):
    embedded_site.wire.send(embedded_site.posts, [POST] * 3)
    assert status(embedded_site).items() >= {"lag": 3, "replicas": None}.items()
    assert "does not list replicas, lag 3" in embedded_site.tamiz("status")[1]
