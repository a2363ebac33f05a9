"""Whether the service is alive, and whether it can work."""

from typing import Literal

import migrations
from core.model import Record
from core.store import leases
from core.store.database import not_migrated
from service.context import Shared
from service.requests import make_router

router = make_router("", "health")


class Health(Record):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    database: Literal["ok"] = "ok"
    broker: Literal["ok", "down"]
    """Without it, jobs are accepted and wait."""
    workers: int
    """Those heard from in the last ten seconds."""


@router.get("/healthz")
async def get_health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
def get_readiness(service: Shared) -> Readiness:
    """The database is usable and migrated; 503 if not. Also says how the broker and the workers are."""
    if not migrations.is_current(service.db):
        raise not_migrated()
    return Readiness(broker="ok" if service.broker.is_up() else "down", workers=leases.count_workers(service.db))
