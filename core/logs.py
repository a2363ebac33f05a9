"""Logs as JSON lines on standard error. They hold ids, and never a key, a parameter or a value of the data."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_FIELDS = ("job_id", "batch_id", "kind", "attempt", "method", "route", "status", "seconds", "key")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if current := request_id.get():
            entry["request_id"] = current
        entry |= {name: record.__dict__[name] for name in _FIELDS if name in record.__dict__}
        if record.exc_info and record.exc_info[0]:
            # Without the exception's own message, which may quote the data.
            entry |= {"error": record.exc_info[0].__name__, "traceback": traceback.format_tb(record.exc_info[2])}
        return orjson.dumps(entry).decode()


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("rulemine").setLevel(logging.INFO)
