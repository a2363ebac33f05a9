"""Many jobs at once."""

from typing import Annotated, Literal

import polars as pl
from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from core.exports.tables import TABLE_FORMATS
from core.model import OutputModel
from core.store import batches, webhooks
from core.store.batches import BatchSummary
from core.store.webhooks import WebhookStatus
from service.batch_models import BatchRequest
from service.batch_summary import summary_rows
from service.context import ServiceDependency, Workspace, WorkspaceDependency
from service.downloads import Download, file_responses
from service.job_models import JobView, views
from service.requests import IdempotencyKey, NextCursor, Paging, Wait, idempotency_record, json_response, set_location
from service.routing import make_router

router = make_router("/v1/batches", "batches")


class Batch(BatchSummary):
    jobs: list[JobView]
    """In the order that they were given. A grid's last parameter changes fastest."""
    webhook: WebhookStatus | None = None
    """What has become of its webhook, if it has one."""


class BatchPage(OutputModel):
    batches: list[BatchSummary]
    """The newest first."""
    next_cursor: NextCursor


class BatchComparison(OutputModel):
    rows: list[dict[str, str | bool | int | float | None]]
    """A row for each job: the parameters that differ, and its sizes, scores and time."""


def _view(workspace: Workspace, batch_id: str) -> Batch:
    summary, members = batches.get(workspace.db, batch_id)
    webhook = webhooks.statuses(workspace.db, [batch_id]).get(batch_id)
    return Batch(**dict(summary), jobs=views(workspace.db, members), webhook=webhook)


@router.post("", status_code=202)
async def create_batch(
    batch: BatchRequest,
    request: Request,
    response: Response,
    service: ServiceDependency,
    workspace: WorkspaceDependency,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Batch:
    """Queue all of the jobs, or none. They run beside single jobs and uploads, and never hold those up."""
    idempotency = idempotency_record(request, idempotency_key, content=[request.state.sent_json])
    job_requests = await run_in_threadpool(batch.expand, service.settings.max_batch_jobs)
    batch_id = await run_in_threadpool(workspace.queue.submit_batch, job_requests, batch.webhook, idempotency)
    set_location(request, response, f"/v1/batches/{batch_id}")
    return await get_batch(batch_id, request, workspace, wait)


@router.get("")
def list_batches(paging: Annotated[Paging, Query()], workspace: WorkspaceDependency) -> BatchPage:
    """The newest first."""
    found, next_cursor = batches.page(workspace.db, paging.limit, paging.cursor)
    return BatchPage(batches=found, next_cursor=next_cursor)


@router.get("/{batch_id}")
async def get_batch(batch_id: str, request: Request, workspace: WorkspaceDependency, wait: Wait = 0) -> Batch:
    """Its state, and each of its jobs."""
    return await workspace.read_when_ended(batch_id, wait, request, lambda: _view(workspace, batch_id))


@router.get("/{batch_id}/summary", response_model=BatchComparison, responses=file_responses([TABLE_FORMATS["csv"]]))
def get_batch_summary(
    batch_id: str,
    workspace: WorkspaceDependency,
    format: Annotated[Literal["json", "csv"], Query(description="The format of the table.")] = "json",
) -> Response:
    """A row a job: the parameters in which they differ, and their sizes, scores and times."""
    _, members = batches.get(workspace.db, batch_id)
    rows = summary_rows(members)
    if format == "json":
        return json_response({"rows": rows})
    frame = pl.DataFrame(rows or {"job_id": []}, infer_schema_length=None, strict=False)
    csv_format = TABLE_FORMATS["csv"]
    return Download(csv_format.write([frame]), csv_format.media_type, f"{batch_id}.csv")


@router.post("/{batch_id}/cancel")
def cancel_batch(batch_id: str, workspace: WorkspaceDependency) -> Batch:
    """Jobs that have ended stay as they are."""
    batches.cancel(workspace.db, batch_id)
    return _view(workspace, batch_id)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(batch_id: str, workspace: WorkspaceDependency) -> None:
    """Its jobs go with it; their rule sets stay."""
    batches.delete(workspace.db, batch_id)
