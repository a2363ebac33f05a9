"""A job in the workers' hands: claiming it, holding its lease, and ending the attempt.

Every change is a conditional update, so any message may be lost or repeated. Each claim raises the job's `attempt`,
which is a fencing token: whatever a worker writes is conditional on its own attempt being the current one. A worker
that was given up for dead, and wakes, therefore changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from core.errors import RulemineError
from core.jobs import KINDS
from core.store import shards
from core.store.database import Condition, Connection, Database, finds_any, now
from core.store.job_states import Event, change_state, update_keeping_state
from core.store.jobs import COMPILING, IMPORT, READ, SHARD_LANE, Failure, Job, Lane, PassState, Progress, as_job
from core.store.states import ACTIVE_STATES
from core.store.tables import jobs

# After this many attempts every loss counts, or a runner that can never start would be tried for ever.
MAX_EXCUSED_ATTEMPTS = 20

# A sharded job is shown as running while its shards run, but nobody holds its lease yet.
_IS_UNCLAIMED = jobs.c.state.in_(ACTIVE_STATES) & jobs.c.lease_until.is_(None)


class Superseded(Exception):
    """The job was cancelled, or belongs to a later attempt."""


class Attempt(NamedTuple):
    job_id: str
    number: int

    @staticmethod
    def of(job: Job) -> "Attempt":
        return Attempt(job.id, job.attempt)


def _is_current(attempt: Attempt) -> Condition:
    """Return the fence: the condition that the job is still running as this attempt."""
    is_running = (jobs.c.state == "running") & jobs.c.lease_until.is_not(None)
    return sa.and_(jobs.c.id == attempt.job_id, jobs.c.attempt == attempt.number, is_running)


def _select_claimable(lane: Lane, last_workspace: str = "") -> sa.Select[Any]:
    """Select the id and state of the lane's jobs that can be claimed, in the order in which they should run.

    A kind that this release does not know is left for a worker of a later one.
    """
    is_known = jobs.c.kind.in_([READ, IMPORT, *KINDS])
    claimable = sa.select(jobs.c.id, jobs.c.state)
    claimable = claimable.where(_IS_UNCLAIMED, jobs.c.lane == lane, is_known, shards.NONE_TO_WAIT_FOR)
    # Workspaces take turns by name, starting after the one that was served last.
    claimable = claimable.order_by(jobs.c.workspace <= last_workspace, jobs.c.workspace)
    if lane == SHARD_LANE:
        # Sharded jobs take turns, so that a small one does not wait for all the shards of a large one.
        return claimable.order_by(jobs.c.shard_number, jobs.c.id)
    return claimable.order_by(jobs.c.id)


def claimable_ids(db: Database, lane: Lane, limit: int) -> list[str]:
    with db.read() as connection:
        return list(connection.scalars(_select_claimable(lane).limit(limit)))


def claim(db: Database, lane: Lane, job_id: str | None, lease_seconds: float, last_workspace: str = "") -> Job | None:
    """Take that job, or without an id the lane's next. None means that there is nothing to take."""
    candidates = _select_claimable(lane, last_workspace)
    if job_id:
        candidates = candidates.where(jobs.c.id == job_id)
    with db.write() as connection:
        found = connection.execute(candidates.limit(1).with_for_update(skip_locked=True)).first()
        if not found or not _start_attempt(connection, found.id, lease_seconds, is_queued=found.state == "queued"):
            return None
        job = as_job(connection.execute(jobs.select().where(jobs.c.id == found.id)).one())
    if job.parent_id or job.n_shards:
        job.spent_seconds = shards.record_start(db, job)
    return job


def _start_attempt(connection: Connection, job_id: str, lease_seconds: float, *, is_queued: bool) -> bool:
    """Give the job its next attempt and a lease, and return whether it was still unclaimed."""
    # A sharded job started when its first shard did.
    started_at = sa.case((jobs.c.n_shards > 0, sa.func.coalesce(jobs.c.started_at, now())), else_=now())
    new_attempt = {"attempt": jobs.c.attempt + 1, "lease_until": now() + lease_seconds, "started_at": started_at}
    is_free = (jobs.c.id == job_id) & _IS_UNCLAIMED
    if is_queued:
        return bool(change_state(connection, Event.CLAIM, where=is_free, values=new_attempt))
    # It has been running since its shards started.
    return bool(update_keeping_state(connection, where=is_free, values=new_attempt))


