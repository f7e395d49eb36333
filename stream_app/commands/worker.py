"""The service: read raw posts from Kafka, label them, and publish the events. Run one or more in a group."""

from stream_app.settings import CommandSettings
from stream_app.worker.settings import WorkerOptions


class Settings(CommandSettings, WorkerOptions):
    pass


def run(settings: Settings) -> int:
    from stream_app.worker.service import run_worker

    run_worker(settings)
    return 0
