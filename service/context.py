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

LOOKUP_SECONDS = 0.1  # how long an API process trusts what it has found under a rule set's id or alias
LOOKUP_MARGIN_SECONDS = 0.01
MIN_POLL_SECONDS = 0.008
MAX_POLL_SECONDS = 0.25
POLL_SHARE_OF_WAIT = 1 / 40  # so polling adds about this share to the time that a job seems to take


class Service:
    """The state of one API process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.url)
        self.broker = Broker(settings)
        self.queue = JobQueue(self.db, settings, self.broker.send)
        self.cache = LruCache(settings.cache_mb << 20)
        self.access = Access(self.db, settings.max_requests_per_second)
        self.metrics = Metrics(self.db, self.cache)
        self.request_log = RequestLog()
        self.closing = False  # set when the server has been told to stop
        self._lookups: dict[str, asyncio.Future[RuleSet]] = {}

    def load_ruleset(self, id_or_alias: str) -> RuleSet:
        ruleset_id = rulesets.resolve(self.db, id_or_alias)
        return rulesets.load(self.db, ruleset_id, self.cache)

    async def look_up_ruleset(self, id_or_alias: str) -> RuleSet:
        """Like `load_ruleset`, but the requests for one name share one lookup for `LOOKUP_SECONDS`."""
        lookup = self._lookups.get(id_or_alias)
        if lookup is None:
            loop = asyncio.get_running_loop()
            lookup = loop.run_in_executor(None, self.load_ruleset, id_or_alias)
            self._lookups[id_or_alias] = lookup
            loop.call_later(LOOKUP_SECONDS, self._lookups.pop, id_or_alias)
        if lookup.done():
            return lookup.result()
        return await asyncio.shield(lookup)  # one request that is cancelled must not cancel it for the others

    async def wait_for_lookups_to_expire(self) -> None:
        """Wait until no API process can still be using what an id or alias meant before this call."""
        await asyncio.sleep(LOOKUP_SECONDS + LOOKUP_MARGIN_SECONDS)

    async def wait_until(self, has_ended: Callable[[], bool], max_seconds: float) -> None:
        """Poll `has_ended`, at first often, since most jobs are short. No thread or connection is held in between."""
        started_at = time.monotonic()
        while not self.closing:
            waited = time.monotonic() - started_at
            if waited >= max_seconds:
                return
            interval = max(MIN_POLL_SECONDS, waited * POLL_SHARE_OF_WAIT)
            await asyncio.sleep(min(interval, MAX_POLL_SECONDS, max_seconds - waited))
            if await run_in_threadpool(has_ended):
                return


async def _get_service(request: Request) -> Service:  # async, or FastAPI would call it on a thread
    return request.app.state.service


ServiceDependency = Annotated[Service, Depends(_get_service)]
