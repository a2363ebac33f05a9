"""Data sets: the upload that waits to be read, and what was read from it."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any, Literal, NamedTuple

import polars as pl
import sqlalchemy as sa

from core.data.dataset import Dataset
from core.data.manifest import open_manifest, read_schema
from core.data.options import ReadOptions
from core.data.profile import Profile
from core.data.segments import SegmentedDataset
from core.errors import Conflict, NotFound
from core.jobs import KINDS
from core.jobs.kind import DatasetMetadata
from core.model import OutputModel
from core.naming import Naming
from core.rules.ruleset import Cache, RuleSetInfo
from core.store import blobs, naming, rulesets, segments
from core.store.blobs import Draft
from core.store.database import Connection, Database, as_model, fetch, now
from core.store.jobs import READ, Failure
from core.store.naming import ANY_NAME, NameFilter
from core.store.paging import Listing, newest_first
from core.store.tables import datasets, jobs

ITEMS_PER_CHUNK = 1 << 16


class StoredDataset(OutputModel):
    id: str
    name: str | None
    tags: list[str] = []
    options: dict[str, Any]
    blob_id: str | None
    summary: dict[str, Any] | None
    profile: Profile | None = None
    error: Failure | None
    created_at: datetime

    @property
    def state(self) -> Literal["reading", "ready", "failed"]:
        if self.blob_id:
            return "ready"
        return "failed" if self.error else "reading"


# The job that reads an upload has the id of its data set, and holds the error if the reading failed.
_WITH_READ_JOB = datasets.outerjoin(jobs, jobs.c.id == datasets.c.id)


def get(db: Database, dataset_id: str) -> StoredDataset:
    query = sa.select(datasets, jobs.c.error).select_from(_WITH_READ_JOB).where(datasets.c.id == dataset_id)
    with db.read() as connection:
        row = fetch(connection, query, "data set", dataset_id)
    return as_model(StoredDataset, row)


def page(db: Database, limit: int, cursor: str | None, named: NameFilter = ANY_NAME) -> Listing[StoredDataset]:
    """Return a page of data sets without their profiles, which are large."""
    columns = [column for column in datasets.c if column.name != "profile"]
    query = sa.select(*columns, jobs.c.error).select_from(_WITH_READ_JOB).where(*named.conditions(db, datasets))
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, query, datasets.c.id, limit, cursor)
    return Listing([as_model(StoredDataset, row) for row in rows], next_cursor)


def rename(db: Database, dataset_id: str, new_naming: Naming) -> StoredDataset:
    naming.rename(db, datasets, dataset_id, new_naming)
    return get(db, dataset_id)


def insert(connection: Connection, dataset_id: str, named: Naming, options: dict[str, Any]) -> None:
    values = {"id": dataset_id, "name": named.name, "tags": named.tags, "options": options, "created_at": now()}
    connection.execute(datasets.insert().values(values))


def create(connection: Connection, dataset_id: str, upload: Draft, named: Naming, options: dict[str, Any]) -> None:
    """Record a finished upload. It is kept until the job of the same id, which reads it, has ended."""
    insert(connection, dataset_id, named, options)
    upload.keep_until_job_ends(connection, job_id=dataset_id)


class _ReadyDataset(NamedTuple):
    blob_id: str
    profile: Profile
    options: dict[str, Any]
    has_manifest: bool


def _get_ready(db: Database, dataset_id: str) -> _ReadyDataset:
    """Return a data set that has been read, or raise an error that says why it has not."""
    stored = get(db, dataset_id)
    if stored.blob_id and stored.profile and stored.summary:
        return _ReadyDataset(stored.blob_id, stored.profile, stored.options, stored.summary.get("has_manifest", False))
    reason = f"could not be read: {stored.error.detail}" if stored.error else "is still being read. Wait with ?wait=60."
    raise Conflict("dataset_not_ready", f"The data set {dataset_id} {reason}")


def load(db: Database, dataset_id: str, column_names: Collection[str] | None = None) -> Dataset:
    """Return the whole data set in one piece, with all its columns or with those named."""
    dataset = _get_ready(db, dataset_id)
    if dataset.has_manifest:
        return _open_manifest(db, dataset).load(column_names)
    return segments.read(db, dataset.blob_id, column_names)


def segmented(db: Database, dataset_id: str) -> SegmentedDataset:
    """Return the data set as a list of segments, which are loaded when they are asked for."""
    dataset = _get_ready(db, dataset_id)
    if dataset.has_manifest:
        return _open_manifest(db, dataset)
    return SegmentedDataset.of(segments.read(db, dataset.blob_id), dataset.blob_id, dataset.options.get("label_column"))


def is_one_segment(db: Database, dataset_id: str) -> bool:
    return _get_ready(db, dataset_id).profile.n_segments == 1


def count_lines(db: Database, dataset_id: str) -> int:
    """Return the number of order lines or rows, for a data set whose profile is too old to have it."""
    chunks = blobs.read_section(db, _get_ready(db, dataset_id).blob_id, "codes")
    return sum(pl.scan_parquet(chunk).select(pl.len()).collect().item() for chunk in chunks)


def _open_manifest(db: Database, dataset: _ReadyDataset) -> SegmentedDataset:
    return open_manifest(partial(blobs.read_section, db, dataset.blob_id), partial(segments.read, db))


def metadata(db: Database, dataset_id: str) -> DatasetMetadata:
    """Return what a job is checked against, without loading the data set's rows."""
    dataset = _get_ready(db, dataset_id)

    def load_items() -> pl.DataFrame:
        return pl.concat(blobs.read_frames(db, dataset.blob_id, "items"))

    def find_ruleset(id_or_alias: str) -> tuple[str, RuleSetInfo]:
        found = rulesets.get(db, rulesets.resolve(db, id_or_alias))
        return found.id, found.info

    return DatasetMetadata(
        profile=dataset.profile,
        items=load_items,
        options=ReadOptions(**dataset.options),
        ruleset=find_ruleset,
        load_ruleset=partial(rulesets.load, db, cache=Cache()),
        other_dataset=partial(metadata, db),
        schema=partial(read_schema, partial(blobs.read_section, db, dataset.blob_id)),
        segmented=partial(segmented, db, dataset_id),
    )


