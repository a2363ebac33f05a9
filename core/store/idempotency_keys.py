"""Idempotency keys: a request that is sent again gets what it made the first time."""

from typing import NamedTuple

from core.errors import InvalidInput
from core.store.database import Connection, Database, delete_if_any, now, upsert
from core.store.tables import submissions

KEPT_SECONDS = 7 * 86400


class IdempotencyRecord(NamedTuple):
    key_digest: str
    request_digest: str


class Repeated(Exception):
    """The ticket has been used, by the same request."""

    def __init__(self, resource_id: str) -> None:
        self.resource_id = resource_id


def check_unused(connection: Connection, idempotency: IdempotencyRecord) -> None:
    row = connection.execute(submissions.select().where(submissions.c.key_digest == idempotency.key_digest)).first()
    if row and row.request_digest != idempotency.request_digest:
        raise InvalidInput(
            "idempotency_key_reused",
            f"That Idempotency-Key made {row.resource_id} from another request. Use a new one.",
        )
    if row:
        raise Repeated(row.resource_id)


def use(connection: Connection, idempotency: IdempotencyRecord, resource_id: str) -> None:
    """In the transaction that makes the resource. Of two at once, the second waits here for the first."""
    new = upsert(connection, submissions).values(**idempotency._asdict(), resource_id=resource_id, created_at=now())
    if not connection.execute(new.on_conflict_do_nothing().returning(submissions.c.key_digest)).first():
        check_unused(connection, idempotency)


def sweep(db: Database) -> None:
    delete_if_any(db, submissions, submissions.c.created_at < now() - KEPT_SECONDS)
