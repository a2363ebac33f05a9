"""The FastAPI app."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware

from core.jobs.warm import warm_serving
from service import problems, reference, threads
from service.context import Service
from service.gateway import Gateway
from service.routes import aliases, batches, datasets, health, jobs, pages, rulesets, serving
from worker.host import Worker


def _warm_up() -> None:
    """Load the kernels that predictions use, so that the first request need not wait for them."""
    warm_serving()
    gc.freeze()  # or each full collection would walk every library's objects, and stall the requests


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Start what runs beside the API, and stop it when the API stops."""
    service: Service = app.state.service
    worker = Worker(service.settings, service.whole_db, service.broker) if service.settings.embedded else None
    if worker:
        worker.start()
    threading.Thread(target=_warm_up, daemon=True).start()
    threads.set_up(service.whole_db)
    refreshing = asyncio.create_task(service.refresh_until_cancelled())
    try:
        yield
    finally:
        refreshing.cancel()
        if worker:
            await run_in_threadpool(worker.stop)
        service.request_log.flush()
        service.broker.close()
        service.whole_db.close()


class App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self.openapi_schema or reference.complete(super().openapi())


def create_app(service: Service) -> FastAPI:
    app = App(
        title="rulemine",
        version=version("rulemine"),
        summary="Mine rules from your data, store them, and predict from them.",
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        openapi_url=None,  # `pages` serves it and the reference
    )
    app.state.service = service
    problems.install(app)
    app.add_middleware(Gateway, service=service)
    if service.settings.cors_origins:
        # This is added last, and so comes first: a browser's preflight request has no key.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-Id"],
        )
    # These two routes come first and are added directly: finding a route inside an included router would slow a
    # prediction by a tenth.
    app.router.routes[:0] = serving.router.routes
    for module in (health, datasets, jobs, batches, rulesets, aliases, pages):
        app.include_router(module.router)
    return app
