"""Progress through a long task: a bar on a terminal, and now and then a log line elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

log = logging.getLogger(__name__)

_LOG_SECONDS = 30


@contextmanager
def progress(task: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the steps done and the steps in all."""
    logged = time.monotonic()

    def log_now_and_then(done: int, total: int) -> None:
        nonlocal logged
        if time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            log.info("%s: %d of %d", task, done, total)

    if not sys.stderr.isatty():
        yield log_now_and_then
        return
    with Progress(console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task(task)
        yield lambda done, total: bars.update(bar, completed=done, total=total)
