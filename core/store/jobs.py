"""Jobs as users see them: submitted, read, listed, cancelled and deleted. `leases` has the workers' side."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import polars as pl
import sqlalchemy as sa

from core.errors import Conflict, RulemineError
from core.fixes import Fix
from core.jobs.limits import Limits
from core.model import OutputModel
from core.naming import Naming
from core.store import blobs
from core.store.database import Condition, Connection, Database, fetch, now
from core.store.job_states import Event, change_state, update_keeping_state
from core.store.naming import ANY_NAME, NameFilter, changes_of
from core.store.paging import Listing, newest_first
from core.store.states import State
from core.store.tables import jobs

# Each lane has worker slots of its own, so that none waits behind another.
Lane = Literal["uploads", "jobs", "parts", "batches"]
SHARD_LANE: Lane = "parts"  # its name in the database and in the broker

# Two kinds of job are hidden from users.
READ = "read"  # reads an upload; users see it as their data set's state
IMPORT = "import"  # checks and stores a rule set's file, while its request waits

COMPILING = "compiling"  # the one stage that comes before a job's own work


class Progress(OutputModel):
    stage: str
    """What the job is doing, in a few words that are meant for a person."""
    fraction: float
    """Of this stage."""


class Failure(OutputModel):
    """An error as it is stored."""

    family: str  # the name of the error's class
    code: str
    detail: str
    fixes: list[Fix] = []

    @staticmethod
    def of(error: RulemineError) -> "Failure":
        return Failure(family=type(error).__name__, code=error.code, detail=error.detail, fixes=error.fixes)


class PassState(OutputModel):
    """How far a job has come that goes through its data by segment. `worker.passes` says what a step is."""

    max_bytes: int  # that the partitions were planned for, which must be the same on every worker
    n_passes: int = 0  # that have been shared out
    step: str = ""  # the pass that the shards are making,
    stage: str = ""  # and its name in the job's progress
    results: dict[str, list[str]] = {}  # the blobs of each earlier step
    spent_seconds: float = 0  # on the earlier passes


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
    shard_number: int | None  # set if this job is a shard of `parent_id`
    n_shards: int  # 0 if this job is not split
    spent_seconds: float = 0  # by the shards that have ended, when it is claimed
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    workspace: str
    name: str | None
    tags: list[str]
    passes: PassState | None = None


def as_job(row: sa.Row[Any]) -> Job:
    """Return a whole row of the table `jobs` as a job."""
    values = row._mapping
    return Job.model_validate({column.key: values[column] for column in jobs.c} | {"tags": row.tags or []})


class NewJob(NamedTuple):
    id: str
    kind: str
    dataset_id: str
    params: Any
    limits: Limits
    n_shards: int = 0
    batch_id: str | None = None
    name: str | None = None
    tags: Sequence[str] = ()
    passes: PassState | None = None

    @property
    def lane(self) -> Lane:
        if self.kind in (READ, IMPORT):
            return "uploads"
        return "batches" if self.batch_id else "jobs"

    @property
    def shard_lane(self) -> Lane:
        return "batches" if self.batch_id else SHARD_LANE

    def shard_ids(self) -> list[str]:
        """Return ids that sort next to the job's own, so that a batch finishes one job before it starts the next."""
        if self.passes:  # A worker that wakes late must not take a shard of the next pass for its own.
            return [f"{self.id}.{self.passes.n_passes:04}.{number:07}" for number in range(self.n_shards)]
        return [f"{self.id}.{number:04}" for number in range(self.n_shards)]


def _rows_of(job: NewJob) -> Iterator[dict[str, Any]]:
    """Yield the job's row, and then a row for each of its shards."""
    row = job._asdict() | {"limits": job.limits.model_dump(), "lane": job.lane, "parent_id": None, "shard_number": None}
    row["tags"] = list(job.tags)
    row["passes"] = job.passes.model_dump() if job.passes else None
    yield row
    for number, shard_id in enumerate(job.shard_ids()):
        yield row | {
            "id": shard_id,
            "lane": job.shard_lane,
            "parent_id": job.id,
            "shard_number": number,
            "n_shards": 0,
            "batch_id": None,
        }


def enqueue(connection: Connection, new_jobs: list[NewJob]) -> None:
    """Store the jobs and their shards as queued."""
    _insert(connection, [row for job in new_jobs for row in _rows_of(job)])


def enqueue_shards(connection: Connection, job: NewJob) -> None:
    """Store the shards of a job that is stored already."""
    _own_row, *shard_rows = _rows_of(job)
    _insert(connection, shard_rows)


