"""A job that is split into shards. Its shards are jobs too, hidden from users, with leases and retries of their own.

The parent holds no lease and no worker while it waits. It can be claimed once every shard has succeeded, or one has
failed. Nothing here locks a running shard and its parent together, so the two cannot deadlock.
"""

from typing import Any

import sqlalchemy as sa

from core.store.database import Connection, Database, delete_if_any, now
from core.store.job_states import Event, change_state, update_keeping_state
from core.store.jobs import Job, Lane, NewJob, PassState, as_job, enqueue_shards
from core.store.tables import jobs

_shard = jobs.alias("shard")
_has_unfinished_shard = sa.exists().where(_shard.c.parent_id == jobs.c.id, _shard.c.ended_at.is_(None))
_has_failed_shard = sa.exists().where(_shard.c.parent_id == jobs.c.id, _shard.c.state == "failed")
# The condition that a job has no shards to wait for.
NONE_TO_WAIT_FOR = sa.or_(jobs.c.n_shards == 0, ~_has_unfinished_shard, _has_failed_shard)


def record_start(db: Database, job: Job) -> float:
    """Show the parent as running, and return the seconds that its ended shards took.

    `job` has just been claimed, and is either a shard or the parent itself.
    """
    parent_id = job.parent_id or job.id
    totals = sa.select(
        sa.func.count(),
        sa.func.count(jobs.c.ended_at),
        sa.func.sum(jobs.c.ended_at - jobs.c.started_at),
    ).where(jobs.c.parent_id == parent_id)
    is_waiting_parent = sa.and_(jobs.c.id == parent_id, jobs.c.ended_at.is_(None), jobs.c.lease_until.is_(None))
    with db.write() as connection:
        n_shards, n_ended, spent_seconds = connection.execute(totals).one()
        progress = progress_of(job.passes, n_ended, n_shards)
        update_keeping_state(connection, where=is_waiting_parent, values={"progress": progress})
        change_state(connection, Event.START_SHARDS, where=is_waiting_parent, values={"started_at": now()})
    return (spent_seconds or 0.0) + (job.passes.spent_seconds if job.passes else 0.0)


def progress_of(passes: PassState | None, n_ended: int, n_shards: int) -> dict[str, Any]:
    stage = f"working on {n_shards} parts"
    if passes:
        stage = f"{passes.stage} (pass {passes.n_passes}): {n_ended:,} of {n_shards:,} segments done"
    return {"stage": stage, "fraction": n_ended / max(1, n_shards)}


def replace(connection: Connection, job: Job, passes: PassState, n_shards: int) -> None:
    """Queue the shards of the job's next pass. Those of the last have all ended, so no worker holds their rows."""
    connection.execute(jobs.delete().where(jobs.c.parent_id == job.id))
    parent = NewJob(job.id, job.kind, job.dataset_id, job.params, job.limits, n_shards, job.batch_id, passes=passes)
    enqueue_shards(connection, parent)


def waiting(db: Database, parent_id: str, limit: int) -> list[tuple[str, Lane]]:
    """Return the id and lane of the job's first shards that no worker has taken."""
    query = sa.select(jobs.c.id, jobs.c.lane).where(jobs.c.parent_id == parent_id, jobs.c.state == "queued")
    with db.read() as connection:
        return [(row.id, row.lane) for row in connection.execute(query.order_by(jobs.c.id).limit(limit))]


def of(db: Database, parent_id: str) -> list[Job]:
    """Return a job's shards, in order."""
    query = jobs.select().where(jobs.c.parent_id == parent_id).order_by(jobs.c.id)
    with db.read() as connection:
        return [as_job(row) for row in connection.execute(query)]


def sweep(db: Database) -> None:
    """Delete the shards of jobs that have ended, which also stops those that still run."""
    parent = jobs.alias("parent")
    parent_is_active = sa.exists().where(parent.c.id == jobs.c.parent_id, parent.c.ended_at.is_(None))
    delete_if_any(db, jobs, jobs.c.parent_id.is_not(None) & ~parent_is_active)
