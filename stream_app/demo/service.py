"""The services share one event loop and the broker is a thread, so nothing outlives the process."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import nullcontext
from itertools import islice

from rich.live import Live
from rich.text import Text

from models.classifier import Classifier
from stream_app.alerts.service import Alerter
from stream_app.alerts.settings import AlertOptions
from stream_app.console.lines import Terminal
from stream_app.console.pacing import Pace
from stream_app.console.status import group_status
from stream_app.dashboard.service import Dashboard
from stream_app.dashboard.settings import DashboardOptions
from stream_app.demo.screen import Screen
from stream_app.demo.settings import DemoOptions
from stream_app.demo.traffic import traffic
from stream_app.kafka.clients import Cluster
from stream_app.kafka.embedded import embedded_broker
from stream_app.kafka.lifetime import run_until_signal
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.reader import open_reader
from stream_app.worker.service import Worker
from stream_app.worker.settings import WorkerOptions

READING_RATE = 3
# The embedded broker drops what it has no room for, so the sender stays close behind the screen.
_IN_FLIGHT = 1000


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(0.02)


class Demo:
    def __init__(self, options: DemoOptions, broker: str, classifier: Classifier, terminal: Terminal) -> None:
        shared = dict(options) | {"brokers": (broker,), "http_port": None, "model_poll": 0}
        self._options, self._broker, self._terminal = options, broker, terminal
        self._working, self._alerting = WorkerOptions(**shared), AlertOptions(**shared)
        self._cluster = Cluster(self._working)
        self._worker = Worker(self._working, lambda _: classifier)
        self._alerter = Alerter(self._alerting)
        self._dashboard = Dashboard(DashboardOptions(**shared | {"http_port": options.http_port}), classifier)
        self.screen = Screen(terminal, self._working)

    async def run(self, stop: asyncio.Event) -> None:
        """The first task to end, by finishing or by failing, ends them all."""
        services = [asyncio.create_task(each.run(stop)) for each in (self._worker, self._alerter, self._dashboard)]
        show = [asyncio.create_task(job) for job in (self._send(), self._watch(), stop.wait())]
        ended, _ = await asyncio.wait([*services, *show], return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        for task in show:
            task.cancel()
        await asyncio.gather(*services, *show, return_exceptions=True)
        for task in (*ended, *services):
            task.result()

    async def _send(self) -> None:
        screen, wanted = self.screen, self._options.posts
        await self._dashboard.started.wait()
        self._terminal.show([Text(f"Moderators' page: {self._dashboard.url}"), Text(f"Broker: {self._broker}")])
        await _until(lambda: self._worker.ready)
        screen.footnote = f"Moderators' page: {self._dashboard.url}   Ctrl-C ends the demo"
        pace = Pace(self._options.rate or (None if wanted else READING_RATE))
        posts, sent = islice(traffic(self._working), wanted), 0
        async with Publisher(self._cluster) as publisher:
            while batch := list(islice(posts, min(pace.step, _IN_FLIGHT // 4))):
                await pace.wait(len(batch))
                await publisher.publish(batch)
                sent += len(batch)
                await self._shown(sent - _IN_FLIGHT)
        await self._shown(sent)
        await self._last_alerts()

    async def _shown(self, posts: int) -> None:
        await _until(lambda: self.screen.labelled + self.screen.unscored >= posts)

    async def _last_alerts(self) -> None:
        options = self._alerting
        read = options.offensive_topic, options.marks_topic
        while (await group_status(self._cluster, options.alerts_group, read)).lag:
            await asyncio.sleep(0.1)
        async with open_reader(self._cluster) as reader:
            raised = sum(span.stop for span in (await reader.spans([options.alerts_topic])).values())
        await _until(lambda: self.screen.alerts >= raised)

    async def _watch(self) -> None:
        topics = self._working.labelled_topic, self._working.dead_letter_topic, self._working.alerts_topic
        await _until(lambda: self._worker.ready)
        async with open_reader(self._cluster) as reader:
            async for batch in reader.follow(topics, {}):
                self.screen.show(batch)


def run_demo(options: DemoOptions) -> int:
    terminal, classifier = Terminal(), Classifier(options)
    model = f"the model {classifier.manifest.name} {classifier.manifest.version} on {classifier.device}"
    terminal.show([Text(f"Model-written sample posts, some of them offensive, labelled by {model}.")])
    with embedded_broker() as broker:
        demo = Demo(options, broker, classifier, terminal)
        with Live(demo.screen, console=terminal, transient=True) if terminal.is_terminal else nullcontext():
            run_until_signal(demo.run, drain_timeout=5)
    terminal.show([demo.screen.tally()])
    if options.posts and demo.screen.unscored:
        return 1
    return 128 + signal.SIGINT if demo.screen.labelled < (options.posts or 0) else 0
