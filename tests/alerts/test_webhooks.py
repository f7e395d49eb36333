import threading

from standardwebhooks import Webhook

from tests.fixtures.alerts import Receiver, event
from tests.fixtures.wire import wait_until

SECRET = "sixteen or more bytes"
EVERY_POST = '[[rule]]\nkind = "post"\nname = "any"\n'


def hook(receiver, name, more=f'secret = "{SECRET}"'):
    return f'[[webhook]]\nname = "{name}"\nurl = "{receiver.url}/{name}/hush"\n{more}\n'


def posts_in(alerts):
    return sorted(alert["posts"][0]["post_id"] for alert in alerts)


def test_a_dead_webhook_loses_nothing_across_restarts_and_holds_up_no_other(apache_kafka, replicas):
    mended = threading.Event()
    faults = {"down": None, "gone": 404, "fussy": 400, "moved": (307, {"Location": "/elsewhere"})}

    def answer(path, body):
        return 200 if mended.is_set() else faults.get(path.split("/")[1], 200)

    with Receiver(answer) as receiver:
        hooks = [hook(receiver, name) for name in ("live", *faults)]
        hooks.append(hook(receiver, "slack", 'format = "slack"\ntext = true'))
        hooks.append(hook(receiver, "discord", 'format = "discord"\nrules = ["groups"]'))
        groups = '[[rule]]\nkind = "post"\nname = "groups"\nlabels = "OFG"\n'
        replicas.on(apache_kafka, EVERY_POST + groups + "".join(hooks))
        first = replicas.start().wait_ready()
        replicas.send([*(event() for _ in range(20)), event(label="OFG")])
        wait_until(lambda: len(receiver.at("/live")) == len(receiver.at("/slack")) == 22)
        wait_until(lambda: all(len(receiver.at(f"/{name}")) > 1 for name in faults) and receiver.at("/discord"))
        assert first.metric("tamiz_webhook_requests_total", webhook="gone", result="failed")
        first.stop()

        second = replicas.start()
        tried = len(receiver.at("/down"))
        wait_until(lambda: len(receiver.at("/down")) > tried)
        second.kill()
        mended.set()
        replicas.start()
        wait_until(lambda: all(len(receiver.accepted(f"/{name}")) >= 22 for name in faults))

    for name in ("live", *faults):
        assert posts_in(receiver.accepted(f"/{name}")) == posts_in(replicas.alerts())
    for request in receiver.at("/live"):
        assert Webhook(SECRET.encode()).verify(request.body, request.headers)["text"] is None
    assert b"you are an idiot" in receiver.at("/slack")[0].body
    assert [request.path for request in receiver.at("/discord")] == ["/discord/hush?wait=true"]
    assert not receiver.at("/elsewhere")
    assert "The webhook gone failed (HTTP 404)" in first.log
    for replica in replicas.started:
        assert not any(secret in replica.log for secret in ("hush", receiver.url, SECRET, "idiot"))


def test_retry_after_is_honoured_and_one_bad_alert_does_not_block_the_rest(kafka, replicas):
    def answer(path, body):
        if path.startswith("/busy"):
            return 200 if receiver.at("/busy") else (429, {"Retry-After": "2"})
        return 400 if b"poison" in body else 200

    with Receiver(answer) as receiver:
        replicas.on(kafka, EVERY_POST + hook(receiver, "busy") + hook(receiver, "picky"), partitions=1)
        # An alert from before the webhook existed.
        kafka.create(replicas.topic, partitions=1)
        kafka.send(replicas.topic, [b"old"])
        replica = replicas.start().wait_ready()
        replicas.send([event(post_id="poison")])
        wait_until(lambda: receiver.at("/picky"))
        replicas.send([event(post_id="fine")])
        wait_until(lambda: len(receiver.accepted("/busy")) == 2)
        wait_until(lambda: replica.metric("tamiz_webhook_skipped_total", webhook="picky") == 1)
        wait_until(lambda: not kafka.lag(f"{replicas.group}.webhook.picky", replicas.topic))

    limited, next_one, _ = receiver.at("/busy")
    assert next_one.time - limited.time >= 2
    assert posts_in(receiver.accepted("/picky")) == ["fine"]
    assert "not an alert" not in replica.log
