"""Batches: jobs that were accepted together, and are followed and cancelled together."""

from collections import Counter
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from core.errors import Conflict
from core.model import OutputModel
from core.store import blobs
from core.store.database import Connection, Database, fetch, now
from core.store.jobs import Job, as_job, cancel_where
from core.store.paging import Listing, newest_first
from core.store.states import ACTIVE_STATES, State, batch_state
from core.store.tables import batches, jobs


class BatchSummary(OutputModel):
    id: str
    """The batch's id."""
    state: State
    """Once all its jobs have ended: `cancelled` if any was, else `failed` if any did."""
    counts: dict[State, int]
    """How many of its jobs are in each state."""
    created_at: datetime
    """When it was created."""


def insert(connection: Connection, batch_id: str) -> None:
    connection.execute(batches.insert().values(id=batch_id, created_at=now()))


def _summarise(row: sa.Row[Any], counts: dict[State, int]) -> BatchSummary:
    return BatchSummary(id=row.id, state=batch_state(counts), counts=counts, created_at=row.created_at)


def _get(connection: Connection, batch_id: str) -> tuple[BatchSummary, list[Job]]:
    batch_row = fetch(connection, batches.select().where(batches.c.id == batch_id), "batch", batch_id)
    job_rows = connection.execute(jobs.select().where(jobs.c.batch_id == batch_id).order_by(jobs.c.id))
    members = [as_job(row) for row in job_rows]
    counts = Counter(job.state for job in members)
    return _summarise(batch_row, counts), members


def get(db: Database, batch_id: str) -> tuple[BatchSummary, list[Job]]:
    """Return the batch's summary, and its jobs in the order in which they were given."""
    with db.read() as connection:
        return _get(connection, batch_id)


def page(db: Database, limit: int, cursor: str | None) -> Listing[BatchSummary]:
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, batches.select(), batches.c.id, limit, cursor)
        counts_by_batch: dict[str, dict[State, int]] = {row.id: {} for row in rows}
        count_query = (
            sa.select(jobs.c.batch_id, jobs.c.state, sa.func.count())
            .where(jobs.c.batch_id.in_(list(counts_by_batch)))
            .group_by(jobs.c.batch_id, jobs.c.state)
        )
        for batch_id, state, count in connection.execute(count_query):
            counts_by_batch[batch_id][state] = count
    return Listing([_summarise(row, counts_by_batch[row.id]) for row in rows], next_cursor)


def cancel(db: Database, batch_id: str) -> None:
    with db.write() as connection:
        cancel_where(connection, jobs.c.batch_id == batch_id)


def delete(db: Database, batch_id: str) -> None:
    with db.write() as connection:
        summary, members = _get(connection, batch_id)
        if summary.state in ACTIVE_STATES:
            raise Conflict("job_active", f"The batch {batch_id} is {summary.state}. Cancel it first.")
        connection.execute(jobs.delete().where(jobs.c.batch_id == batch_id))
        connection.execute(batches.delete().where(batches.c.id == batch_id))
        for job in members:
            if job.output_id:
                blobs.delete(connection, job.output_id)
