"""A job's request and answer, with a pair of models for each kind, made from the kind's own."""

import operator
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model

from core.jobs import KINDS
from core.jobs.kind import Kind
from core.model import InputModel, OutputModel
from core.store.jobs import Job, Limits, Progress, State
from service.problems import Problem


class JobRequestBase(InputModel):
    kind: str
    dataset_id: str = Field(pattern=r"^[ -~]{1,100}$")
    params: Any
    limits: Limits = Limits()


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


def _model(base: type[BaseModel], suffix: str, kind: Kind[Any], **fields: Any) -> Any:
    fields["kind"] = Literal[kind.name]
    # These have no source, and pydantic would spend a second on looking for it.
    config = ConfigDict(use_attribute_docstrings=False)
    return create_model(kind.name.title().replace("_", "") + suffix, __base__=base, __config__=config, **fields)


_REQUESTS = [
    _model(JobRequestBase, "JobRequest", kind, params=(kind.params, Field(default_factory=dict, validate_default=True)))
    for kind in KINDS.values()
]
_ANSWERS = {
    name: _model(JobBase, "Job", kind, params=kind.params, result=kind.result | None) for name, kind in KINDS.items()
}

if TYPE_CHECKING:
    JobRequest = JobRequestBase
    JobView = JobBase
else:
    JobRequest = Annotated[reduce(operator.or_, _REQUESTS), Field(discriminator="kind")]
    JobView = Annotated[reduce(operator.or_, _ANSWERS.values()), Field(discriminator="kind")]

JOB_REQUEST: TypeAdapter[JobRequest] = TypeAdapter(JobRequest)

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