def items(db: Database, dataset_id: str, start: int, limit: int) -> pl.DataFrame:
    """Return up to `limit` items from `start` on, commonest first."""
    blob_id = _get_ready(db, dataset_id).blob_id
    first_chunk, offset = divmod(start, ITEMS_PER_CHUNK)
    # A page is shorter than a chunk, so it spans two at most.
    chunks = [blobs.find_chunk(db, blob_id, "items", number) for number in (first_chunk, first_chunk + 1)]
    frames = [pl.read_parquet(chunk) for chunk in chunks if chunk]
    if not frames:
        return pl.DataFrame()
    return pl.concat(frames).slice(offset, limit)


def hold(connection: Connection, dataset_id: str) -> None:
    """Record that the data set is used, which also keeps it from being deleted until this transaction ends."""
    if not connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(used_at=now())).rowcount:
        raise NotFound("data set", dataset_id)


def delete(db: Database, dataset_id: str) -> None:
    with db.write() as connection:
        query = sa.select(datasets.c.blob_id).where(datasets.c.id == dataset_id)
        blob_id = fetch(connection, query.with_for_update(), "data set", dataset_id).blob_id
        if job_id := _job_that_needs(connection, dataset_id):
            raise Conflict("dataset_in_use", f"The job {job_id} needs the data set. Wait for it, or cancel it.")
        connection.execute(jobs.delete().where(jobs.c.id == dataset_id))
        connection.execute(datasets.delete().where(datasets.c.id == dataset_id))
        segments.release(connection, dataset_id, blob_id)


def _job_that_needs(connection: Connection, dataset_id: str) -> str | None:
    """Return the id of an unfinished job that reads the data set, as its own or as one that its parameters name."""
    unfinished = sa.select(jobs.c.id, jobs.c.kind, jobs.c.params).where(
        jobs.c.kind != READ, jobs.c.parent_id.is_(None), jobs.c.ended_at.is_(None)
    )
    if job_id := connection.scalar(unfinished.where(jobs.c.dataset_id == dataset_id).limit(1)):
        return job_id
    kinds_with_others = [kind.name for kind in KINDS.values() if kind.other_datasets]
    for job in connection.execute(unfinished.where(jobs.c.kind.in_(kinds_with_others))).all():
        kind = KINDS[job.kind]
        if dataset_id in kind.other_dataset_ids(kind.params(**job.params)):
            return job.id
    return None
