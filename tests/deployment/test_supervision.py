"""Limits, cancelling and crashes, with real processes."""

import signal

import psutil
import pytest

from core.settings import Settings
from tests.client import endless_baskets, ok, problem
from tests.servers import Deployment, eventually
from worker import pool


def endless(api, limits=None):
    """A job that runs for hours in little memory: almost none of the closed itemsets that it visits is maximal."""
    dataset = api.upload(endless_baskets())
    return ok(api.submit("itemsets", dataset, limits, min_support=0.3, keep="maximal", max_length=9))


def running(api, job, attempt=1):
    def check():
        seen = ok(api.get(f"/v1/jobs/{job['id']}"))
        assert seen["state"] in ("queued", "running"), seen
        return seen["attempt"] == attempt and (seen["progress"] or {}).get("stage") == "searching itemsets"

    eventually(check)


def gone(processes):
    return not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes)


def works(api):
    return api.run("apriori", api.upload([["a", "b"]]), min_count=1)["n_rules"] == 2


def test_a_long_job_blocks_nothing_and_cancel_kills_its_runner(deployment):
    api = deployment.api
    job = endless(api)
    running(api, job)
    assert works(api)
    problem(api.delete(f"/v1/jobs/{job['id']}"), 409, "job_active")
    problem(api.delete(f"/v1/datasets/{job['dataset_id']}"), 409, "dataset_in_use")
    runners = deployment.host.children()
    assert ok(api.post(f"/v1/jobs/{job['id']}/cancel"))["state"] == "cancelled"
    eventually(lambda: any(gone([runner]) for runner in runners))
    assert works(api)


def test_a_job_past_its_time_or_memory_fails_with_the_limit_and_the_worker_lives(api):
    slow = api.finish("jobs", endless(api, {"max_seconds": 0.5}))
    large = api.job("apriori", api.upload([list("abcdefghijklmnopqrstuv")]), {"max_memory_mb": 50}, min_count=1)
    many = api.job("apriori", api.upload([list("abc")]), {"max_results": 8}, min_count=1)
    for job, limit in ((slow, "max_seconds"), (large, "max_memory_mb"), (many, "max_results")):
        assert (job["state"], job["error"]["code"], job["attempt"]) == ("failed", "limit_exceeded", 1)
        assert limit in job["error"]["detail"]
    assert works(api)


@pytest.mark.parametrize("on_postgres", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_job_survives_the_death_of_its_runner_and_of_its_worker(request, tmp_path, on_postgres):
    postgres = request.getfixturevalue("postgres") if on_postgres else None
    with Deployment(tmp_path, postgres, lease_seconds=2, max_attempts=3, threads=1) as deployment:
        api, host = deployment.api, deployment.host
        job = endless(api)
        running(api, job)
        for runner in host.children():
            runner.kill()
        for attempt, how in ((2, signal.SIGTERM), (3, signal.SIGKILL)):
            running(api, job, attempt)
            runners = host.children()
            assert host.stop(how) == (0 if how == signal.SIGTERM else -how)
            eventually(lambda runners=runners: gone(runners))
            host.start()
            deployment.wait()
        running(api, job, 4)  # the clean stop did not count against its three attempts
        for runner in host.children():
            runner.kill()
        assert api.finish("jobs", job)["error"]["code"] == "worker_lost"
        assert works(api)


def test_a_large_runner_is_replaced_once_it_has_rested(tmp_path, monkeypatch):
    runners = pool.RunnerPool(Settings(data_dir=tmp_path))
    try:
        first = runners.take()
        runners.give_back(first, reusable=True)
        monkeypatch.setattr(pool, "RETIRE_BYTES", 0)
        runners.replace_unfit()
        assert first.process.poll() is None
        monkeypatch.setattr(pool, "RETIRE_SECONDS", 0)
        runners.replace_unfit()
        second = runners.take()
        runners.give_back(second, reusable=True)
        assert first.process.poll() is not None and second.process.poll() is None
    finally:
        runners.close()
