"""Running a service until a signal, and ending it on time."""

import asyncio
import gc
import logging
import os
import signal
import threading
from collections.abc import Awaitable, Callable

log = logging.getLogger(__name__)

# For leaving the group and closing connections, after the drain.
GRACE_SECONDS = 5


def run_until_signal(service: Callable[[asyncio.Event], Awaitable[None]], drain_timeout: float) -> None:
    """Run `service(stop)`. SIGTERM and SIGINT set `stop`, and the process is then gone within the deadline."""

    async def main() -> None:
        stop = asyncio.Event()

        def begin_stopping() -> None:
            if not stop.is_set():
                log.info("Stopping")
                stop.set()
                deadline.start()

        for ending in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(ending, begin_stopping)
        await service(stop)

    # Every batch sets off the collector, which need not walk the imported modules each time.
    gc.freeze()
    # A thread that is stuck in the model cannot be cancelled, and the service would wait for it for ever.
    deadline = threading.Timer(drain_timeout + GRACE_SECONDS, _give_up)
    deadline.daemon = True
    try:
        asyncio.run(main())
    finally:
        deadline.cancel()


def _give_up() -> None:
    log.error("Did not stop in time. Records that were not committed will be handled again")
    os._exit(1)
