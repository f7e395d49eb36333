from contextlib import contextmanager

import orjson
import pytest

from stream_app.cli import main
from tests.fixtures.workers import Fleet


class Site(Fleet):
    """A fleet whose topics and group are also in the environment, as an operator's would be."""

    def __init__(self, wire, request):
        unique, folder, model, monkeypatch, self._capsys = map(
            request.getfixturevalue, ["unique", "tmp_path", "tiny_bundle", "monkeypatch", "capsys"]
        )
        super().__init__(wire, unique, folder, model)
        self.posts, self.labelled, self.dead_letters = (self.topics[n] for n in ("posts", "labelled", "dead_letter"))
        self.settings["partitions"] = 1
        for name in self.settings.keys() - {"model"}:
            monkeypatch.setenv(f"TAMIZ_{name.upper()}", str(self.settings[name]))

    def tamiz(self, *words):
        """The status, stdout and stderr of a command."""
        self._capsys.readouterr()
        return main([str(word) for word in words]), *self._capsys.readouterr()

    def values(self, topic, at_least=0):
        return [orjson.loads(message.value()) for message in self.wire.read(topic, at_least)]

    @contextmanager
    def workers(self, count=1, **settings):
        with self:
            started = [self.start(**settings) for _ in range(count)]
            for worker in started:
                worker.wait_ready()
            yield
            for worker in started:
                worker.stop()


@pytest.fixture
def site(apache_kafka, request):
    return Site(apache_kafka, request)


@pytest.fixture
def embedded_site(embedded_kafka, request):
    return Site(embedded_kafka, request)
