"""Logs as JSON lines on standard error. They hold ids, and never a key, a parameter or a value of the data."""

import asyncio
import logging
import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_FIELDS = ("job_id", "batch_id", "kind", "attempt", "seconds")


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


class RequestLog:
    """A line a request, in batches: the logging module and a write for each cost a quarter of a prediction."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []

    def add(self, **fields: Any) -> None:
        """Only from the event loop."""
        if not self._lines:
            asyncio.get_running_loop().call_later(0.02, self.flush)
        entry = {"time": datetime.now(UTC), "level": "info", "logger": "rulemine.api", "message": "A request ended"}
        self._lines.append(orjson.dumps(entry | fields, option=orjson.OPT_APPEND_NEWLINE))

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        with suppress(OSError):
            sys.stderr.write(b"".join(lines).decode())


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("rulemine").setLevel(logging.INFO)
