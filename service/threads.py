"""Threads for work that would hold up the event loop.

Python runs one thread at a time, so each busy thread slows every request. Each sort of heavy work therefore gets only a
few, and queues behind its own sort alone.
"""

import sys
from collections.abc import Callable
from typing import TypeVar

import anyio
from anyio.to_thread import current_default_thread_limiter, run_sync

from core.store.database import MAX_WAITING_WRITERS, Database

# After each system call, the event loop waits this long for a busy thread to give way. Python's default is 5 ms.
SWITCH_SECONDS = 0.0005
Result = TypeVar("Result")


class FewThreads:
    def __init__(self, n_threads: int) -> None:
        self._limiter = anyio.CapacityLimiter(n_threads)

    async def run(self, work: Callable[[], Result]) -> Result:
        return await run_sync(work, limiter=self._limiter)


class Threads:
    def __init__(self) -> None:
        self.large_requests = FewThreads(2)
        self.downloads = FewThreads(4)
        self.after_waiting = FewThreads(4)  # When a job ends, all who waited for it read it at once.


def set_up(db: Database) -> None:
    """Call this once, on the event loop."""
    sys.setswitchinterval(SWITCH_SECONDS)
    if not db.is_postgres:  # Writers that wait for SQLite's lock must leave the usual number of threads to readers.
        current_default_thread_limiter().total_tokens += MAX_WAITING_WRITERS
