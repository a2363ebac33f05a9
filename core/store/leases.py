"""A job's life in the workers' hands. Every change is a conditional update, so any message may be lost or repeated.

    queued --claim--> running --publish or fail--> succeeded, failed
       ^                 |
       +--hand back, lose, or lease expires

Each claim raises `attempt`. Whatever a worker writes is fenced by its attempt, so one that was given up for dead, and
wakes, changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from core.errors import RulemineError
from core.store import shards
from core.store.database import Connection, Database, now
from core.store.jobs import COMPILING, Failure, Job, Lane, Progress, as_job
from core.store.tables import jobs, workers

WORKER_SEEN_SECONDS = 10
EXCUSED_ATTEMPTS = 20  # or a runner that can never start would be tried for ever


class Superseded(Exception):
    """The job was cancelled, or is another attempt's now."""


class Attempt(NamedTuple):
    job_id: str
    number: int


def _update(connection: Connection, attempt: Attempt, *conditions: Any, **values: Any) -> bool:
    fence = (jobs.c.id == attempt.job_id, jobs.c.attempt == attempt.number, jobs.c.state == "running")
    return connection.execute(jobs.update().where(*fence, *conditions).values(**values)).rowcount == 1


# A job whose parts run is running, and has no lease.
_UNCLAIMED = jobs.c.state.in_(["queued", "running"]) & jobs.c.lease_until.is_(None)


def _queue(lane: Lane) -> sa.Select[Any]:
    waiting = sa.select(jobs.c.id).where(_UNCLAIMED, jobs.c.lane == lane, shards.ARE_DONE)
    # Split jobs take turns, so that a small one does not wait for all the parts of a large one.
    return waiting.order_by(jobs.c.part, jobs.c.id) if lane == "parts" else waiting.order_by(jobs.c.id)


def queued(db: Database, lane: Lane, limit: int) -> list[str]:
    with db.read() as connection:
        return list(connection.scalars(_queue(lane).limit(limit)))


def claim(db: Database, lane: Lane, job_id: str | None, lease_seconds: float) -> Job | None:
    """Take that job, or without an id the lane's oldest. None means that there is nothing to take."""
    wanted = _queue(lane).where(jobs.c.id == job_id if job_id else sa.true()).limit(1)
    with db.write() as connection:
        found = connection.scalar(wanted.with_for_update(skip_locked=True))
        taking = jobs.update().where(jobs.c.id == found, _UNCLAIMED)
        started_at = sa.case((jobs.c.n_parts > 0, sa.func.coalesce(jobs.c.started_at, now())), else_=now())
        taking = taking.values(
            state="running", attempt=jobs.c.attempt + 1, lease_until=now() + lease_seconds, started_at=started_at
        )
        row = connection.execute(taking.returning(jobs)).first() if found else None
    job = as_job(row) if row else None
    if job and (job.parent_id or job.n_parts):
        job.spent_seconds = shards.note_start(db, job)
    return job


def renew(db: Database, attempt: Attempt, lease_seconds: float, progress: Progress | None) -> bool:
    """The heartbeat. False means that the work must stop."""
    with db.write() as connection:
        return _update(
            connection, attempt, lease_until=now() + lease_seconds, progress=progress and progress.model_dump()
        )


@contextmanager
def publishing(db: Database, attempt: Attempt, result: Any, output_id: str | None = None) -> Iterator[Connection]:
    """What is written in this transaction appears together with the job's success, or not at all."""
    with db.write() as connection:
        if db.is_postgres:
            # A runner that freezes here must not hold the job's row from its successor for ever.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")
        yield connection
        done = {"result": result, "output_id": output_id, "progress": {"stage": "done", "fraction": 1.0}}
        if not _update(connection, attempt, state="succeeded", ended_at=now(), lease_until=None, **done):
            raise Superseded


def _failed(error: RulemineError | Failure) -> dict[str, Any]:
    failure = error if isinstance(error, Failure) else Failure.of(error)
    return {"state": "failed", "ended_at": now(), "lease_until": None, "error": failure.model_dump()}


def fail(db: Database, attempt: Attempt, error: RulemineError | Failure) -> None:
    with db.write() as connection:
        _update(connection, attempt, **_failed(error))


def hand_back(db: Database, attempt: Attempt) -> None:
    """Queue the job again through no fault of its own."""
    with db.write() as connection:
        _update(connection, attempt, state="queued", lease_until=None, progress=None)


def lose(db: Database, attempt: Attempt, max_attempts: int, cause: str, *, begun: bool = True) -> None:
    with db.write() as connection:
        _lose(connection, attempt, max_attempts, cause, begun)


def _lose(connection: Connection, attempt: Attempt, max_attempts: int, cause: str, begun: bool) -> None:
    """Queue the job again, unless it has brought down so many runners that it is likely to be the cause.

    One whose work had not `begun` is not to blame. After a crash, the oldest job waits longest for a runner to start.
    """
    failures = jobs.c.failures + int(begun or attempt.number > EXCUSED_ATTEMPTS)
    again = {"state": "queued", "lease_until": None, "progress": None, "failures": failures}
    if not _update(connection, attempt, failures < max_attempts, **again):
        detail = (
            f"The job was lost {max_attempts} times, the last because {cause}. If the machine ran out of memory, "
            "make the job smaller, or lower limits.max_memory_mb to have it stopped in time."
        )
        _update(connection, attempt, **_failed(RulemineError("worker_lost", detail)))


def expire(db: Database, max_attempts: int, *, everything: bool = False) -> int:
    """Take back the jobs whose lease has run out; return how many."""
    due = sa.select(jobs.c.id, jobs.c.attempt, jobs.c.progress).where(
        jobs.c.state == "running", jobs.c.lease_until.is_not(None) if everything else jobs.c.lease_until < now()
    )
    with db.read() as connection:
        if not connection.execute(due.limit(1)).first():
            return 0
    with db.write() as connection:
        rows = connection.execute(due.with_for_update(skip_locked=True)).all()
        for job_id, number, progress in rows:
            begun = bool(progress) and progress["stage"] != COMPILING
            _lose(connection, Attempt(job_id, number), max_attempts, "its worker stopped answering", begun)
    return len(rows)


def announce(db: Database, worker_id: str, *, present: bool = True) -> None:
    with db.write() as connection:
        gone = sa.select(workers.c.id).where((workers.c.id == worker_id) | (workers.c.seen_at < now() - 3600))
        connection.execute(workers.delete().where(workers.c.id.in_(gone.with_for_update(skip_locked=True))))
        if present:
            connection.execute(workers.insert().values(id=worker_id, seen_at=now()))


def count_workers(db: Database) -> int:
    with db.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).where(workers.c.seen_at > now() - WORKER_SEEN_SECONDS)) or 0
