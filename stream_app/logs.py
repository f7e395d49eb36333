"""Logs go to stderr: readable on a terminal, one JSON object a line otherwise."""

import logging
import sys
import time
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

from schemas.errors import TamizError

_OURS = ("stream_app", "models", "schemas", "training")
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def _extras(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


def _trace(record: logging.LogRecord) -> str:
    """Where it failed and with what. Only our own errors give their message, as others may quote a post."""
    error = record.exc_info[1] if record.exc_info else None
    if error is None:
        return ""
    said = f": {error}" if isinstance(error, TamizError | OSError) else ""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__ + said


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        clock = time.strftime("%H:%M:%S", time.localtime(record.created))
        fields = "".join(f"  {name}={value}" for name, value in _extras(record).items())
        return f"{clock} {record.levelname.lower():<7} {record.getMessage()}{fields}\n{_trace(record)}".rstrip()


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="replace").decode(),
        }
        if trace := _trace(record):
            entry["exception"] = trace
        options = orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
        return orjson.dumps(entry | _extras(record) | entry, default=str, option=options).decode()


class _Stderr(logging.Handler):
    """Looks stderr up for each line, so that a live display can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def configure_logging(level: str = "info", style: str = "auto") -> None:
    handler = _Stderr()
    readable = style == "text" or (style == "auto" and sys.stderr.isatty())
    handler.setFormatter(TextFormatter() if readable else JsonFormatter())
    root = logging.getLogger()
    root.handlers = [*(each for each in root.handlers if not isinstance(each, _Stderr)), handler]
    # Libraries never log at debug: the Kafka client would print records, and with them posts and passwords.
    root.setLevel({"debug": logging.INFO, "error": logging.ERROR}.get(level, logging.WARNING))
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
    logging.captureWarnings(True)
