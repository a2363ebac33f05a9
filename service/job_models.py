"""A job as the API shows it, with a model for each kind, made from the kind's own."""

import operator
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from core.jobs import KINDS
from core.jobs.limits import Limits
from core.jobs.requests import model_for_kind
from core.model import OutputModel
from core.store.job_states import State
from core.store.jobs import Job, Progress
from service.problems import Problem


class Timings(OutputModel):
    created_at: datetime
    started_at: datetime | None
    """Of the latest attempt."""
    ended_at: datetime | None
    queued_seconds: float | None
    run_seconds: float | None


class JobBase(OutputModel):
    id: str
    kind: str
    dataset_id: str
    batch_id: str | None
    state: State
    params: Any
    limits: Limits
    progress: Progress | None
    timings: Timings
    attempt: int
    result: Any
    error: Problem | None


_ANSWERS = {
    name: model_for_kind(kind, JobBase, "Job", params=kind.params, result=kind.result | None)
    for name, kind in KINDS.items()
}

if TYPE_CHECKING:
    JobView = JobBase
else:
    JobView = Annotated[reduce(operator.or_, _ANSWERS.values()), Field(discriminator="kind")]

EXAMPLES: dict[str, Any] = {
    f"{kind.name}-{number}": {
        "summary": f"{kind.name}, on a data set of {dataset}",
        "value": {"kind": kind.name, "dataset_id": "ds_...", "params": params},
    }
    for kind in KINDS.values()
    for number, (dataset, params) in enumerate(kind.examples, 1)
}


def view(job: Job) -> JobView:
    def seconds(start: datetime | None, end: datetime | None) -> float | None:
        return round((end - start).total_seconds(), 3) if start and end else None

    timings = Timings(
        created_at=job.created_at,
        started_at=job.started_at,
        ended_at=job.ended_at,
        queued_seconds=seconds(job.created_at, job.started_at),
        run_seconds=seconds(job.started_at, job.ended_at),
    )
    error = job.error and Problem.from_failure(job.error)
    return _ANSWERS[job.kind].model_validate(dict(job) | {"timings": timings, "error": error})
