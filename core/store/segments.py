"""Segments, which several data sets may share."""

from collections.abc import Collection
from functools import partial

import sqlalchemy as sa

from core.data.dataset import Dataset
from core.data.storage import open_dataset
from core.store import blobs, tables
from core.store.database import Connection, Database


def read(db: Database, blob_id: str, column_names: Collection[str] | None = None) -> Dataset:
    return open_dataset(partial(blobs.read_section, db, blob_id), column_names)


def record_use(connection: Connection, dataset_id: str, blob_ids: Collection[str]) -> None:
    rows = [{"dataset_id": dataset_id, "blob_id": blob_id} for blob_id in blob_ids]
    if rows:
        connection.execute(tables.segments.insert(), rows)


def release(connection: Connection, dataset_id: str, own_blob_id: str | None) -> None:
    """Delete the blobs of a data set that has just been deleted, but for those that another one uses."""
    uses = tables.segments
    released = connection.scalars(uses.delete().where(uses.c.dataset_id == dataset_id).returning(uses.c.blob_id)).all()
    blob_id = tables.blobs.c.id
    is_released = blob_id.in_([*released, own_blob_id])
    # Without the lock, two data sets that are deleted at once would each leave a shared segment to the other.
    connection.execute(sa.select(blob_id).where(is_released).order_by(blob_id).with_for_update())
    is_used = sa.exists().where(uses.c.blob_id == blob_id) | sa.exists().where(tables.datasets.c.blob_id == blob_id)
    connection.execute(tables.blobs.delete().where(is_released, ~is_used))
