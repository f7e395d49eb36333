"""Keeping aiokafka's logs to what an operator needs."""

import logging
from math import inf

from aiokafka.errors import GroupCoordinatorNotAvailableError

REPEAT_SECONDS = 15
_LOGGERS = ("aiokafka", "aiokafka.conn", "aiokafka.consumer.fetcher", "aiokafka.consumer.group_coordinator")
_last_shown: dict[str, float] = {}


def quieten_aiokafka() -> None:
    # It reports every routine rebalance as a warning.
    logging.getLogger("aiokafka").setLevel(logging.ERROR)
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """While a broker is down, the same few errors come two hundred times a second."""
    # Every new cluster gives this answer, until it has made its offsets topic.
    if any(isinstance(argument, GroupCoordinatorNotAvailableError) for argument in record.args or ()):
        return False
    template = str(record.msg)
    if record.created - _last_shown.get(template, -inf) < REPEAT_SECONDS:
        return False
    _last_shown[template] = record.created
    return True
