"""Serve the moderators' page: the live stream, the review queue, and a place to try the model."""

import asyncio

from stream_app.dashboard.settings import DashboardOptions
from stream_app.settings import CommandSettings


class Settings(CommandSettings, DashboardOptions):
    pass


def run(settings: Settings) -> int:
    from stream_app.api.server import SHUTDOWN_SECONDS
    from stream_app.dashboard.service import Dashboard
    from stream_app.kafka.lifetime import run_until_signal

    dashboard = Dashboard(settings)

    async def announce() -> None:
        await dashboard.started.wait()
        print(dashboard.url, flush=True)

    async def service(stop: asyncio.Event) -> None:
        announcing = asyncio.create_task(announce())
        await dashboard.run(stop)
        announcing.cancel()

    run_until_signal(service, SHUTDOWN_SECONDS)
    return 0
