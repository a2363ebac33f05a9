"""Idempotency keys: a request that is sent again gets what it made the first time."""

from typing import NamedTuple

from core.errors import InvalidInput
from core.store.database import Connection, Database, delete_if_any, now, upsert
from core.store.tables import submissions

RETENTION_SECONDS = 7 * 24 * 3600


class IdempotencyRecord(NamedTuple):
    key_digest: str
    request_digest: str


class Repeated(Exception):
    """The same request has been sent with this key before, and made `resource_id`."""

    def __init__(self, resource_id: str) -> None:
        self.resource_id = resource_id


def check_unused(connection: Connection, idempotency: IdempotencyRecord) -> None:
    """Raise `Repeated` if the same request has used the key, and `InvalidInput` if another has."""
    row = connection.execute(submissions.select().where(submissions.c.key_digest == idempotency.key_digest)).first()
    if row is None:
        return
    if row.request_digest != idempotency.request_digest:
        raise InvalidInput(
            "idempotency_key_reused",
            f"That Idempotency-Key made {row.resource_id} from another request. Use a new one.",
        )
    raise Repeated(row.resource_id)


def use(connection: Connection, idempotency: IdempotencyRecord, resource_id: str) -> None:
    """Record the key in the transaction that makes the resource. Of two at once, the second waits for the first."""
    insert = upsert(connection, submissions).values(
        key_digest=idempotency.key_digest,
        request_digest=idempotency.request_digest,
        resource_id=resource_id,
        created_at=now(),
    )
    inserted = connection.execute(insert.on_conflict_do_nothing().returning(submissions.c.key_digest)).first()
    if not inserted:
        check_unused(connection, idempotency)


def sweep(db: Database) -> None:
    delete_if_any(db, submissions, submissions.c.created_at < now() - RETENTION_SECONDS)
