"""Whether the service is alive, and whether it can work."""

from typing import Literal

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.concurrency import run_in_threadpool

import migrations
from core.model import OutputModel
from core.store import workers
from core.store.faults import not_migrated
from core.store.space import check_space
from service.context import Service, ServiceDependency
from service.routing import make_router

router = make_router("", "health")


class Health(OutputModel):
    status: Literal["ok"] = "ok"
    """Always `ok`. A service that is not gives an error."""


class Readiness(Health):
    database: Literal["ok"] = "ok"
    """Always `ok`. Without its database the service is not ready."""
    broker: Literal["ok", "down"]
    """Without it, jobs are accepted and wait."""
    workers: int
    """Those heard from in the last ten seconds."""


@router.get("/healthz")
async def get_health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
async def get_readiness(service: ServiceDependency) -> Readiness:
    """503 unless the database is usable and migrated, and no disk is full. Also reports on broker and workers."""
    await service.access.keys.get()  # fails promptly if the database hangs
    return await run_in_threadpool(_readiness, service)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: ServiceDependency) -> Response:
    """For Prometheus."""
    return Response(service.metrics.text(), media_type=CONTENT_TYPE_LATEST)


def _readiness(service: Service) -> Readiness:
    if not migrations.is_current(service.whole_db):
        raise not_migrated()
    check_space(service.whole_db)
    broker_is_up = service.broker.is_up()
    n_workers = workers.count_alive(service.whole_db)
    return Readiness(broker="ok" if broker_is_up else "down", workers=n_workers)
