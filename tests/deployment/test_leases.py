"""The job life cycle in the database, on SQLite and on Postgres."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import migrations
from core.errors import RulemineError
from core.jobs.limits import Limits
from core.store import batches, blobs, jobs, leases, shards, tables
from core.store.blobs import Draft
from core.store.database import Database, new_id
from core.store.jobs import SHARD_LANE
from core.store.leases import Attempt, Superseded


@pytest.fixture
def db(database_url):
    database = Database(database_url)
    assert not migrations.is_current(database)
    migrations.upgrade(database)
    yield database
    database.close()


def queue(db, n_shards=0, batch_id=None):
    job = jobs.NewJob(new_id("job"), "apriori", "ds", {}, Limits(), n_shards, batch_id)
    with db.write() as connection:
        jobs.enqueue(connection, [job])
    return job.id


def claim(db, job_id, seconds=60):
    return Attempt(job_id, leases.claim(db, "jobs", job_id, seconds).attempt)


def test_the_migrations_make_the_schema_of_the_models_and_can_be_run_again(db):
    migrations.upgrade(db)
    assert migrations.is_current(db)
    with db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_each_job_is_claimed_once_however_many_try(db):
    ids = [queue(db) for _ in range(10)]
    with ThreadPoolExecutor(6) as pool:
        claimed = pool.map(lambda job_id: leases.claim(db, "jobs", job_id, 60), ids * 3 + [None] * 10)
    assert sorted(job.id for job in claimed if job) == ids


def test_an_attempt_that_was_given_up_can_write_nothing(db):
    job_id = queue(db)
    first = claim(db, job_id, seconds=-1)
    draft = Draft.create(db, "rs", first.job_id, first.number)
    draft.write_chunk("rules", 0, b"stale")
    assert (blobs.sweep(db), leases.expire(db, 3)) == (0, 1)
    second = claim(db, job_id)
    assert not leases.renew(db, first, 60, None)
    with pytest.raises(Superseded), leases.publishing(db, first, {"by": 1}) as connection:
        draft.keep(connection)
    leases.fail(db, first, RulemineError("late", ""))
    assert (blobs.sweep(db), blobs.find_chunk(db, draft.id, "rules", 0), leases.expire(db, 3)) == (1, None, 0)
    with leases.publishing(db, second, {"by": 2}):
        pass
    job = jobs.get(db, job_id)
    assert (job.state, job.attempt, job.result, job.error) == ("succeeded", 2, {"by": 2}, None)


def test_a_job_that_is_lost_too_often_fails_but_handing_back_is_free(db):
    job_id = queue(db)
    for _ in range(3):
        leases.hand_back(db, claim(db, job_id))
    leases.lose(db, claim(db, job_id), 2, "of a test")
    assert jobs.get(db, job_id).state == "queued"
    leases.lose(db, claim(db, job_id), 2, "of a test")
    assert jobs.get(db, job_id).error.code == "worker_lost"


@pytest.mark.parametrize(("stage", "n_excused"), [(None, 20), ("compiling", 20), ("loading", 0)])
def test_a_job_is_not_blamed_for_a_loss_before_its_work_began_but_is_not_tried_for_ever(db, stage, n_excused):
    job_id = queue(db)
    for _ in range(n_excused + 2):
        assert jobs.get(db, job_id).state == "queued"
        leases.renew(db, claim(db, job_id), -1, stage and jobs.Progress(stage=stage, fraction=0))
        leases.expire(db, 2)
    assert jobs.get(db, job_id).error.code == "worker_lost"


def test_a_cancelled_job_is_neither_claimed_nor_published(db):
    waiting = queue(db)
    running = claim(db, queue(db))
    assert [jobs.cancel(db, job_id).state for job_id in (waiting, running.job_id)] == ["cancelled"] * 2
    assert leases.claim(db, "jobs", None, 60) is None
    with pytest.raises(Superseded), leases.publishing(db, running, {}):
        pass


def test_a_split_job_waits_for_its_shards_without_a_lease(db):
    parent = queue(db, n_shards=2)
    for number in range(2):
        shard = leases.claim(db, SHARD_LANE, None, 60)
        assert (shard.shard_number, jobs.get(db, parent).state, leases.claim(db, "jobs", None, 60)) == (
            number,
            "running",
            None,
        )
        with leases.publishing(db, Attempt(shard.id, shard.attempt), None):
            pass
        assert leases.expire(db, 3, all_leases=True) == 0
    assert claim(db, parent).number == 1 and [job.id for job in jobs.page(db, 9, None).entries] == [parent]


def test_shards_end_with_their_job(db):
    failing = queue(db, n_shards=3)
    cancelled = queue(db, n_shards=3)
    first, second, third = (Attempt(leases.claim(db, SHARD_LANE, None, 60).id, 1) for _ in range(3))
    jobs.cancel(db, cancelled)
    assert not leases.renew(db, second, 60, None)
    leases.fail(db, first, RulemineError("broken", ""))
    leases.fail(db, claim(db, failing), shards.of(db, failing)[0].error)
    shards.sweep(db)
    assert jobs.get(db, failing).error.code == "broken" and not leases.renew(db, third, 60, None)
    assert leases.claim(db, SHARD_LANE, None, 60) is None


def test_a_shards_result_and_time_are_kept_for_its_job(db):
    parent = queue(db, n_shards=1)
    shard = leases.claim(db, SHARD_LANE, None, 60)
    draft = Draft.create(db, "part", shard.id, shard.attempt)
    with leases.publishing(db, Attempt(shard.id, shard.attempt), None, draft.id) as connection:
        draft.keep_until_job_ends(connection, parent)
    with db.write() as connection:
        connection.execute(tables.jobs.update().where(tables.jobs.c.id == shard.id).values(started_at=10, ended_at=17))
    assert leases.claim(db, "jobs", parent, 60).spent_seconds == 7
    assert blobs.sweep(db) == 0
    jobs.cancel(db, parent)
    assert blobs.sweep(db) == 1


def test_an_upload_is_swept_only_when_its_sender_has_gone_silent(db, monkeypatch):
    Draft.create(db, "up")
    assert blobs.sweep(db) == 0
    monkeypatch.setattr(blobs, "ABANDONED_SECONDS", -1)
    assert blobs.sweep(db) == 1


def test_a_batch_is_running_between_two_of_its_jobs(db):
    with db.write() as connection:
        batches.insert(connection, "batch")
    first = queue(db, batch_id="batch")
    queue(db, batch_id="batch")
    assert batches.get(db, "batch")[0].state == "queued"
    jobs.cancel(db, first)
    assert batches.get(db, "batch")[0].state == "running"


def test_workspaces_take_turns_so_that_a_long_batch_starves_nobody(db):
    for workspace, n_jobs in [("red", 5), ("blue", 2), ("green", 1)]:
        for _ in range(n_jobs):
            queue(db.for_workspace(workspace), batch_id=f"batch_{workspace}")
    turns = [""]
    while job := leases.claim(db, "batches", None, 60, last_workspace=turns[-1]):
        turns.append(job.workspace)
    assert turns[1:] == ["blue", "green", "red", "blue", "red", "red", "red", "red"]
