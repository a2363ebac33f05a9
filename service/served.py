"""The rule sets that an API process answers from: finding them by name, and keeping them in memory."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool

from core.errors import NotFound
from core.machine import available_memory
from core.nonblocking import WouldBlock, run_nonblocking
from core.rules.ruleset import RuleSet
from core.settings import Settings
from core.store import rulesets
from core.store.cache import LruCache
from core.store.database import Database
from service.snapshot import Snapshot

LOOKUP_SECONDS = 0.1  # how long an API process trusts what it has found under a rule set's id or alias
LOOKUP_MARGIN_SECONDS = 0.01
MAX_NAMES = 1000  # whose meaning is remembered
BYTES_PER_RULE = 250  # roughly, with its index
OVERFLOW_SHARE_OF_MEMORY = 1 / 4
OVERFLOW_IDLE_SECONDS = 600
log = logging.getLogger("rulemine.api")


class _Target(NamedTuple):
    ruleset_id: str
    fits_cache: bool


class ServedRuleSets:
    """A rule set that is too large for the cache is kept in an overflow while it is served.

    Otherwise every request would read its rules and build their index again.
    """

    def __init__(self, db: Database, settings: Settings) -> None:
        self.cache = LruCache(settings.cache_mb << 20)
        self.overflow = LruCache(int(available_memory() * OVERFLOW_SHARE_OF_MEMORY))
        self._db = db
        self._max_stale_seconds = settings.max_stale_seconds
        # By workspace and name. The least recently used comes first.
        self._targets: OrderedDict[tuple[str | None, str], Snapshot[_Target | None]] = OrderedDict()
        self._used_ids: set[str] = set()
        self._overflow_used_at = -math.inf
        self._fits_cache = lru_cache(MAX_NAMES)(self._check_size)

    def load(self, db: Database, id_or_alias: str) -> RuleSet:
        """Return a rule set to browse or export, which goes through its chunks in turn."""
        ruleset_id = rulesets.resolve(db, id_or_alias)
        self._used_ids.add(ruleset_id)
        return rulesets.load(db, ruleset_id, self.cache)

    async def look_up(self, db: Database, id_or_alias: str) -> RuleSet:
        """Return a rule set to predict from. One that is in memory is found even while the database is away."""
        target = await self._snapshot_for(db, id_or_alias).get(self._max_stale_seconds)
        if not target:
            self._targets.pop((db.workspace, id_or_alias), None)
            raise NotFound("rule set or alias", id_or_alias)
        self._used_ids.add(target.ruleset_id)
        if not target.fits_cache:
            self._overflow_used_at = time.monotonic()
        load = partial(rulesets.load, db, target.ruleset_id, self.cache if target.fits_cache else self.overflow)
        with suppress(WouldBlock):
            return run_nonblocking(load)
        return await run_in_threadpool(load)

    def _snapshot_for(self, db: Database, id_or_alias: str) -> Snapshot[_Target | None]:
        key = (db.workspace, id_or_alias)
        if key in self._targets:
            self._targets.move_to_end(key)
            return self._targets[key]
        if len(self._targets) >= MAX_NAMES:
            self._targets.popitem(last=False)
        self._targets[key] = Snapshot(partial(self._find, db, id_or_alias), None, LOOKUP_SECONDS)
        return self._targets[key]

    def _find(self, db: Database, id_or_alias: str) -> _Target | None:
        try:
            ruleset_id = rulesets.resolve(db, id_or_alias)
            return _Target(ruleset_id, self._fits_cache(db, ruleset_id))
        except NotFound:
            return None

    def _check_size(self, db: Database, ruleset_id: str) -> bool:
        n_bytes = rulesets.get(db, ruleset_id).info.n_rules * BYTES_PER_RULE
        fits_cache = n_bytes <= self.cache.max_bytes
        if not fits_cache:
            log.warning("The rule set %s needs about %d MB, which is more than cache_mb", ruleset_id, n_bytes >> 20)
        return fits_cache

    async def wait_for_lookups_to_expire(self) -> None:
        """Wait until no API process can still be using what an id or alias meant before this call."""
        await asyncio.sleep(LOOKUP_SECONDS + LOOKUP_MARGIN_SECONDS)

    async def refresh(self) -> None:
        """Free an idle overflow, record which rule sets are in use, and look every name up again.

        The last is so that a name which is seldom called is still recent when an outage begins.
        """
        if time.monotonic() > self._overflow_used_at + OVERFLOW_IDLE_SECONDS:
            self.overflow.clear()
        if used_ids := list(self._used_ids):
            await asyncio.to_thread(self._mark_used, used_ids)
            self._used_ids.difference_update(used_ids)
        for snapshot in list(self._targets.values()):
            await snapshot.get()

    def _mark_used(self, ruleset_ids: list[str]) -> None:
        with self._db.write() as connection:
            rulesets.mark_used(connection, ruleset_ids)
