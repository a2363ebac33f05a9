"""What the routes share: the state of the API process, and the part of it that a request's workspace sees."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from core.logs import RequestLog
from core.settings import Settings
from core.store.database import Database
from core.store.faults import Unavailable
from core.store.keys import Key
from core.store.submission import JobQueue
from core.store.tables import DEFAULT_WORKSPACE
from service.access import Access
from service.metrics import Metrics
from service.served import ServedRuleSets
from service.threads import Threads
from service.waiting import Waiters
from worker.broker import Broker

REFRESH_SECONDS = 30
Result = TypeVar("Result")


class Service:
    """The state of one API process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.whole_db = Database(settings.url)  # It shows all workspaces, so routes under /v1 never use it.
        self.broker = Broker(settings)
        self.served = ServedRuleSets(self.whole_db, settings)
        self.access = Access(self.whole_db, settings)
        self.metrics = Metrics(self.whole_db, self.served)
        self.threads = Threads()
        self.request_log = RequestLog()
        self.closing = threading.Event()  # set when the server has been told to stop
        self._workspaces: dict[str, Workspace] = {}

    def workspace_of(self, key: Key | None) -> "Workspace":
        name = key.workspace if key else DEFAULT_WORKSPACE
        if name not in self._workspaces:
            self._workspaces[name] = Workspace(self, name)
        return self._workspaces[name]

    async def refresh_until_cancelled(self) -> None:
        """Keep what is remembered of the database recent."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unavailable):
                await self.access.keys.get()
                await self.served.refresh()


class Workspace:
    """The database and the queue as one workspace sees them."""

    def __init__(self, service: Service, name: str) -> None:
        self.db = service.whole_db.for_workspace(name)
        self.queue = JobQueue(self.db, service.settings, service.broker.send)
        self._waiters = Waiters(self.db, service.closing)
        self._threads = service.threads

    async def read_when_ended(
        self, resource_id: str, max_seconds: float, request: Request, read: Callable[[], Result]
    ) -> Result:
        """Wait for a job, batch or upload to end, and then call `read` on a thread, whether it has ended or not."""
        if not max_seconds:
            return await run_in_threadpool(read)
        await self._waiters.wait(resource_id, max_seconds, request.receive)
        return await self._threads.after_waiting.run(read)


# These are async, or FastAPI would call them on a thread.


async def _get_service(request: Request) -> Service:
    return request.app.state.service


async def _get_workspace(request: Request) -> Workspace:
    return request.app.state.service.workspace_of(request.scope["key"])


ServiceDependency = Annotated[Service, Depends(_get_service)]
WorkspaceDependency = Annotated[Workspace, Depends(_get_workspace)]
