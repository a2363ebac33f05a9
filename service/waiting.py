"""Requests that wait for a job, with `?wait=`. They share one poll, and hold no thread and no connection."""

import asyncio
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from core.store import jobs
from core.store.database import Database
from core.store.faults import Unavailable

MIN_POLL_SECONDS = 0.008
MAX_POLL_SECONDS = 0.25
POLL_SHARE_OF_WAIT = 1 / 40  # so polling adds about this share to the time that a job seems to take


async def until_disconnect(receive: Receive) -> None:
    """Return when the client has left. The request's body must have been read, or be of no interest."""
    while (await receive())["type"] != "http.disconnect":
        pass


class _Waiter(NamedTuple):
    resource_id: str
    started_at: float


class Waiters:
    """The requests of one workspace that wait."""

    def __init__(self, db: Database, closing: threading.Event) -> None:
        self._db = db
        self._closing = closing
        self._waiters: dict[asyncio.Future[None], _Waiter] = {}  # the latest comes last
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, resource_id: str, max_seconds: float, receive: Receive) -> None:
        """Return when the job, batch or upload has ended, the time is up or the server stops.

        Raise `ClientDisconnect` as soon as the client leaves.
        """
        has_ended: asyncio.Future[None] = asyncio.Future()
        self._waiters[has_ended] = _Waiter(resource_id, time.monotonic())
        if not self._polling or self._polling.done():
            self._polling = asyncio.create_task(self._poll_while_needed())
        has_left = asyncio.create_task(until_disconnect(receive))
        try:
            await asyncio.wait([has_ended, has_left], timeout=max_seconds, return_when=asyncio.FIRST_COMPLETED)
            if has_left.done():
                raise ClientDisconnect
        finally:
            has_left.cancel()
            self._waiters.pop(has_ended, None)

    async def _poll_while_needed(self) -> None:
        polled_at = time.monotonic()
        while self._waiters:
            if self._closing.is_set():
                self._release(list(self._waiters))
            elif time.monotonic() >= polled_at + self._interval():
                with suppress(Unavailable):  # The jobs outlast an outage, and so do those who wait for them.
                    await self._poll()
                polled_at = time.monotonic()
            await asyncio.sleep(MIN_POLL_SECONDS)

    def _interval(self) -> float:
        """Polls are frequent at first, since most jobs are short."""
        latest = next(reversed(self._waiters.values()))
        waited = time.monotonic() - latest.started_at
        return min(waited * POLL_SHARE_OF_WAIT, MAX_POLL_SECONDS)

    async def _poll(self) -> None:
        asked = dict(self._waiters)
        resource_ids = {waiter.resource_id for waiter in asked.values()}
        active_ids = await asyncio.to_thread(jobs.still_active, self._db, resource_ids)
        self._release([future for future, waiter in asked.items() if waiter.resource_id not in active_ids])

    def _release(self, futures: list[asyncio.Future[None]]) -> None:
        for future in futures:
            future.set_result(None)
            self._waiters.pop(future, None)
