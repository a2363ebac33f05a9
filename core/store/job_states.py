"""A job's states, and the one function that changes them.

    submit --> queued --claim, or start of a shard--> running --succeed or fail--> succeeded, failed
                 ^                                       |
                 +------------hand back, or lose---------+

A job that is queued or running can also be cancelled. No other module inserts or updates rows of the table `jobs`.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from core.store import webhooks
from core.store.database import Condition, Connection, now
from core.store.states import ACTIVE_STATES, State
from core.store.tables import jobs


class Event(Enum):
    """A reason for which a job's state changes."""

    SUBMIT = auto()
    CLAIM = auto()
    START_SHARDS = auto()  # a worker has claimed the job's first shard
    SUCCEED = auto()
    FAIL = auto()
    HAND_BACK = auto()  # its worker is shutting down
    LOSE = auto()  # its runner or worker has died
    CANCEL = auto()


class Transition(NamedTuple):
    from_states: tuple[State, ...]
    to_state: State


TRANSITIONS = {
    Event.SUBMIT: Transition((), "queued"),
    Event.CLAIM: Transition(("queued",), "running"),
    Event.START_SHARDS: Transition(("queued",), "running"),
    Event.SUCCEED: Transition(("running",), "succeeded"),
    Event.FAIL: Transition(("running",), "failed"),
    Event.HAND_BACK: Transition(("running",), "queued"),
    Event.LOSE: Transition(("running",), "queued"),
    Event.CANCEL: Transition(ACTIVE_STATES, "cancelled"),
}


class StateChange(NamedTuple):
    """A job whose state has just changed."""

    job_id: str
    state: State  # the new one
    kind: str
    batch_id: str | None
    parent_id: str | None  # set if the job is a shard


_CHANGE_COLUMNS = (jobs.c.id, jobs.c.state, jobs.c.kind, jobs.c.batch_id, jobs.c.parent_id)


def change_state(
    connection: Connection,
    event: Event,
    *,
    where: Condition | None = None,
    values: Mapping[str, Any] | None = None,
    new_rows: Sequence[Mapping[str, Any]] = (),
) -> list[StateChange]:
    """Apply an event in the caller's transaction, and return the jobs whose state it changed.

    `Event.SUBMIT` inserts `new_rows`. Any other event updates the jobs that meet `where` and are in a state that the
    event may leave; other jobs stay as they are. The check and the change are one statement, so of two transactions
    that race, only one changes the job. `values` are other columns to set on each job that changes.
    """
    transition = TRANSITIONS[event]
    columns = _without_state(values or {})
    columns["state"] = transition.to_state
    if transition.to_state != "running":
        columns["lease_until"] = None
    if transition.to_state not in ACTIVE_STATES:
        columns["ended_at"] = now()

    if event is Event.SUBMIT:
        insert = jobs.insert().values(columns)
        rows = [_without_state(row) for row in new_rows]
        changed = connection.execute(insert.returning(*_CHANGE_COLUMNS), rows)
    elif where is None:
        raise ValueError(f"{event} needs a condition that says which jobs it applies to.")
    else:
        update = jobs.update().where(where, jobs.c.state.in_(transition.from_states)).values(columns)
        changed = connection.execute(update.returning(*_CHANGE_COLUMNS))
    changes = [StateChange._make(row) for row in changed]
    if changes and transition.to_state not in ACTIVE_STATES:
        batch_ids = {change.batch_id for change in changes if change.batch_id}
        webhooks.on_end(connection, [change.job_id for change in changes], batch_ids)
    return changes


def update_keeping_state(connection: Connection, *, where: Condition, values: Mapping[str, Any]) -> int:
    """Set other columns than the state, such as a lease or progress, and return how many jobs met `where`."""
    update = jobs.update().where(where).values(_without_state(values))
    return connection.execute(update).rowcount


def _without_state(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of the columns' values, which must not include the state."""
    if "state" in values:
        raise ValueError("A job's state is set only by an event of change_state.")
    return dict(values)
