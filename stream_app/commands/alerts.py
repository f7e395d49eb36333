"""Watch flagged posts, and raise alerts on a topic and on webhooks. Run one or more in a group."""

from stream_app.alerts.settings import AlertOptions
from stream_app.settings import CommandSettings


class Settings(CommandSettings, AlertOptions):
    pass


def run(settings: Settings) -> int:
    from stream_app.alerts.service import Alerter
    from stream_app.kafka.lifetime import run_until_signal

    run_until_signal(Alerter(settings).run, settings.drain_timeout)
    return 0
