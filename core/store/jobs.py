"""Jobs as users see them: submitted, read, listed, cancelled and deleted. `leases` has the workers' side."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

import polars as pl
import sqlalchemy as sa

from core.errors import Conflict, RulemineError
from core.jobs.limits import Limits
from core.model import OutputModel
from core.store import blobs
from core.store.database import Connection, Database, Listing, fetch, newest_first, now
from core.store.tables import jobs

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
# Each lane has worker slots of its own, so that none waits behind another.
Lane = Literal["uploads", "jobs", "parts", "batches"]
READ = "read"  # the kind of the jobs that read uploads, which users see as their data sets' state
IMPORT = "import"  # and of those that check and store a rule set's file, while its request waits


COMPILING = "compiling"  # the one stage that comes before a job's own work


class Progress(OutputModel):
    stage: str
    fraction: float
    """Of this stage."""


class Failure(OutputModel):
    """An error as it is stored."""

    family: str
    code: str
    detail: str

    @staticmethod
    def of(error: RulemineError) -> "Failure":
        return Failure(family=type(error).__name__, code=error.code, detail=error.detail)


class Job(OutputModel):
    id: str
    kind: str
    lane: Lane
    dataset_id: str
    params: dict[str, Any]
    limits: Limits
    state: State
    attempt: int
    progress: Progress | None
    result: dict[str, Any] | None
    error: Failure | None
    output_id: str | None
    batch_id: str | None
    parent_id: str | None
    part: int | None
    n_parts: int
    spent_seconds: float = 0  # by the parts that have ended, when it is claimed
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


def as_job(row: sa.Row[Any]) -> Job:
    return Job.model_validate(dict(row._mapping))


class NewJob(NamedTuple):
    id: str
    kind: str
    dataset_id: str
    params: Any
    limits: Limits
    n_parts: int = 0
    batch_id: str | None = None

    @property
    def lane(self) -> Lane:
        return "uploads" if self.kind in (READ, IMPORT) else "batches" if self.batch_id else "jobs"

    def parts(self) -> list[tuple[str, Lane]]:
        """Their ids sort next to the job's own, so a batch finishes one job before it starts on the next."""
        return [(f"{self.id}.{part:04}", "batches" if self.batch_id else "parts") for part in range(self.n_parts)]


def insert(connection: Connection, new_jobs: list[NewJob]) -> None:
    rows = []
    for job in new_jobs:
        row = job._asdict() | {"limits": job.limits.model_dump(), "lane": job.lane, "parent_id": None, "part": None}
        rows.append(row)
        for part, (part_id, lane) in enumerate(job.parts()):
            rows.append(
                row | {"id": part_id, "lane": lane, "parent_id": job.id, "part": part, "n_parts": 0, "batch_id": None}
            )
    connection.execute(jobs.insert().values(state="queued", attempt=0, failures=0, created_at=now()), rows)


_VISIBLE = sa.select(jobs).where(jobs.c.lane != "uploads", jobs.c.parent_id.is_(None))


def count_queued(connection: Connection) -> int:
    return (
        connection.scalar(sa.select(sa.func.count()).where(jobs.c.state == "queued", jobs.c.parent_id.is_(None))) or 0
    )


def census(db: Database) -> list[tuple[str, State, int, float]]:
    """For each kind and state: how many jobs there are, and the age of the oldest."""
    figures = jobs.c.kind, jobs.c.state, sa.func.count(), now() - sa.func.min(jobs.c.created_at)
    with db.read() as connection:
        query = sa.select(*figures).where(jobs.c.parent_id.is_(None)).group_by(jobs.c.kind, jobs.c.state)
        return list(connection.execute(query).tuples())


def _get(connection: Connection, job_id: str) -> Job:
    return as_job(fetch(connection, _VISIBLE.where(jobs.c.id == job_id), "job", job_id))


def get(db: Database, job_id: str) -> Job:
    with db.read() as connection:
        return _get(connection, job_id)


def has_ended(db: Database, job_id: str) -> bool:
    """A job that is gone has ended too."""
    with db.read() as connection:
        return not connection.scalar(sa.select(jobs.c.ended_at.is_(None)).where(jobs.c.id == job_id))


def page(db: Database, limit: int, cursor: str | None, **equal: str | None) -> Listing[Job]:
    query = _VISIBLE.filter_by(**{column: value for column, value in equal.items() if value is not None})
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, query, jobs.c.id, limit, cursor)
    return Listing([as_job(row) for row in rows], next_cursor)


def cancel(db: Database, job_id: str) -> Job:
    """The worker learns of it at its next heartbeat. A job that has ended stays as it is."""
    with db.write() as connection:
        _get(connection, job_id)
        cancel_where(connection, jobs.c.id == job_id)
        return _get(connection, job_id)


def cancel_where(connection: Connection, condition: Any) -> None:
    unended = jobs.update().where(condition, jobs.c.ended_at.is_(None))
    connection.execute(unended.values(state="cancelled", ended_at=now(), lease_until=None))
    connection.execute(jobs.delete().where(jobs.c.parent_id.in_(sa.select(jobs.c.id).where(condition).correlate(None))))


def delete(db: Database, job_id: str) -> None:
    with db.write() as connection:
        job = _get(connection, job_id)
        if not job.ended_at:
            raise Conflict("job_active", f"The job {job_id} is {job.state}. Cancel it first.")
        connection.execute(jobs.delete().where(jobs.c.id == job_id))
        blobs.delete(connection, job.output_id)


def withdraw(db: Database, job_id: str) -> Job:
    """Delete a job that users do not see, which stops it if it runs, and return it as it last was."""
    with db.write() as connection:
        return as_job(connection.execute(jobs.delete().where(jobs.c.id == job_id).returning(jobs)).one())


def output(db: Database, job_id: str) -> Iterator[pl.DataFrame]:
    job = get(db, job_id)
    if job.state != "succeeded":
        raise Conflict("no_output", f"The job {job_id} is {job.state}. Only one that has succeeded has an output.")
    if not job.output_id:
        raise Conflict("no_output", f"A job of the kind {job.kind} has no output. Export its rule set instead.")
    return map(pl.read_parquet, blobs.read_part(db, job.output_id, "output"))
