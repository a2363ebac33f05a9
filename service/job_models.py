"""A job as the API shows it, with a model for each kind, made from the kind's own."""

import operator
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from core.jobs import KINDS
from core.jobs.limits import Limits
from core.jobs.requests import model_for_kind
from core.model import OutputModel
from core.store import webhooks
from core.store.database import Database
from core.store.jobs import Job, Progress
from core.store.states import State
from core.store.webhooks import WebhookStatus
from service.problems import Problem


class Timings(OutputModel):
    created_at: datetime
    """When it was submitted."""
    started_at: datetime | None
    """Of the latest attempt."""
    ended_at: datetime | None
    """When it succeeded, failed or was cancelled."""
    queued_seconds: float | None
    """From created_at to started_at."""
    run_seconds: float | None
    """From started_at to ended_at."""


class JobBase(OutputModel):
    id: str
    """The job's id."""
    kind: str
    """What the job does."""
    name: str | None = None
    """The name that you gave it, if any."""
    tags: list[str] = []
    """The tags that you gave it."""
    dataset_id: str
    """The data set that it works on."""
    batch_id: str | None
    """The batch that it belongs to, if any."""
    state: State
    """A job is queued, then running, and then it has succeeded, failed or been cancelled."""
    params: Any
    """Its parameters, with the defaults filled in."""
    limits: Limits
    """The limits that hold for it."""
    progress: Progress | None
    """How far it is."""
    timings: Timings
    """When it was submitted, started and ended."""
    attempt: int
    """How often a worker has taken it up. That is once, unless a worker was lost or the job went by segment."""
    result: Any
    """What it found, once it has succeeded."""
    error: Problem | None
    """Why it failed, if it did."""
    webhook: WebhookStatus | None = None
    """What has become of its webhook, if it has one."""


_MODELS_BY_KIND = {
    name: model_for_kind(kind, JobBase, "Job", params=(kind.params, Field()), result=(kind.result | None, Field()))
    for name, kind in KINDS.items()
}

# The union of all those models. A type checker cannot follow one that is built at run time.
if TYPE_CHECKING:
    JobView = JobBase
else:
    _KnownJob = Annotated[reduce(operator.or_, _MODELS_BY_KIND.values()), Field(discriminator="kind")]
    JobView = Annotated[_KnownJob | SkipJsonSchema[JobBase], Field(union_mode="left_to_right")]


def _seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    if start is None or end is None:
        return None
    return round((end - start).total_seconds(), 3)


def timings_of(job: Job) -> Timings:
    return Timings(
        created_at=job.created_at,
        started_at=job.started_at,
        ended_at=job.ended_at,
        queued_seconds=_seconds_between(job.created_at, job.started_at),
        run_seconds=_seconds_between(job.started_at, job.ended_at),
    )


def views(db: Database, stored_jobs: list[Job]) -> list[JobView]:
    """Return stored jobs in the models that the API has for their kinds."""
    statuses = webhooks.statuses(db, [job.id for job in stored_jobs])
    return [_view(job, statuses.get(job.id)) for job in stored_jobs]


def view(db: Database, job: Job) -> JobView:
    return views(db, [job])[0]


def _view(job: Job, webhook: WebhookStatus | None) -> JobView:
    error = Problem.from_failure(job.error) if job.error else None
    fields = dict(job) | {"timings": timings_of(job), "error": error, "webhook": webhook}
    try:
        return _MODELS_BY_KIND[job.kind].model_validate(fields)
    except (KeyError, ValidationError):  # A later release has stored it, so it is shown as it is.
        return JobBase.model_validate(fields)
