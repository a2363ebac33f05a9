"""A job that is split into shards. Its shards are jobs too, hidden from users, with leases and retries of their own.

The parent holds no lease and no worker while it waits. It can be claimed once every shard has succeeded, or one has
failed. Nothing here locks a shard and its parent together, so the two cannot deadlock.
"""

import sqlalchemy as sa

from core.store.database import Database, delete_if_any, now
from core.store.job_states import Event, change_state, update_keeping_state
from core.store.jobs import Job, as_job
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
    is_waiting_parent = sa.and_(jobs.c.id == parent_id, jobs.c.ended_at.is_(None), jobs.c.attempt == 0)
    with db.write() as connection:
        n_shards, n_ended, spent_seconds = connection.execute(totals).one()
        progress = {"stage": f"working on {n_shards} parts", "fraction": n_ended / max(1, n_shards)}
        update_keeping_state(connection, where=is_waiting_parent, values={"progress": progress})
        change_state(connection, Event.START_SHARDS, where=is_waiting_parent, values={"started_at": now()})
    return spent_seconds or 0.0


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
