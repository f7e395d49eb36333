import asyncio
import json
import random
from collections import Counter

from confluent_kafka.admin import ConfigResource

from schemas.alerts import Alert
from stream_app.alerts.service import Alerter
from stream_app.alerts.settings import AlertOptions
from tests.fixtures.alerts import event, keyed
from tests.fixtures.wire import wait_until

SUBJECTS = 600


def attack(number):
    """One more post against each victim, and one more by each troll, whose targets lie on every partition."""
    posts = [event(f"crowd-{n}-{number}", f"victim-{n}", at=number) for n in range(SUBJECTS)]
    return posts + [event(f"troll-{n}", f"anyone-{n}-{number}", at=number) for n in range(SUBJECTS)]


def test_counts_and_cool_downs_hold_across_replicas_kills_and_rebalances(apache_kafka, replicas):
    replicas.on(apache_kafka, rules="")
    first, second = replicas.start().wait_ready(), replicas.start()
    rounds = [attack(number) for number in range(7)]
    replicas.send(rounds[3] + rounds[0])
    second.wait_ready()
    replicas.send(rounds[1])
    wait_until(lambda: second.metric("tamiz_alerts_events_total"))
    first.kill()
    third = replicas.start()
    rescored = [post | {"model": post["model"] | {"version": "2"}} for post in rounds[0]]
    replicas.send(rounds[2] + rescored + random.Random(0).sample(rounds[1], SUBJECTS))
    replicas.settle()
    assert replicas.alerts() == []

    # The fifth posts meet both rules, and a replica dies while the alerts are going out.
    third.wait_ready()
    replicas.send(rounds[4])
    wait_until(lambda: second.metric("tamiz_alerts_total"))
    second.kill()
    replicas.send(rounds[5])
    replicas.settle()
    third.kill()
    last = replicas.start()
    replicas.send(rounds[6] + rounds[4])
    replicas.settle()
    last.stop()

    alerts = [Alert.model_validate(alert) for alert in replicas.alerts()]
    expected = [("pile-on", f"twitter:victim-{n}", 5) for n in range(SUBJECTS)]
    expected += [("repeat-offender", f"twitter:troll-{n}", 5) for n in range(SUBJECTS)]
    assert Counter((alert.rule, alert.subject, alert.count) for alert in alerts) == Counter(expected)
    assert apache_kafka.read(f"{replicas.topic}.state")
    (state,) = apache_kafka.admin.describe_configs([ConfigResource("topic", f"{replicas.topic}.state")]).values()
    assert state.result()["cleanup.policy"].value == "compact"


def test_alerts_published_but_not_committed_are_not_published_again(apache_kafka, replicas):
    replicas.on(apache_kafka, rules="")
    # With every snapshot refused, too.
    apache_kafka.create(f"{replicas.topic}.state", config={"max.message.bytes": "64"})
    first = replicas.start().wait_ready()
    replicas.send([event(str(n)) for n in range(5)] + attack(0)[:300])
    replicas.settle()
    replicas.send(attack(1)[:30])
    replicas.settle()
    first.stop()
    assert "would not survive a restart" in first.log
    # A group that has committed nothing reads both the events and their marks again.
    replicas.group += "-again"
    replicas.start(alerts_group=replicas.group).wait_ready()
    replicas.settle()
    assert [alert["rule"] for alert in replicas.alerts()] == ["pile-on"]


def test_it_runs_in_process_on_the_embedded_broker(embedded_kafka, unique):
    options = AlertOptions(brokers=(embedded_kafka.address,), offensive_topic=unique("in"), alerts_topic=unique("out"))
    embedded_kafka.create(options.offensive_topic, options.alerts_topic)
    embedded_kafka.send(options.offensive_topic, [b"not JSON", *keyed(event(str(n)) for n in range(5))])

    async def run():
        stop = asyncio.Event()
        running = asyncio.create_task(Alerter(options).run(stop))
        messages = await asyncio.to_thread(embedded_kafka.read, options.alerts_topic, 1)
        stop.set()
        await running
        return messages

    (message,) = asyncio.run(run())
    assert (message.key(), json.loads(message.value())["count"]) == (b"twitter:bea", 5)
    assert dict(message.headers())["rule"] == b"pile-on"
