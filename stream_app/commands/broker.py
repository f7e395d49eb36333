"""Run the embedded broker alone, for trying Tamiz out. The first line on stdout is its host:port."""

import logging
import signal

from stream_app.settings import CommandSettings

log = logging.getLogger(__name__)


class Settings(CommandSettings):
    pass


def run(settings: Settings) -> int:
    from stream_app.kafka.embedded import LIMITS, embedded_broker

    # Blocked before the broker's threads start, so that these signals reach only the wait below.
    endings = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    with embedded_broker() as address:
        print(address, flush=True)
        log.warning(LIMITS)
        signal.sigwait(endings)
    return 0
