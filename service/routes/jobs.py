"""Submitting jobs, and following them."""

from typing import Annotated, Literal

from fastapi import Body, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from core.exports.tables import TABLE_FORMATS
from core.jobs.requests import JobRequest
from core.model import OutputModel
from core.naming import Naming
from core.store import jobs
from core.store.states import State
from service.context import WorkspaceDependency
from service.downloads import Download, file_responses
from service.job_models import JobView, view, views
from service.requests import IdempotencyKey, NamedPaging, NextCursor, Wait, idempotency_record, set_location
from service.routing import make_router

router = make_router("/v1/jobs", "jobs")


class JobQuery(NamedPaging):
    state: State | None = None
    """Only the jobs in this state."""
    kind: str | None = None
    """Only the jobs of this kind."""
    dataset_id: str | None = None
    """Only the jobs on this data set."""
    batch_id: str | None = None
    """Only the jobs of this batch."""


class JobPage(OutputModel):
    jobs: list[JobView]
    """The newest first."""
    next_cursor: NextCursor


@router.post("", status_code=202)
async def create_job(
    job: Annotated[JobRequest, Body()],
    request: Request,
    response: Response,
    workspace: WorkspaceDependency,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Queue a job. Once it is accepted it will end, whatever fails meanwhile."""
    idempotency = idempotency_record(request, idempotency_key, content=[request.state.sent_json])
    job_id = await run_in_threadpool(workspace.queue.submit_job, job, idempotency)
    set_location(request, response, f"/v1/jobs/{job_id}")
    return await get_job(job_id, request, workspace, wait)


@router.get("")
def list_jobs(query: Annotated[JobQuery, Query()], workspace: WorkspaceDependency) -> JobPage:
    """The newest first."""
    filters = query.model_dump(exclude=set(NamedPaging.model_fields))
    found, next_cursor = jobs.page(workspace.db, query.limit, query.cursor, query.name_filter, **filters)
    return JobPage(jobs=views(workspace.db, found), next_cursor=next_cursor)


@router.get("/{job_id}")
async def get_job(job_id: str, request: Request, workspace: WorkspaceDependency, wait: Wait = 0) -> JobView:
    """Its state and progress, and its result or error once it has ended."""
    db = workspace.db
    return await workspace.read_when_ended(job_id, wait, request, lambda: view(db, jobs.get(db, job_id)))


@router.patch("/{job_id}")
def rename_job(job_id: str, naming: Naming, workspace: WorkspaceDependency) -> JobView:
    """Change its name or its tags. What is left out stays."""
    return view(workspace.db, jobs.rename(workspace.db, job_id, naming))


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, workspace: WorkspaceDependency) -> JobView:
    """A job that has ended stays as it is."""
    return view(workspace.db, jobs.cancel(workspace.db, job_id))


@router.get("/{job_id}/output", response_class=StreamingResponse, responses=file_responses(TABLE_FORMATS.values()))
def get_job_output(
    job_id: str,
    workspace: WorkspaceDependency,
    format: Annotated[Literal["jsonl", "csv", "parquet"], Query(description="The format of the file.")] = "jsonl",
) -> StreamingResponse:
    """The table that the job made, for the kinds that make one."""
    table_format = TABLE_FORMATS[format]
    frames = jobs.output(workspace.db, job_id)
    return Download(table_format.write(frames), table_format.media_type, f"{job_id}.{format}")


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, workspace: WorkspaceDependency) -> None:
    """Its output goes with it; its rule set stays."""
    jobs.delete(workspace.db, job_id)
