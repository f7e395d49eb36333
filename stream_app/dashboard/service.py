"""The page as a service: its readers, its writer and its server."""

import asyncio
import logging
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, Final

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from models.classifier import Classifier
from stream_app.api.server import create_app, listening
from stream_app.dashboard.access import add_headers, guard
from stream_app.dashboard.feed import Feed
from stream_app.dashboard.judging import Judging
from stream_app.dashboard.live import Live
from stream_app.dashboard.queue import Queue
from stream_app.dashboard.routes import Routes
from stream_app.dashboard.settings import DashboardOptions, moderators_by_token
from stream_app.feedback.desk import Desk
from stream_app.feedback.ledger import Ledger
from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.lifetime import GRACE_SECONDS
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.topics import ensure_topics

log = logging.getLogger(__name__)

# Verdicts are people's work. Compaction would lose some, since posts on two platforms may share a key.
_FOR_EVER: Final = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}


async def _warn_unless_kept(cluster: Cluster, topic: str) -> None:
    """The embedded broker, and a cluster that denies it, do not tell a topic's configuration."""
    asked = ConfigResource(ConfigResourceType.TOPIC, topic, dict.fromkeys(_FOR_EVER))
    with suppress(BrokerError):
        async with cluster.admin() as admin:
            [answer] = await admin.describe_configs([asked])
        *_, entries = answer.resources[0]
        if wrong := [f"{name}={_FOR_EVER[name]}" for name, value, *_ in entries if value != _FOR_EVER[name]]:
            log.warning("The broker will drop verdicts from %s unless you set %s on it", topic, ", ".join(wrong))


async def _until(stop: asyncio.Event, *jobs: Coroutine[Any, Any, None]) -> None:
    """The jobs end only by failing, and the first failure is raised."""
    tasks = [asyncio.create_task(job) for job in (*jobs, stop.wait())]
    try:
        await next(asyncio.as_completed(tasks))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=GRACE_SECONDS)


class Dashboard:
    def __init__(self, options: DashboardOptions, classifier: Classifier | None = None) -> None:
        self._options, self._classifier = options, classifier
        self.started = asyncio.Event()
        self.url = ""
        """Known once `started` is set."""

    async def run(self, stop: asyncio.Event) -> None:
        options, cluster = self._options, Cluster(self._options)
        await cluster.check()
        classifier = self._classifier or await asyncio.to_thread(Classifier, options)
        ledger, live = Ledger(), Live()
        feed = Feed(cluster, options, ledger, live)
        await ensure_topics(cluster, feed.topics, {options.feedback_topic: _FOR_EVER})
        await _warn_unless_kept(cluster, options.feedback_topic)

        names = moderators_by_token(options.moderators.get_secret_value()) if options.moderators else {}
        app = create_app(None, ready=lambda: feed.loaded and not stop.is_set())
        app.middlewares.append(guard(names))
        app.on_response_prepare.append(add_headers)
        with closing(ledger.db), ThreadPoolExecutor(1) as scorer:
            async with Publisher(cluster) as publisher:
                judging = Judging(Desk(publisher, options.feedback_topic, ledger), ledger, classifier.manifest)
                Routes(feed, live, Queue(ledger, classifier.manifest), judging, classifier, scorer).mount(app)
                async with listening(app, options) as self.url:
                    self.started.set()
                    await _until(stop, feed.run(), judging.keep_noting_deletions())
