"""A job that is split. Its parts are jobs too, hidden from users, with leases and retries of their own.

The parent holds no lease and no worker while it waits. It can be claimed once every part has succeeded, or one has
failed. Nothing here locks a part and its parent together, so the two cannot deadlock.
"""

import sqlalchemy as sa

from core.store.database import Database, delete_if_any, now
from core.store.jobs import Job, as_job
from core.store.tables import jobs

_other = jobs.alias("other")
_is_part = _other.c.parent_id == jobs.c.id
ARE_DONE = sa.or_(
    jobs.c.n_parts == 0,
    ~sa.exists().where(_is_part, _other.c.ended_at.is_(None)),
    sa.exists().where(_is_part, _other.c.state == "failed"),
)


def note_start(db: Database, job: Job) -> float:
    """Show the parent as running, and return the seconds that its ended parts took."""
    parent_id = job.parent_id or job.id
    figures = sa.func.count(), sa.func.count(jobs.c.ended_at), sa.func.sum(jobs.c.ended_at - jobs.c.started_at)
    with db.write() as connection:
        n_parts, n_ended, seconds = connection.execute(sa.select(*figures).where(jobs.c.parent_id == parent_id)).one()
        progress = {"stage": f"working on {n_parts} parts", "fraction": n_ended / max(1, n_parts)}
        waiting = jobs.update().where(jobs.c.id == parent_id, jobs.c.ended_at.is_(None), jobs.c.attempt == 0)
        started_at = sa.func.coalesce(jobs.c.started_at, now())
        connection.execute(waiting.values(state="running", started_at=started_at, progress=progress))
    return seconds or 0.0


def of(db: Database, parent_id: str) -> list[Job]:
    with db.read() as connection:
        return list(
            map(as_job, connection.execute(jobs.select().where(jobs.c.parent_id == parent_id).order_by(jobs.c.id)))
        )


def sweep(db: Database) -> None:
    """Delete the parts of jobs that have ended, which also stops those that still run."""
    wanted = sa.exists().where(_other.c.id == jobs.c.parent_id, _other.c.ended_at.is_(None))
    delete_if_any(db, jobs, jobs.c.parent_id.is_not(None), ~wanted)
