"""The outbox of webhooks. A message is made due in the transaction that ends its job or batch, so none is lost."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import orjson
import sqlalchemy as sa

from core.model import OutputModel
from core.store.database import Connection, Database, as_model, delete_if_any, finds_any, new_id, now
from core.store.states import ACTIVE_STATES, batch_state
from core.store.tables import batches, jobs, webhooks
from core.webhook import Webhook

MINUTE = 60
HOUR = 3600
RETRY_SECONDS = (2, 5, 30, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 14 * HOUR)


class WebhookStatus(OutputModel):
    state: Literal["waiting", "sending", "delivered", "failed"]
    """`waiting` until the job or batch ends, and then `sending` until the receiver accepts it or it is given up."""
    attempts: int
    """How often it has been sent."""
    last_error: str | None
    """Why the latest attempt failed."""


class Message(NamedTuple):
    id: str
    resource_id: str
    url: str
    secret: str
    body: str
    attempts: int  # with this one


def register(connection: Connection, resource_id: str, webhook: Webhook) -> None:
    """Record the webhook of a job or batch that is being submitted."""
    values = {"id": new_id("msg"), "resource_id": resource_id, "state": "waiting", "attempts": 0}
    connection.execute(webhooks.insert().values(**values, url=webhook.url, secret=webhook.secret))


def on_end(connection: Connection, job_ids: Collection[str], batch_ids: Collection[str]) -> None:
    """These jobs have just ended, and these are their batches."""
    # The lock makes a batch's last two jobs take turns, so that the second sees that the first has ended.
    is_concerned = webhooks.c.resource_id.in_([*job_ids, *batch_ids]) & (webhooks.c.state == "waiting")
    waiting = sa.select(webhooks.c.resource_id).where(is_concerned).order_by(webhooks.c.id).with_for_update()
    for resource_id in connection.scalars(waiting).all():
        is_batch = resource_id in batch_ids
        data = _batch_data(connection, resource_id) if is_batch else _job_data(connection, resource_id)
        if data["state"] in ACTIVE_STATES:
            continue
        event_type = f"{'batch' if is_batch else 'job'}.{data['state']}"
        body = orjson.dumps({"type": event_type, "timestamp": datetime.now(UTC), "data": data}).decode()
        update = webhooks.update().where(webhooks.c.resource_id == resource_id)
        connection.execute(update.values(state="sending", body=body, due_at=now()))


def _job_data(connection: Connection, job_id: str) -> dict[str, Any]:
    job = connection.execute(jobs.select().where(jobs.c.id == job_id)).one()
    return {
        "id": job.id,
        "kind": job.kind,
        "name": job.name,
        "state": job.state,
        "dataset_id": job.dataset_id,
        "batch_id": job.batch_id,
        "ruleset_id": (job.result or {}).get("ruleset_id"),
        "error_code": (job.error or {}).get("code"),
    }


def _batch_data(connection: Connection, batch_id: str) -> dict[str, Any]:
    query = sa.select(jobs.c.state, sa.func.count()).where(jobs.c.batch_id == batch_id).group_by(jobs.c.state)
    counts = dict(connection.execute(query).tuples().all())
    return {"id": batch_id, "state": batch_state(counts), "counts": counts}


def statuses(db: Database, resource_ids: Collection[str]) -> dict[str, WebhookStatus]:
    """Return the status of each of these jobs or batches that has a webhook."""
    with db.read() as connection:
        rows = connection.execute(webhooks.select().where(webhooks.c.resource_id.in_(resource_ids)))
        return {row.resource_id: as_model(WebhookStatus, row) for row in rows}


def claim_due(db: Database, limit: int, lease_seconds: float) -> list[Message]:
    """Take messages to send. One whose outcome is not recorded within the lease is due again."""
    due = sa.select(webhooks.c.id).where(webhooks.c.due_at <= now()).order_by(webhooks.c.due_at)
    if not finds_any(db, due):
        return []
    with db.write() as connection:
        message_ids = connection.scalars(due.limit(limit).with_for_update(skip_locked=True)).all()
        update = webhooks.update().where(webhooks.c.id.in_(message_ids))
        update = update.values(due_at=now() + lease_seconds, attempts=webhooks.c.attempts + 1)
        rows = connection.execute(update.returning(*(webhooks.c[name] for name in Message._fields)))
        return [Message._make(row) for row in rows]


def record_outcome(db: Database, message: Message, error: str | None, may_retry: bool) -> None:
    values: dict[str, Any] = {"last_error": error}
    if error and may_retry and message.attempts <= len(RETRY_SECONDS):
        values["due_at"] = now() + RETRY_SECONDS[message.attempts - 1]
    else:
        values |= {"state": "failed" if error else "delivered", "due_at": None, "secret": None}
    is_this_attempt = (webhooks.c.id == message.id) & (webhooks.c.attempts == message.attempts)
    with db.write() as connection:
        connection.execute(webhooks.update().where(is_this_attempt).values(values))


def sweep(db: Database) -> None:
    """Delete the webhooks of deleted jobs and batches, once they are no longer being sent."""
    has_job = sa.exists().where(jobs.c.id == webhooks.c.resource_id)
    has_batch = sa.exists().where(batches.c.id == webhooks.c.resource_id)
    delete_if_any(db, webhooks, (webhooks.c.state != "sending") & ~has_job & ~has_batch)
