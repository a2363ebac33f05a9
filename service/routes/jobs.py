"""Submitting jobs, and following them."""

from typing import Annotated, Literal

from fastapi import Body, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from core.exports.tables import TABLE_FORMATS
from core.jobs.requests import JobRequest
from core.model import OutputModel
from core.store import jobs
from core.store.job_states import State
from service.context import ServiceDependency
from service.job_models import EXAMPLES, JobView, view
from service.requests import IdempotencyKey, Paging, Wait, idempotency_record, make_router
from service.transfers import download, file_responses

router = make_router("/v1/jobs", "jobs")


class JobQuery(Paging):
    state: State | None = None
    kind: str | None = None
    dataset_id: str | None = None
    batch_id: str | None = None


class JobPage(OutputModel):
    jobs: list[JobView]
    next_cursor: str | None


@router.post("", status_code=202)
async def create_job(
    job: Annotated[JobRequest, Body(openapi_examples=EXAMPLES)],
    request: Request,
    response: Response,
    service: ServiceDependency,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Queue a job. Once it is accepted it will end, whatever fails meanwhile."""
    idempotency = idempotency_record(request, idempotency_key, content=[await request.json()])
    job_id = await run_in_threadpool(service.queue.submit_job, job, idempotency)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return await get_job(job_id, service, wait)


@router.get("")
def list_jobs(query: Annotated[JobQuery, Query()], service: ServiceDependency) -> JobPage:
    """The newest first."""
    found, next_cursor = jobs.page(service.db, **query.model_dump())
    return JobPage(jobs=[view(job) for job in found], next_cursor=next_cursor)


@router.get("/{job_id}")
async def get_job(job_id: str, service: ServiceDependency, wait: Wait = 0) -> JobView:
    await service.wait_until(lambda: jobs.has_ended(service.db, job_id), wait)
    return view(await run_in_threadpool(jobs.get, service.db, job_id))


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, service: ServiceDependency) -> JobView:
    """A job that has ended stays as it is."""
    return view(jobs.cancel(service.db, job_id))


@router.get("/{job_id}/output", response_class=StreamingResponse, responses=file_responses(TABLE_FORMATS.values()))
def get_job_output(
    job_id: str, service: ServiceDependency, format: Literal["jsonl", "csv", "parquet"] = "jsonl"
) -> StreamingResponse:
    """The table that the job made, for the kinds that make one."""
    table_format = TABLE_FORMATS[format]
    frames = jobs.output(service.db, job_id)
    return download(table_format.write(frames), table_format.media_type, f"{job_id}.{format}")


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, service: ServiceDependency) -> None:
    """Its output goes with it; its rule set stays."""
    jobs.delete(service.db, job_id)
