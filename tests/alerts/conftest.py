import json

import pytest

from tests.fixtures.alerts import keyed
from tests.fixtures.wire import wait_until
from tests.fixtures.workers import WorkerProcess

ALERTS = ("-c", "from stream_app.cli import main; raise SystemExit(main(['alerts']))")


class Replicas:
    """`tamiz alerts` as real processes, on topics of their own."""

    def __init__(self, unique, folder):
        self.offensive, self.topic, self.group = unique("offensive"), unique("alerts"), unique("group")
        self._folder, self.started = folder, []

    def on(self, wire, rules, partitions=3):
        self.wire = wire
        (self._folder / "rules.toml").write_text(rules)
        self._settings = {
            "brokers": wire.address,
            "offensive_topic": self.offensive,
            "alerts_topic": self.topic,
            "alerts_group": self.group,
            "rules": self._folder / "rules.toml",
            "partitions": partitions,
            "session_timeout": 2,
            "log_level": "debug",
        }

    def start(self, **settings):
        log = self._folder / f"{len(self.started)}.log"
        self.started.append(WorkerProcess(ALERTS, self._settings | settings, log, {}))
        return self.started[-1]

    def send(self, events):
        self.wire.send(self.offensive, keyed(events))

    def settle(self):
        """Wait until every event is marked, and then every mark counted."""
        for topic in (self.offensive, f"{self.topic}.marks"):
            wait_until(lambda topic=topic: self._alive() and not self.wire.lag(self.group, topic), what=f"{topic} read")

    def alerts(self):
        return [json.loads(message.value()) for message in self.wire.read(self.topic)]

    def _alive(self):
        assert any(replica.process.poll() is None for replica in self.started), self.started[-1].log
        return True


@pytest.fixture
def replicas(unique, tmp_path):
    replicas = Replicas(unique, tmp_path)
    yield replicas
    for replica in replicas.started:
        replica.kill()
