"""Chunked bytes in the database, so that the API and the workers need no shared disk."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from core.errors import Conflict, NotFound
from core.store.database import Connection, Database, Unavailable, new_id, now
from core.store.tables import blobs, chunks, jobs

CHUNK_BYTES = 2 << 20
ABANDONED_SECONDS = 3600  # an upload that has sent nothing for this long has lost its sender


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
        draft = Draft(db, new_id(prefix))
        with db.write() as connection:
            connection.execute(
                blobs.insert().values(id=draft.id, kept=False, job_id=job_id, attempt=attempt, touched_at=now())
            )
        return draft

    def write(self, part: str, number: int, data: bytes) -> None:
        with self.db.write() as connection:
            self.update(connection, touched_at=now())
            connection.execute(chunks.insert(), {"blob_id": self.id, "part": part, "number": number, "data": data})

    def write_file(self, part: str, data: bytes) -> None:
        for number, start in enumerate(range(0, len(data) or 1, CHUNK_BYTES)):
            self.write(part, number, data[start : start + CHUNK_BYTES])

    def keep(self, connection: Connection) -> None:
        self.update(connection, kept=True)

    def update(self, connection: Connection, **values: object) -> None:
        if not connection.execute(blobs.update().where(blobs.c.id == self.id).values(**values)).rowcount:
            raise DraftGone

    def discard_if_unused(self) -> None:
        """A commit that seemed to fail may have given it to a job. If the database is down, the sweeper does this."""
        with suppress(Unavailable), self.db.write() as connection:
            connection.execute(blobs.delete().where(blobs.c.id == self.id, ~blobs.c.kept, blobs.c.job_id.is_(None)))


def find_chunk(db: Database, blob_id: str, part: str, number: int) -> bytes | None:
    with db.read() as connection:
        key = (chunks.c.blob_id == blob_id, chunks.c.part == part, chunks.c.number == number)
        return connection.scalar(sa.select(chunks.c.data).where(*key))


def read_chunk(db: Database, blob_id: str, part: str, number: int = 0) -> bytes:
    data = find_chunk(db, blob_id, part, number)
    if data is None:
        raise NotFound("stored data for", blob_id)
    return data


def read_all(db: Database, blob_id: str) -> dict[str, bytes]:
    """A blob whose parts are single files, joined from their chunks."""
    with db.read() as connection:
        names = connection.scalars(sa.select(chunks.c.part).where(chunks.c.blob_id == blob_id).distinct()).all()
    return {name: b"".join(read_part(db, blob_id, name)) for name in names}


def read_part(db: Database, blob_id: str, part: str) -> Iterator[bytes]:
    """Raises if the blob is deleted on the way, so that what was read is never taken for the whole."""
    with db.read() as connection:
        n_chunks = connection.scalar(
            sa.select(sa.func.count()).where(chunks.c.blob_id == blob_id, chunks.c.part == part)
        )
    return (read_chunk(db, blob_id, part, number) for number in range(n_chunks or 1))


def delete(connection: Connection, blob_id: str | None) -> None:
    connection.execute(blobs.delete().where(blobs.c.id == blob_id))


def sweep(db: Database) -> int:
    """Delete the drafts that can no longer be published; return how many."""
    in_use = sa.exists().where(
        jobs.c.id == blobs.c.job_id,
        sa.or_(
            sa.and_(blobs.c.attempt.is_(None), jobs.c.ended_at.is_(None)),
            sa.and_(blobs.c.attempt == jobs.c.attempt, jobs.c.state == "running"),
        ),
    )
    awaited = sa.and_(blobs.c.job_id.is_(None), blobs.c.touched_at > now() - ABANDONED_SECONDS)
    abandoned = sa.select(blobs.c.id).where(~blobs.c.kept, ~in_use, ~awaited)
    with db.read() as connection:
        found = connection.scalars(abandoned.limit(100)).all()
    for blob_id in found:
        with db.write() as connection:
            delete(
                connection, connection.scalar(abandoned.where(blobs.c.id == blob_id).with_for_update(skip_locked=True))
            )
    return len(found)