def renew(db: Database, attempt: Attempt, lease_seconds: float, progress: Progress | None) -> bool:
    """Extend the lease and store the progress. False means that the work must stop."""
    values = {"lease_until": now() + lease_seconds, "progress": progress.model_dump() if progress else None}
    with db.write() as connection:
        return bool(update_keeping_state(connection, where=_is_current(attempt), values=values))


@contextmanager
def publishing(db: Database, attempt: Attempt, result: Any, output_id: str | None = None) -> Iterator[Connection]:
    """Open a transaction whose writes appear together with the job's success, or not at all."""
    with db.write() as connection:
        yield connection
        values = {"result": result, "output_id": output_id, "progress": {"stage": "done", "fraction": 1.0}}
        if not change_state(connection, Event.SUCCEED, where=_is_current(attempt), values=values):
            raise Superseded


@contextmanager
def sharing_out(db: Database, job: Job, passes: PassState, n_shards: int) -> Iterator[Connection]:
    """Open a transaction that ends the attempt, and replaces the job's shards by those of its next pass."""
    progress = shards.progress_of(passes, n_ended=0, n_shards=n_shards)
    values = {"lease_until": None, "passes": passes.model_dump(), "n_shards": n_shards, "progress": progress}
    with db.write() as connection:
        if not update_keeping_state(connection, where=_is_current(Attempt.of(job)), values=values):
            raise Superseded
        shards.replace(connection, job, passes, n_shards)
        yield connection


def fail(db: Database, attempt: Attempt, error: RulemineError | Failure) -> None:
    with db.write() as connection:
        _fail(connection, attempt, error)


def _fail(connection: Connection, attempt: Attempt, error: RulemineError | Failure) -> None:
    failure = error if isinstance(error, Failure) else Failure.of(error)
    change_state(connection, Event.FAIL, where=_is_current(attempt), values={"error": failure.model_dump()})


def hand_back(db: Database, attempt: Attempt) -> None:
    """Queue the job again, without counting the attempt against it."""
    with db.write() as connection:
        change_state(connection, Event.HAND_BACK, where=_is_current(attempt), values={"progress": None})


def lose(db: Database, attempt: Attempt, max_attempts: int, cause: str | Failure, *, work_began: bool = True) -> None:
    """Queue the job again, unless it has brought down so many runners that it is likely to be the cause.

    A loss before the work began does not count, for after a crash the oldest job waits longest for a runner to start.
    `cause` is the error to fail with in the end, or the words for it.
    """
    with db.write() as connection:
        _lose(connection, attempt, max_attempts, cause, work_began=work_began)


def _lose(
    connection: Connection, attempt: Attempt, max_attempts: int, cause: str | Failure, *, work_began: bool
) -> None:
    loss_counts = work_began or attempt.number > MAX_EXCUSED_ATTEMPTS
    n_failures = jobs.c.failures + int(loss_counts)
    may_retry = _is_current(attempt) & (n_failures < max_attempts)
    if change_state(connection, Event.LOSE, where=may_retry, values={"progress": None, "failures": n_failures}):
        return
    if isinstance(cause, Failure):
        _fail(connection, attempt, cause)
        return
    detail = (
        f"The job was lost {max_attempts} times, the last because {cause}. If the machine ran out of memory, "
        "make the job smaller, or lower limits.max_memory_mb to have it stopped in time."
    )
    _fail(connection, attempt, RulemineError("worker_lost", detail))


def expire(db: Database, max_attempts: int, *, all_leases: bool = False) -> int:
    """Take back the jobs whose lease has run out, or all that have a lease, and return how many there were."""
    has_expired = jobs.c.lease_until.is_not(None) if all_leases else jobs.c.lease_until < now()
    expired = sa.select(jobs.c.id, jobs.c.attempt, jobs.c.progress).where(jobs.c.state == "running", has_expired)
    if not finds_any(db, expired):
        return 0
    with db.write() as connection:
        rows = connection.execute(expired.with_for_update(skip_locked=True)).all()
        for job_id, attempt_number, progress in rows:
            attempt = Attempt(job_id, attempt_number)
            work_began = bool(progress) and progress["stage"] != COMPILING
            _lose(connection, attempt, max_attempts, "its worker stopped answering", work_began=work_began)
    return len(rows)
