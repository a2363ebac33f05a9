"""Every change of a job's state goes through one function, on SQLite and on Postgres."""

import re
from pathlib import Path

import pytest
import sqlalchemy as sa

import migrations
from core.errors import RulemineError
from core.jobs.limits import Limits
from core.store import batches, job_states, jobs, leases, shards, tables
from core.store.database import Database
from core.store.job_states import Event, change_state, update_keeping_state
from core.store.jobs import SHARD_LANE, NewJob
from core.store.leases import Attempt

ROOT = Path(__file__).parents[2]
STATES = ["queued", "running", "succeeded", "failed", "cancelled"]
ALLOWED = {
    Event.CLAIM: {"queued": "running"},
    Event.START_SHARDS: {"queued": "running"},
    Event.SUCCEED: {"running": "succeeded"},
    Event.FAIL: {"running": "failed"},
    Event.HAND_BACK: {"running": "queued"},
    Event.LOSE: {"running": "queued"},
    Event.CANCEL: {"queued": "cancelled", "running": "cancelled"},
}
# SQLAlchemy's methods and functions, our own `upsert`, and plain SQL.
WRITES_JOBS = re.compile(
    r"""\bjobs\.(insert|update)\(
      | \b(insert|update|upsert)\(\s*(connection,\s*)?(tables\.)?jobs\s*\)
      | \b(UPDATE|INTO)\s+"?jobs\b""",
    re.VERBOSE | re.IGNORECASE,
)


@pytest.fixture
def db(database_url):
    database = Database(database_url)
    migrations.upgrade(database)
    yield database
    database.close()


def submit(db, job_id, n_shards=0, batch_id=None):
    with db.write() as connection:
        jobs.enqueue(connection, [NewJob(job_id, "apriori", "ds", {}, Limits(), n_shards, batch_id)])


def claim(db, lane="jobs", lease_seconds=60):
    job = leases.claim(db, lane, None, lease_seconds)
    return Attempt(job.id, job.attempt)


def succeed(db, attempt):
    with leases.publishing(db, attempt, {}):
        pass


def stored_states(connection):
    return dict(connection.execute(sa.select(tables.jobs.c.id, tables.jobs.c.state)).all())


def test_an_event_changes_and_reports_only_the_jobs_in_a_state_that_it_may_leave(db):
    assert set(ALLOWED) == set(Event) - {Event.SUBMIT}
    for state in STATES:
        submit(db, state)
    submit(db, "bystander")
    is_chosen = tables.jobs.c.id != "bystander"
    with db.write() as connection:
        connection.execute(tables.jobs.update().where(is_chosen).values(state=tables.jobs.c.id))  # each is its name
        before = stored_states(connection)

    for event, expected in ALLOWED.items():
        with pytest.raises(InterruptedError), db.write() as connection:
            changes = change_state(connection, event, where=is_chosen)
            assert {change.job_id: change.state for change in changes} == expected
            assert stored_states(connection) == before | expected
            raise InterruptedError
        with db.read() as connection:
            assert stored_states(connection) == before  # it was undone with the caller's transaction


def test_each_step_of_a_jobs_life_is_reported_once(db, monkeypatch):
    reported = {}

    def recording(connection, event, **arguments):
        changes = change_state(connection, event, **arguments)
        for change in changes:
            reported.setdefault(change.job_id, []).append(f"{event.name} {change.state}")
        return changes

    for module in (jobs, leases, shards):
        monkeypatch.setattr(module, "change_state", recording)

    submit(db, "retried")
    leases.hand_back(db, claim(db))
    stale = claim(db, lease_seconds=-1)
    leases.expire(db, max_attempts=5)
    current = claim(db)
    leases.fail(db, stale, RulemineError("late", ""))
    leases.renew(db, current, 60, None)
    succeed(db, current)
    jobs.cancel(db, "retried")

    submit(db, "lost")
    leases.lose(db, claim(db), max_attempts=1, cause="of a test")

    submit(db, "split", n_shards=2)
    succeed(db, claim(db, SHARD_LANE))
    succeed(db, claim(db, SHARD_LANE))
    leases.fail(db, claim(db), RulemineError("broken", ""))

    submit(db, "cancelled")
    jobs.cancel(db, "cancelled")

    for job_id in ("batch-1", "batch-2", "batch-3"):
        submit(db, job_id, batch_id="batch")
    succeed(db, claim(db, "batches"))
    claim(db, "batches")
    batches.cancel(db, "batch")

    started = ["SUBMIT queued", "CLAIM running"]
    assert reported == {
        "retried": [*started, "HAND_BACK queued", "CLAIM running", "LOSE queued", "CLAIM running", "SUCCEED succeeded"],
        "lost": [*started, "FAIL failed"],
        "split": ["SUBMIT queued", "START_SHARDS running", "FAIL failed"],
        "split.0000": [*started, "SUCCEED succeeded"],
        "split.0001": [*started, "SUCCEED succeeded"],
        "cancelled": ["SUBMIT queued", "CANCEL cancelled"],
        "batch-1": [*started, "SUCCEED succeeded"],
        "batch-2": [*started, "CANCEL cancelled"],
        "batch-3": ["SUBMIT queued", "CANCEL cancelled"],
    }
    with db.read() as connection:
        rows = connection.execute(tables.jobs.select()).all()
    assert all(row.ended_at and row.lease_until is None for row in rows)


def test_the_state_cannot_be_passed_among_the_other_columns(db):
    with db.write() as connection:
        with pytest.raises(ValueError, match="change_state"):
            update_keeping_state(connection, where=sa.true(), values={"state": "failed"})
        with pytest.raises(ValueError, match="change_state"):
            change_state(connection, Event.SUBMIT, new_rows=[{"id": "job", "state": "running"}])


def test_no_other_module_inserts_or_updates_jobs():
    packages = ("core", "rulemine", "service", "worker")
    sources = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    writers = [path.resolve() for path in sources if WRITES_JOBS.search(path.read_text())]
    assert writers == [Path(job_states.__file__).resolve()]