def _insert(connection: Connection, rows: list[dict[str, Any]]) -> None:
    change_state(connection, Event.SUBMIT, new_rows=rows, values={"attempt": 0, "failures": 0, "created_at": now()})


IS_VISIBLE = (jobs.c.lane != "uploads") & jobs.c.parent_id.is_(None)  # to users, as a job
_VISIBLE_JOBS = sa.select(jobs).where(IS_VISIBLE)


def count_queued(connection: Connection) -> int:
    """Return how many jobs wait, not counting shards."""
    query = sa.select(sa.func.count()).where(jobs.c.state == "queued", jobs.c.parent_id.is_(None))
    return connection.execute(query).scalar_one()


class JobCount(NamedTuple):
    kind: str
    state: State
    n_jobs: int
    oldest_seconds: float  # the age of the oldest of them


def count_by_kind_and_state(db: Database) -> list[JobCount]:
    oldest_seconds = now() - sa.func.min(jobs.c.created_at)
    query = (
        sa.select(jobs.c.kind, jobs.c.state, sa.func.count(), oldest_seconds)
        .where(jobs.c.parent_id.is_(None))
        .group_by(jobs.c.kind, jobs.c.state)
    )
    with db.read() as connection:
        return [JobCount._make(row) for row in connection.execute(query)]


def _get(connection: Connection, job_id: str) -> Job:
    return as_job(fetch(connection, _VISIBLE_JOBS.where(jobs.c.id == job_id), "job", job_id))


def get(db: Database, job_id: str) -> Job:
    with db.read() as connection:
        return _get(connection, job_id)


def has_ended(db: Database, job_id: str) -> bool:
    """Return whether the job has ended. One that has been deleted has ended too."""
    with db.read() as connection:
        is_active = connection.scalar(sa.select(jobs.c.ended_at.is_(None)).where(jobs.c.id == job_id))
    return not is_active


def still_active(db: Database, ids: Collection[str]) -> set[str]:
    """Return those of these jobs and batches that exist and have not ended."""
    is_named = jobs.c.id.in_(ids) | jobs.c.batch_id.in_(ids)
    query = sa.select(jobs.c.id, jobs.c.batch_id).where(is_named, jobs.c.ended_at.is_(None))
    with db.read() as connection:
        return {active_id for row in connection.execute(query) for active_id in row if active_id in ids}


def rename(db: Database, job_id: str, naming: Naming) -> Job:
    with db.write() as connection:
        if changes := changes_of(naming):
            update_keeping_state(connection, where=IS_VISIBLE & (jobs.c.id == job_id), values=changes)
        return _get(connection, job_id)


def page(
    db: Database, limit: int, cursor: str | None, named: NameFilter = ANY_NAME, **filters: str | None
) -> Listing[Job]:
    """Return a page of the jobs whose columns equal `filters`. A filter that is None is ignored."""
    given_filters = {column: value for column, value in filters.items() if value is not None}
    query = _VISIBLE_JOBS.filter_by(**given_filters).where(*named.conditions(db, jobs))
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, query, jobs.c.id, limit, cursor)
    return Listing([as_job(row) for row in rows], next_cursor)


def cancel(db: Database, job_id: str) -> Job:
    """Cancel the job, unless it has ended. Its worker learns of that at its next heartbeat."""
    with db.write() as connection:
        _get(connection, job_id)  # raises if users have no such job
        cancel_where(connection, jobs.c.id == job_id)
        return _get(connection, job_id)


def cancel_where(connection: Connection, condition: Condition) -> None:
    """Cancel the active jobs that meet the condition, and delete their shards, which stops those too."""
    change_state(connection, Event.CANCEL, where=condition)
    # Without correlate(None), the subquery would refer to the row that is being deleted.
    parent_ids = sa.select(jobs.c.id).where(condition).correlate(None)
    connection.execute(jobs.delete().where(jobs.c.parent_id.in_(parent_ids)))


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
        deleted = connection.execute(jobs.delete().where(jobs.c.id == job_id).returning(jobs))
        return as_job(deleted.one())


def output(db: Database, job_id: str) -> Iterator[pl.DataFrame]:
    """Return the table that the job made, chunk by chunk."""
    job = get(db, job_id)
    if job.state != "succeeded":
        raise Conflict("no_output", f"The job {job_id} is {job.state}. Only one that has succeeded has an output.")
    if not job.output_id:
        raise Conflict("no_output", f"A job of the kind {job.kind} has no output. Export its rule set instead.")
    return blobs.read_frames(db, job.output_id, "output")
