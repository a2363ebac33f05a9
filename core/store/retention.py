"""Deleting what is older than the operator wants to keep, and the space that each workspace takes."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from core.data.times import SECONDS_A_DAY
from core.errors import Conflict, NotFound
from core.settings import Settings
from core.store import batches, datasets, jobs, rulesets, tables
from core.store.database import Condition, Database, now
from core.store.states import ACTIVE_STATES

MAX_DELETIONS = 200  # of each sort in one sweep
log = logging.getLogger("rulemine.worker")


def sweep(db: Database, settings: Settings) -> None:
    """Each deletion is the one that a user could ask for, so it is refused for whatever is in use."""
    if settings.keep_jobs_days:
        _delete_old_jobs(db, cutoff=now() - settings.keep_jobs_days * SECONDS_A_DAY)
    if settings.keep_datasets_days:
        cutoff = now() - settings.keep_datasets_days * SECONDS_A_DAY
        is_being_read = sa.exists().where(tables.jobs.c.id == tables.datasets.c.id, tables.jobs.c.ended_at.is_(None))
        is_old = _is_unused_since(tables.datasets, cutoff) & ~is_being_read
        _delete_each(db, tables.datasets, is_old, datasets.delete)
    if settings.keep_rulesets_days:
        cutoff = now() - settings.keep_rulesets_days * SECONDS_A_DAY
        has_alias = sa.exists().where(tables.aliases.c.ruleset_id == tables.rulesets.c.id)
        is_old = _is_unused_since(tables.rulesets, cutoff) & ~has_alias & ~_is_named_by_active_job()
        _delete_each(db, tables.rulesets, is_old, rulesets.delete)


def _delete_old_jobs(db: Database, cutoff: sa.ColumnElement[float]) -> None:
    """A batch's jobs go together, when the last of them is old."""
    columns = tables.jobs.c
    is_old_single_job = jobs.IS_VISIBLE & columns.batch_id.is_(None) & (columns.ended_at < cutoff)
    _delete_each(db, tables.jobs, is_old_single_job, jobs.delete)

    is_recent = columns.ended_at.is_(None) | (columns.ended_at >= cutoff)
    has_recent_job = sa.exists().where(columns.batch_id == tables.batches.c.id, is_recent)
    is_old_batch = (tables.batches.c.created_at < cutoff) & ~has_recent_job
    _delete_each(db, tables.batches, is_old_batch, batches.delete)


def _is_unused_since(table: sa.Table, cutoff: sa.ColumnElement[float]) -> Condition:
    return sa.func.coalesce(table.c.used_at, table.c.created_at) < cutoff


def _is_named_by_active_job() -> Condition:
    params_text = sa.cast(tables.jobs.c.params, sa.Text)
    return sa.exists().where(tables.jobs.c.state.in_(ACTIVE_STATES), params_text.contains(tables.rulesets.c.id))


def _delete_each(db: Database, table: sa.Table, is_old: Condition, delete: Callable[[Database, str], None]) -> None:
    with db.read() as connection:
        rows = connection.execute(sa.select(table.c.id, table.c.workspace).where(is_old).limit(MAX_DELETIONS)).all()
    for resource_id, workspace in rows:
        with suppress(Conflict, NotFound):  # it is in use, or another worker was first
            delete(db.for_workspace(workspace), resource_id)
            log.info("%s was deleted, since its time was up", resource_id)


class Usage(NamedTuple):
    workspace: str
    n_datasets: int
    n_rulesets: int
    n_jobs: int
    n_bytes: int  # of its data sets, rule sets, outputs and uploads, as they are stored


def usage(db: Database) -> list[Usage]:
    """Return the usage of each workspace that has a key or anything stored, by name."""

    def by_workspace(
        source: sa.FromClause, table: sa.Table, total: sa.ColumnElement[int], *where: Condition
    ) -> dict[str, int]:
        query = sa.select(table.c.workspace, total).select_from(source).where(*where).group_by(table.c.workspace)
        with db.read() as connection:
            return {workspace: int(number) for workspace, number in connection.execute(query)}

    count = sa.func.count()
    totals = [
        by_workspace(tables.datasets, tables.datasets, count),
        by_workspace(tables.rulesets, tables.rulesets, count),
        by_workspace(tables.jobs, tables.jobs, count, jobs.IS_VISIBLE),
        by_workspace(tables.blobs.join(tables.chunks), tables.blobs, sa.func.sum(sa.func.length(tables.chunks.c.data))),
    ]
    workspaces = set(by_workspace(tables.keys, tables.keys, count)).union(*totals)
    return [Usage(name, *(total.get(name, 0) for total in totals)) for name in sorted(workspaces)]
