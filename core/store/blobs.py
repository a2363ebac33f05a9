"""Bytes in the database, so that the API and the workers need no shared disk.

A blob has named sections, such as "rules" or "items", and each section is a sequence of numbered chunks.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from core.data.storage import to_parquet
from core.errors import Conflict, NotFound
from core.store.database import Condition, Connection, Database, new_id, now
from core.store.faults import Unavailable
from core.store.tables import blobs, chunks, jobs

CHUNK_BYTES = 2 << 20
ABANDONED_SECONDS = 3600  # an upload that has sent nothing for this long has lost its sender
MAX_DRAFTS_PER_SWEEP = 100


class DraftGone(Conflict):
    def __init__(self) -> None:
        super().__init__("abandoned", "What was being written had been given up as abandoned. Send it again.")


@dataclass(frozen=True)
class Draft:
    """A blob that nobody sees yet. Each chunk is committed alone, since SQLite has one writer at a time."""

    db: Database
    id: str

    @staticmethod
    def create(db: Database, prefix: str, job_id: str | None = None, attempt: int | None = None) -> "Draft":
        """Start a blob whose id has this prefix. A draft of a job's attempt is swept once that attempt has ended."""
        draft = Draft(db, new_id(prefix))
        insert = blobs.insert().values(id=draft.id, kept=False, job_id=job_id, attempt=attempt, touched_at=now())
        with db.write() as connection:
            connection.execute(insert)
        return draft

    def write_chunk(self, section: str, number: int, data: bytes) -> None:
        chunk = {"blob_id": self.id, "section": section, "number": number, "data": data}
        with self.db.write() as connection:
            self._update(connection, touched_at=now())
            connection.execute(chunks.insert(), chunk)

    def write_section(self, section: str, data: bytes) -> None:
        """Write the bytes as a whole section. An empty one still has a chunk, which shows that it exists."""
        starts = range(0, max(len(data), 1), CHUNK_BYTES)
        for number, start in enumerate(starts):
            self.write_chunk(section, number, data[start : start + CHUNK_BYTES])

    def write_sections(self, sections: Mapping[str, bytes]) -> None:
        for section, data in sections.items():
            self.write_section(section, data)

    def write_frames(self, section: str, frames: Iterable[pl.DataFrame]) -> None:
        """Write each frame as a chunk of Parquet. There must be at least one, or the section will not exist."""
        for number, frame in enumerate(frames):
            self.write_chunk(section, number, to_parquet(frame))

    def keep(self, connection: Connection) -> None:
        """Make the blob permanent, if the caller's transaction commits."""
        self._update(connection, kept=True)

    def keep_until_job_ends(self, connection: Connection, job_id: str) -> None:
        self._update(connection, job_id=job_id, attempt=None)

    def _update(self, connection: Connection, **values: object) -> None:
        updated = connection.execute(blobs.update().where(blobs.c.id == self.id).values(values))
        if not updated.rowcount:
            raise DraftGone

    def discard_if_unused(self) -> None:
        """Delete the draft, unless a commit that seemed to fail has given it to a job after all."""
        is_unused = ~blobs.c.kept & blobs.c.job_id.is_(None)
        # If the database is down, the sweeper does this later.
        with suppress(Unavailable), self.db.write() as connection:
            connection.execute(blobs.delete().where(blobs.c.id == self.id, is_unused))


def _in_section(blob_id: str, section: str) -> Condition:
    return (chunks.c.blob_id == blob_id) & (chunks.c.section == section)


def find_chunk(db: Database, blob_id: str, section: str, number: int) -> bytes | None:
    query = sa.select(chunks.c.data).where(_in_section(blob_id, section), chunks.c.number == number)
    with db.read() as connection:
        return connection.scalar(query)


def read_chunk(db: Database, blob_id: str, section: str, number: int = 0) -> bytes:
    data = find_chunk(db, blob_id, section, number)
    if data is None:
        raise NotFound("stored data for", blob_id)
    return data


def read_section(db: Database, blob_id: str, section: str) -> Iterator[bytes]:
    """Return a section's chunks in order.

    Reading them raises if the blob is deleted on the way, so that what was read is never taken for the whole.
    """
    with db.read() as connection:
        n_chunks = connection.scalar(sa.select(sa.func.count()).where(_in_section(blob_id, section)))
    # If there is none, the attempt to read chunk 0 raises.
    return (read_chunk(db, blob_id, section, number) for number in range(n_chunks or 1))


def read_frames(db: Database, blob_id: str, section: str) -> Iterator[pl.DataFrame]:
    """Return the frames of a section whose chunks are Parquet."""
    return map(pl.read_parquet, read_section(db, blob_id, section))


def read_all_sections(db: Database, blob_id: str) -> dict[str, bytes]:
    """Return each section's bytes by its name, for a blob that was written with `write_section`."""
    query = sa.select(chunks.c.section).where(chunks.c.blob_id == blob_id).distinct()
    with db.read() as connection:
        sections = connection.scalars(query).all()
    return {section: b"".join(read_section(db, blob_id, section)) for section in sections}


def delete(connection: Connection, blob_id: str | None) -> None:
    """Delete the blob with its chunks. None deletes nothing."""
    connection.execute(blobs.delete().where(blobs.c.id == blob_id))


def sweep(db: Database) -> int:
    """Delete the drafts that can no longer be published, and return how many were found."""
    its_job_is_active = blobs.c.attempt.is_(None) & jobs.c.ended_at.is_(None)
    its_attempt_is_running = (blobs.c.attempt == jobs.c.attempt) & (jobs.c.state == "running")
    is_in_use = sa.exists().where(jobs.c.id == blobs.c.job_id, its_job_is_active | its_attempt_is_running)
    is_being_uploaded = blobs.c.job_id.is_(None) & (blobs.c.touched_at > now() - ABANDONED_SECONDS)
    abandoned = sa.select(blobs.c.id).where(~blobs.c.kept, ~is_in_use, ~is_being_uploaded)
    with db.read() as connection:
        blob_ids = connection.scalars(abandoned.limit(MAX_DRAFTS_PER_SWEEP)).all()
    for blob_id in blob_ids:
        # It is checked again under a lock, since it may have been published meanwhile.
        still_abandoned = abandoned.where(blobs.c.id == blob_id).with_for_update(skip_locked=True)
        with db.write() as connection:
            delete(connection, connection.scalar(still_abandoned))
    return len(blob_ids)
