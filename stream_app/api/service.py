"""The scoring API as a service of its own."""

import asyncio

from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.api.options import HttpOptions
from stream_app.api.routes import mount_api
from stream_app.api.server import SHUTDOWN_SECONDS, create_app, listening
from stream_app.kafka.lifetime import run_until_signal
from stream_app.metrics import Metrics
from stream_app.pipeline import ModelFailure, Pipeline
from stream_app.settings import PipelineOptions


def serve(model: ModelOptions, options: PipelineOptions, http: HttpOptions) -> None:
    """Until a signal. A model that breaks ends it with an error, so that a supervisor starts a sound one."""
    # The model comes first, so that an open port means that it is ready.
    pipeline, metrics = Pipeline(Classifier(model), options), Metrics()
    metrics.set_model(pipeline.classifier)
    failures: list[ModelFailure] = []

    async def service(stop: asyncio.Event) -> None:
        def failed(failure: ModelFailure) -> None:
            failures.append(failure)
            stop.set()

        app = create_app(http, lambda: not failures, lambda: not stop.is_set(), metrics.registry)
        mount_api(app, lambda: pipeline, http, metrics.observe, failed)
        async with listening(app, http):
            await stop.wait()

    run_until_signal(service, SHUTDOWN_SECONDS)
    if failures:
        raise failures[0]
