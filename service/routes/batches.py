"""Many jobs at once."""

from typing import Annotated, Literal

import polars as pl
from fastapi import Body, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from core.exports.tables import TABLE_FORMATS
from core.model import OutputModel
from core.store import batches
from core.store.batches import BatchSummary
from service.batch_models import BatchRequest, summary_rows
from service.context import Service, ServiceDependency
from service.job_models import JobView, view
from service.requests import IdempotencyKey, Paging, Wait, idempotency_record, json_response, make_router
from service.transfers import download, file_responses

router = make_router("/v1/batches", "batches")

_EXAMPLE = {"job": {"kind": "apriori", "dataset_id": "ds_..."}, "grid": {"min_support": [0.01, 0.02, 0.05]}}


class Batch(BatchSummary):
    jobs: list[JobView]
    """In the order that they were given. A grid's last parameter changes fastest."""


class BatchPage(OutputModel):
    batches: list[BatchSummary]
    next_cursor: str | None


class BatchComparison(OutputModel):
    rows: list[dict[str, str | bool | int | float | None]]


def _view(service: Service, batch_id: str) -> Batch:
    summary, members = batches.get(service.db, batch_id)
    return Batch(**dict(summary), jobs=[view(job) for job in members])


@router.post("", status_code=202)
async def create_batch(
    batch: Annotated[BatchRequest, Body(examples=[_EXAMPLE])],
    request: Request,
    response: Response,
    service: ServiceDependency,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Batch:
    """Queue all of the jobs, or none. They run beside single jobs and uploads, and never hold those up."""
    idempotency = idempotency_record(request, idempotency_key, content=[await request.json()])
    job_requests = await run_in_threadpool(batch.expand, service.settings.max_batch_jobs)
    batch_id = await run_in_threadpool(service.queue.submit_batch, job_requests, idempotency)
    response.headers["Location"] = f"/v1/batches/{batch_id}"
    return await get_batch(batch_id, service, wait)


@router.get("")
def list_batches(paging: Annotated[Paging, Query()], service: ServiceDependency) -> BatchPage:
    """The newest first."""
    found, next_cursor = batches.page(service.db, paging.limit, paging.cursor)
    return BatchPage(batches=found, next_cursor=next_cursor)


@router.get("/{batch_id}")
async def get_batch(batch_id: str, service: ServiceDependency, wait: Wait = 0) -> Batch:
    await service.wait_until(lambda: batches.has_ended(service.db, batch_id), wait)
    return await run_in_threadpool(_view, service, batch_id)


@router.get("/{batch_id}/summary", response_model=BatchComparison, responses=file_responses([TABLE_FORMATS["csv"]]))
def get_batch_summary(batch_id: str, service: ServiceDependency, format: Literal["json", "csv"] = "json") -> Response:
    """A row a job: the parameters in which they differ, and their sizes, scores and times."""
    _, members = batches.get(service.db, batch_id)
    rows = summary_rows(members)
    if format == "json":
        return json_response({"rows": rows})
    frame = pl.DataFrame(rows or {"job_id": []}, infer_schema_length=None, strict=False)
    csv_format = TABLE_FORMATS["csv"]
    return download(csv_format.write([frame]), csv_format.media_type, f"{batch_id}.csv")


@router.post("/{batch_id}/cancel")
def cancel_batch(batch_id: str, service: ServiceDependency) -> Batch:
    """Jobs that have ended stay as they are."""
    batches.cancel(service.db, batch_id)
    return _view(service, batch_id)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(batch_id: str, service: ServiceDependency) -> None:
    """Its jobs go with it; their rule sets stay."""
    batches.delete(service.db, batch_id)
