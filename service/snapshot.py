"""A value from the database that many requests need, such as the keys, or what an alias names."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from core.store.faults import Unavailable, unreachable

READ_TIMEOUT_SECONDS = 3
STALE_WAIT_SECONDS = 1  # how long a request waits for the database if an older value would do
Value = TypeVar("Value")


class Snapshot(Generic[Value]):
    """All requests share one read, so a database that hangs holds one thread, and the requests get a prompt answer."""

    def __init__(self, read: Callable[[], Value], initial: Value, fresh_seconds: float) -> None:
        self.value = initial
        self._read = read
        self._fresh_seconds = fresh_seconds
        self._read_at = -math.inf  # when the read that gave the value began
        self._reading: asyncio.Task[Exception | None] | None = None
        self._reading_since = -math.inf
        self._failed_at = -math.inf

    async def get(self, max_stale_seconds: float = 0) -> Value:
        """Return a fresh value or, if the database does not answer, one that is at most `max_stale_seconds` old."""
        asked_at = time.monotonic()
        while self._read_at < asked_at - self._fresh_seconds:
            may_be_stale = asked_at - self._read_at <= max_stale_seconds
            try:
                await self._refresh(may_be_stale)
            except Unavailable:
                if not may_be_stale:
                    raise
                break
        return self.value

    async def _refresh(self, may_be_stale: bool) -> None:
        if not self._reading or self._reading.done():
            self._reading_since = time.monotonic()
            self._reading = asyncio.create_task(self._read_once(self._reading_since))
        reading = self._reading
        await asyncio.wait([reading], timeout=self._seconds_to_wait() if may_be_stale else READ_TIMEOUT_SECONDS)
        if not reading.done():
            raise unreachable()
        if error := reading.result():
            raise error.with_traceback(None)

    def _seconds_to_wait(self) -> float:
        """Return how long to wait for the read. Only the first requests of an outage wait at all."""
        now = time.monotonic()
        if now < self._failed_at + STALE_WAIT_SECONDS:
            return 0
        return max(0, self._reading_since + STALE_WAIT_SECONDS - now)

    async def _read_once(self, started_at: float) -> Exception | None:
        """The error is returned and not raised, since nobody may be waiting for it any more."""
        try:
            self.value = await asyncio.to_thread(self._read)
        except Exception as error:
            self._failed_at = time.monotonic()
            return error
        self._read_at = started_at
        self._failed_at = -math.inf
        return None
