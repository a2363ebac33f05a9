"""What the routes share: the settings, the database, the broker, the keys and the cache."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from core.logs import RequestLog
from core.rules.ruleset import RuleSet
from core.settings import Settings
from core.store import rulesets
from core.store.cache import LruCache
from core.store.database import Database
from core.store.submission import JobQueue
from service.access import Access
from service.metrics import Metrics
from worker.broker import Broker

_SHARED_SECONDS = 0.1


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.url)
        self.broker = Broker(settings)
        self.queue = JobQueue(self.db, settings, self.broker.send)
        self.cache = LruCache(settings.cache_mb << 20)
        self.access = Access(self.db, settings.max_requests_per_second)
        self.metrics = Metrics(self.db, self.cache)
        self.log = RequestLog()
        self.closing = False
        self._lookups: dict[str, asyncio.Future[RuleSet]] = {}

    def ruleset(self, key: str) -> RuleSet:
        return rulesets.load(self.db, rulesets.resolve(self.db, key), self.cache)

    async def serving(self, key: str) -> RuleSet:
        """Like `ruleset`, but requests for one name share a lookup for a moment."""
        if (lookup := self._lookups.get(key)) is None:
            loop = asyncio.get_running_loop()
            lookup = self._lookups[key] = loop.run_in_executor(None, self.ruleset, key)
            loop.call_later(_SHARED_SECONDS, self._lookups.pop, key)
        return lookup.result() if lookup.done() else await asyncio.shield(lookup)

    async def let_servers_notice(self) -> None:
        """So that a change to what a name means holds in every API process by the time that it is answered."""
        await asyncio.sleep(_SHARED_SECONDS + 0.01)

    async def wait_until(self, has_ended: Callable[[], bool], seconds: float) -> None:
        """Poll, at first often, for most jobs are short. No thread or connection is held in between."""
        start = time.monotonic()
        while (waited := time.monotonic() - start) < seconds and not self.closing:
            await asyncio.sleep(min(max(0.008, waited / 40), 0.25, seconds - waited))
            if await run_in_threadpool(has_ended):
                return


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service)]
