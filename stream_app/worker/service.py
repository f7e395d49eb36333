"""The worker: a relay whose handler is the pipeline."""

import asyncio
import gc
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

from aiokafka import ConsumerRecord, TopicPartition

from models.classifier import Classifier
from models.options import ModelOptions
from schemas.errors import TamizError
from stream_app.api.routes import mount_api
from stream_app.api.server import create_app, listening
from stream_app.kafka.clients import Cluster
from stream_app.kafka.handler import Handler
from stream_app.kafka.lifetime import run_until_signal
from stream_app.kafka.publisher import Refusal
from stream_app.kafka.records import Output
from stream_app.kafka.relay import Relay
from stream_app.kafka.topics import ensure_topics
from stream_app.pipeline import ModelFailure, Pipeline
from stream_app.replay.origins import as_first_sent
from stream_app.worker.bundle_watch import BundleWatch
from stream_app.worker.metrics import WorkerMetrics
from stream_app.worker.settings import WorkerOptions
from stream_app.worker.shadow import Shadow

log = logging.getLogger(__name__)

Load = Callable[[ModelOptions], Classifier]


def run_worker(options: WorkerOptions, load: Load = Classifier) -> None:
    """Run a worker as this process's one job, until a signal."""
    run_until_signal(Worker(options, load).run, options.drain_timeout)


class Worker(Handler):
    def __init__(self, options: WorkerOptions, load: Load = Classifier) -> None:
        self._options, self._load = options, load
        self._relay = Relay(options, options.group, options.input_topics, self)
        self._metrics = WorkerMetrics(lambda: self._relay.lag)
        self._model_thread = ThreadPoolExecutor(1, "model")
        self._pipeline: Pipeline | None = None
        self._shadow: Shadow | None = None
        self._failure: ModelFailure | None = None

    @property
    def ready(self) -> bool:
        """The model is warm, which comes before joining the group, and the worker is not on its way out."""
        return self._relay.joined

    async def run(self, stop: asyncio.Event) -> None:
        options = self._options
        cluster = Cluster(options)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(asyncio.to_thread, self._model_thread.shutdown)
            if options.http_port is not None:
                await self._listen(stack, stop)
            watch = BundleWatch(options.model) if options.model and options.model_poll else None
            self._use(await asyncio.to_thread(self._open_pipeline))
            if options.shadow:
                candidate = await asyncio.to_thread(self._load, options.model_copy(update={"model": options.shadow}))
                self._shadow = Shadow(candidate, options.shadow_share, self._metrics)
                stack.callback(self._shadow.close)
            await cluster.check()
            await ensure_topics(cluster, (*options.input_topics, *options.output_topics))
            if watch:
                stack.callback(asyncio.create_task(self._keep_swapping(watch)).cancel)
            await self._relay.run(stop)
        if self._failure:
            raise self._failure

    async def handle(self, records: Sequence[ConsumerRecord]) -> Sequence[Output]:
        assert self._pipeline
        loop, posts = asyncio.get_running_loop(), [as_first_sent(record) for record in records]
        outcome = await loop.run_in_executor(self._model_thread, self._pipeline.process, posts, self._overloaded())
        self._metrics.observe(outcome)
        if self._shadow:
            self._shadow.offer(outcome)
        return outcome.outputs

    async def assigned(self, partitions: set[TopicPartition]) -> None:
        self._metrics.assignments.inc()

    def refused(self, records: Sequence[ConsumerRecord], refusals: Sequence[Refusal]) -> Sequence[Output]:
        assert self._pipeline
        reasons = {refusal.output.source: refusal.reason for refusal in refusals}
        events = {output.source for output, _ in refusals if output.topic != self._options.dead_letter_topic}
        self._metrics.dead_letters.labels("rejected").inc(len(events))
        if events:
            log.warning("%d records go to the dead-letter topic, as %s", len(events), reasons[min(events)])
        return [
            self._pipeline.refuse(as_first_sent(records[source]), reason, source) for source, reason in reasons.items()
        ]

    def delivered(self, records: Sequence[ConsumerRecord], publish_seconds: float) -> None:
        self._metrics.observe_delivery(records, publish_seconds)

    def _overloaded(self) -> bool:
        bound = self._options.shed_lag
        return bound is not None and sum(self._relay.lag.values()) > bound

    async def _listen(self, stack: AsyncExitStack, stop: asyncio.Event) -> None:
        def failed(failure: ModelFailure) -> None:
            self._failure = failure
            stop.set()

        options, metrics = self._options, self._metrics
        app = create_app(
            options, healthy=lambda: self._relay.healthy, ready=lambda: self.ready, registry=metrics.registry
        )
        mount_api(app, lambda: self._pipeline, options, observe=metrics.observe, failed=failed)
        await stack.enter_async_context(listening(app, options))

    def _open_pipeline(self) -> Pipeline:
        return Pipeline(self._load(self._options), self._options, self._options)

    def _use(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._metrics.set_model(pipeline.classifier)

    async def _keep_swapping(self, watch: BundleWatch) -> None:
        """A new bundle is verified and warmed beside the old one, which scores until the next batch."""
        async for _ in watch.changes(self._options.model_poll):
            try:
                self._use(await asyncio.to_thread(self._open_pipeline))
            except Exception as error:
                self._metrics.swaps.labels("refused").inc()
                cause = error if isinstance(error, TamizError) else type(error).__name__
                log.error("Keeping the model in use: %s", cause)
            else:
                self._metrics.swaps.labels("loaded").inc()
                # The old model's sessions are large, and a cycle among them would outlive many swaps.
                gc.collect()
