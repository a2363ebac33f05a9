"""Whether the service is alive, and whether it can work."""

from typing import Literal

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.concurrency import run_in_threadpool

import migrations
from core.model import OutputModel
from core.store import workers
from core.store.database import not_migrated
from service.context import Service, ServiceDependency
from service.requests import make_router

router = make_router("", "health")


class Health(OutputModel):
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
async def get_readiness(service: ServiceDependency) -> Readiness:
    """The database is usable and migrated; 503 if not. Also says how the broker and the workers are."""
    await service.access.refresh()  # fails promptly if the database hangs
    return await run_in_threadpool(_readiness, service)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: ServiceDependency) -> Response:
    """For Prometheus."""
    return Response(service.metrics.text(), media_type=CONTENT_TYPE_LATEST)


def _readiness(service: Service) -> Readiness:
    if not migrations.is_current(service.db):
        raise not_migrated()
    broker_is_up = service.broker.is_up()
    n_workers = workers.count_alive(service.db)
    return Readiness(broker="ok" if broker_is_up else "down", workers=n_workers)
