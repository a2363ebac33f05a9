"""Which workers are alive, for the readiness check and the metrics."""

import sqlalchemy as sa

from core.store.database import Connection, Database, now
from core.store.tables import workers

ALIVE_SECONDS = 10  # a worker counts as alive for this long after it has registered
FORGET_SECONDS = 3600


def register(db: Database, worker_id: str) -> None:
    """Record that the worker is alive now."""
    with db.write() as connection:
        _forget(connection, worker_id)
        connection.execute(workers.insert().values(id=worker_id, seen_at=now()))


def unregister(db: Database, worker_id: str) -> None:
    with db.write() as connection:
        _forget(connection, worker_id)


def _forget(connection: Connection, worker_id: str) -> None:
    """Delete this worker's row, and those of workers that have long been silent."""
    is_long_silent = workers.c.seen_at < now() - FORGET_SECONDS
    outdated = sa.select(workers.c.id).where((workers.c.id == worker_id) | is_long_silent)
    connection.execute(workers.delete().where(workers.c.id.in_(outdated.with_for_update(skip_locked=True))))


def count_alive(db: Database) -> int:
    query = sa.select(sa.func.count()).where(workers.c.seen_at > now() - ALIVE_SECONDS)
    with db.read() as connection:
        return connection.execute(query).scalar_one()
