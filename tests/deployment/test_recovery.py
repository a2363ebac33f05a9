"""Faults that could leave a job hanging are seen, and recovered from."""

import resource
import signal
import time

import psutil
import psycopg
import pytest
import redis

from core.jobs.examples import customers_csv
from tests.client import Api, ok, problem
from tests.deployment.test_supervision import endless, gone, running, works
from tests.servers import Deployment, Postgres, eventually

ROW = {"calls": 9}


@pytest.fixture(scope="module")
def own_postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="module")
def fragile(tmp_path_factory, own_postgres):
    """Each of its processes prints a line as Python starts."""
    folder = tmp_path_factory.mktemp("fragile")
    (folder / "site").mkdir()
    (folder / "site" / "sitecustomize.py").write_text('print("Welcome!", flush=True)')
    environment = {"PYTHONPATH": str(folder / "site")}
    with Deployment(folder, own_postgres, environment=environment, lease_seconds=2, max_stale_seconds=6) as deployment:
        yield deployment


def execute(deployment, statement):
    with psycopg.connect(deployment.database_url, autocommit=True) as connection:
        connection.execute(statement)


def test_what_a_runner_prints_goes_to_the_log_and_blocks_nothing(fragile):
    assert works(fragile.api)
    assert fragile.host.log.read_text().count("Welcome!") >= 2


def test_a_frozen_runner_is_killed_and_its_job_runs_again(fragile):
    job = endless(fragile.api)
    running(fragile.api, job)
    runners = fragile.host.children()
    for runner in runners:
        runner.suspend()
    eventually(lambda: gone(runners))
    # A frozen idle runner may be given an attempt too.
    eventually(lambda: (seen := ok(fragile.api.get(f"/v1/jobs/{job['id']}")))["attempt"] > 1 and seen["progress"])
    ok(fragile.api.post(f"/v1/jobs/{job['id']}/cancel"))
    assert "its runner froze" in fragile.host.log.read_text()
    assert works(fragile.api)


def test_celery_is_started_again_when_it_dies(fragile):
    with redis.Redis(port=fragile.redis.port, host="127.0.0.1") as broker:
        broker.lpush("rulemine.jobs", "no message of Celery's")
    eventually(lambda: "Celery stopped listening" in fragile.host.log.read_text())
    assert works(fragile.api)
    eventually(lambda: ok(fragile.api.get("/readyz"))["workers"] == 1)


def test_a_deadlock_during_copy_is_retried(fragile):
    execute(
        fragile,
        """
        CREATE SEQUENCE copies;
        CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('copies') = 1 THEN RAISE deadlock_detected; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER fail_once BEFORE INSERT ON rules FOR EACH ROW EXECUTE FUNCTION fail_once();
        """,
    )
    job = fragile.api.job("apriori", fragile.api.upload([["a", "b"]]), min_count=1)
    assert (job["state"], job["attempt"]) == ("succeeded", 2)


def test_a_job_of_a_later_release_is_listed_and_left_for_a_later_worker(fragile):
    api = fragile.api
    job = api.job("apriori", api.upload([["a", "b"]]), min_count=1)
    changes = """kind = 'later', params = '{"new": 1}', state = 'queued', result = NULL, ended_at = NULL, attempt = 0"""
    execute(fragile, f"UPDATE jobs SET {changes}, lease_until = NULL WHERE id = '{job['id']}'")
    time.sleep(1.5)  # past a sweep
    assert works(api)
    [listed] = [entry for entry in ok(api.get("/v1/jobs"))["jobs"] if entry["id"] == job["id"]]
    assert (listed["kind"], listed["params"], listed["state"], listed["attempt"]) == ("later", {"new": 1}, "queued", 0)
    assert ok(api.post(f"/v1/jobs/{job['id']}/cancel"))["state"] == "cancelled"


def test_predictions_outlast_an_outage_of_postgres_for_a_bounded_time(fragile, own_postgres):
    api = Api(fragile.url, fragile.add_key("app", "write"))
    model = api.run("train", api.upload(customers_csv()), target="churned", method="cba")
    ok(api.put("/v1/aliases/churn", json={"ruleset_id": model["ruleset_id"]}))
    path = "/v1/rulesets/churn/predict"
    expected = ok(api.post(path, json={"rows": [ROW]}))

    own_postgres.process.stop(signal.SIGINT)
    time.sleep(1)  # so that nothing which was read is fresh
    assert ok(api.post(path, json={"rows": [ROW]})) == expected
    problem(Api(fragile.url, "wrong").post(path, json={"rows": [ROW]}), 401)
    problem(api.get("/v1/jobs"), 503)
    eventually(lambda: api.post(path, json={"rows": [ROW]}).status_code == 503, seconds=15)

    own_postgres.process.start()
    eventually(lambda: api.post(path, json={"rows": [ROW]}).status_code == 200)


def test_a_full_disk_is_named_and_fails_readiness_until_there_is_space(tmp_path):
    with Deployment(tmp_path) as deployment:
        api = deployment.api
        assert works(api)
        server = psutil.Process(deployment.server.popen.pid)
        server.rlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))  # No file can grow past this.
        assert "disk" in problem(api.send_file("a,b\n" * 10**6), 503, "disk_full")
        problem(api.get("/readyz"), 503, "disk_full")
        assert "disk_full" in deployment.server.log.read_text()

        server.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        eventually(lambda: api.get("/readyz").status_code == 200)
        assert works(api)
