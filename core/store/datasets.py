"""Data sets: the upload that waits to be read, and what was read from it."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Literal

import polars as pl
import sqlalchemy as sa

from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.profile import Profile, item_counts
from core.data.storage import chunks_of, dataset_chunks, open_dataset
from core.errors import Conflict
from core.jobs.kind import DatasetMetadata
from core.model import OutputModel
from core.rules.ruleset import RuleSetInfo
from core.store import blobs, rulesets
from core.store.blobs import Draft
from core.store.database import Connection, Database, Listing, fetch, newest_first, now
from core.store.jobs import READ, Failure
from core.store.tables import datasets, jobs

_ITEMS_PER_CHUNK = 1 << 16


class StoredDataset(OutputModel):
    id: str
    name: str | None
    options: dict[str, Any]
    blob_id: str | None
    summary: dict[str, Any] | None
    profile: Profile | None = None
    error: Failure | None
    created_at: datetime

    @property
    def state(self) -> Literal["reading", "ready", "failed"]:
        return "ready" if self.blob_id else "failed" if self.error else "reading"


_WITH_READING = datasets.outerjoin(jobs, jobs.c.id == datasets.c.id)


def get(db: Database, dataset_id: str) -> StoredDataset:
    query = sa.select(datasets, jobs.c.error).select_from(_WITH_READING).where(datasets.c.id == dataset_id)
    with db.read() as connection:
        return StoredDataset.model_validate(dict(fetch(connection, query, "data set", dataset_id)._mapping))


def page(db: Database, limit: int, cursor: str | None) -> Listing[StoredDataset]:
    query = sa.select(*(c for c in datasets.c if c.name != "profile"), jobs.c.error).select_from(_WITH_READING)
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, query, datasets.c.id, limit, cursor)
    return Listing([StoredDataset.model_validate(dict(row._mapping)) for row in rows], next_cursor)


def create(connection: Connection, dataset_id: str, upload: Draft, name: str | None, options: dict[str, Any]) -> None:
    """Record a finished upload. It is kept until the job of the same id, which reads it, has ended."""
    connection.execute(datasets.insert().values(id=dataset_id, name=name, options=options, created_at=now()))
    upload.update(connection, job_id=dataset_id)


@dataclass(frozen=True)
class DatasetDraft:
    draft: Draft
    profile: Profile

    @staticmethod
    def write(draft: Draft, dataset: Dataset, profile: Profile) -> "DatasetDraft":
        for chunk in dataset_chunks(dataset):
            draft.write(*chunk)
        for chunk in chunks_of("items", item_counts(dataset), _ITEMS_PER_CHUNK):
            draft.write(*chunk)
        return DatasetDraft(draft, profile)

    def publish(self, connection: Connection, dataset_id: str) -> None:
        self.draft.keep(connection)
        profile = self.profile.model_dump(mode="json")
        summary = {name: profile[name] for name in ("layout", "n_rows", "n_items")}
        ready = {"blob_id": self.draft.id, "summary": summary, "profile": profile}
        connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(**ready))

    def publish_new(self, connection: Connection, dataset_id: str, name: str, fold_case: bool) -> None:
        """A data set that a job made."""
        options = {"fold_case": True} if fold_case else {}
        connection.execute(datasets.insert().values(id=dataset_id, name=name, options=options, created_at=now()))
        self.publish(connection, dataset_id)


def _ready(db: Database, dataset_id: str) -> tuple[StoredDataset, str, Profile]:
    stored = get(db, dataset_id)
    if not (stored.blob_id and stored.profile):
        remedy = (
            f"could not be read: {stored.error.detail}" if stored.error else "is still being read. Wait with ?wait=60."
        )
        raise Conflict("dataset_not_ready", f"The data set {dataset_id} {remedy}")
    return stored, stored.blob_id, stored.profile


def load(db: Database, dataset_id: str) -> Dataset:
    return open_dataset(partial(blobs.read_part, db, _ready(db, dataset_id)[1]))


def metadata(db: Database, dataset_id: str) -> DatasetMetadata:
    stored, blob_id, profile = _ready(db, dataset_id)

    def items() -> pl.DataFrame:
        return pl.concat(map(pl.read_parquet, blobs.read_part(db, blob_id, "items")))

    def ruleset(key: str) -> tuple[str, RuleSetInfo]:
        found = rulesets.get(db, rulesets.resolve(db, key))
        return found.id, found.info

    return DatasetMetadata(profile, items, ReadOptions(**stored.options), ruleset)


def items(db: Database, dataset_id: str, start: int, limit: int) -> pl.DataFrame:
    """Up to `limit` items from `start` on, commonest first."""
    blob_id, (number, offset) = _ready(db, dataset_id)[1], divmod(start, _ITEMS_PER_CHUNK)
    found = [blobs.find_chunk(db, blob_id, "items", number + step) for step in (0, 1)]
    frames = [pl.read_parquet(chunk) for chunk in found if chunk]
    return pl.concat(frames).slice(offset, limit) if frames else pl.DataFrame()


def hold(connection: Connection, dataset_id: str) -> None:
    """Keep the data set from being deleted until this transaction ends."""
    query = sa.select(datasets.c.id).where(datasets.c.id == dataset_id)
    fetch(connection, query.with_for_update(read=True), "data set", dataset_id)


def delete(db: Database, dataset_id: str) -> None:
    with db.write() as connection:
        query = sa.select(datasets.c.blob_id).where(datasets.c.id == dataset_id)
        blob_id = fetch(connection, query.with_for_update(), "data set", dataset_id).blob_id
        users = sa.select(jobs.c.id).where(
            jobs.c.dataset_id == dataset_id, jobs.c.kind != READ, jobs.c.parent_id.is_(None), jobs.c.ended_at.is_(None)
        )
        if job_id := connection.scalar(users.limit(1)):
            raise Conflict("dataset_in_use", f"The job {job_id} needs the data set. Wait for it, or cancel it.")
        connection.execute(jobs.delete().where(jobs.c.id == dataset_id))
        connection.execute(datasets.delete().where(datasets.c.id == dataset_id))
        blobs.delete(connection, blob_id)
