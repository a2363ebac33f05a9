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
FLUSH_SECONDS = 0.02
# What a caller may add to a line, through `extra`.
_EXTRA_FIELDS = ("job_id", "batch_id", "kind", "attempt", "seconds")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if current := request_id.get():
            entry["request_id"] = current
        entry |= {name: record.__dict__[name] for name in _EXTRA_FIELDS if name in record.__dict__}
        if record.exc_info and record.exc_info[0]:
            # The exception's own message is left out, since it may quote the data.
            error_type, _, error_traceback = record.exc_info
            entry["error"] = error_type.__name__
            entry["traceback"] = traceback.format_tb(error_traceback)
        return orjson.dumps(entry).decode()


class RequestLog:
    """Logs a line for each request, and writes the lines in batches.

    Going through the logging module, with a write for each line, would cost a quarter as much as a prediction.
    """

    def __init__(self) -> None:
        self._lines: list[bytes] = []

    def add(self, **fields: Any) -> None:
        """Add a line with these fields. This must be called from the event loop."""
        if not self._lines:
            asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)
        entry = {"time": datetime.now(UTC), "level": "info", "logger": "rulemine.api", "message": "A request ended"}
        self._lines.append(orjson.dumps(entry | fields, option=orjson.OPT_APPEND_NEWLINE))

    def flush(self) -> None:
        lines = self._lines
        self._lines = []
        with suppress(OSError):
            sys.stderr.write(b"".join(lines).decode())


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("rulemine").setLevel(logging.INFO)
