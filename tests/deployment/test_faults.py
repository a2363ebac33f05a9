"""Jobs while servers die. RULEMINE_FAULT_JOBS=2000 runs the long form, which repeats the faults."""

import os
import random
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import httpx
import psutil
import pytest
import sqlalchemy as sa

from core.jobs.examples import customers_csv
from core.store.database import Database
from tests.client import ok, problem
from tests.servers import Deployment, Postgres, eventually
from tests.support import read, rules_of, run

N_JOBS = int(os.environ.get("RULEMINE_FAULT_JOBS", 40))
LEASE = 2
_rng = random.Random(0)
FILES = {
    "baskets": "".join(",".join(f"i{i}" for i in range(22) if _rng.random() < 0.6) + "\n" for _ in range(3000)),
    "table": customers_csv(),
}
JOBS = [
    ("baskets", "apriori", {"min_support": 0.06, "min_confidence": 0.6}),
    ("baskets", "apriori", {"min_support": 0.04, "min_confidence": 0.62}),
    ("table", "significant", {"target": "churned", "shards": 3}),
    ("table", "train", {"target": "churned", "method": "cba", "folds": 2}),
]


@cache
def expected(number):
    name, kind, params = JOBS[number]
    rules = rules_of(run(kind, read(FILES[name], layout=name)[0], **params))
    return len(rules), rules[:20], rules[-20:]


def retry(call):
    """Call again, as a careful client does, until there is an answer that is no outage."""

    def attempt():
        with suppress(httpx.TransportError):
            return (answer := call()).status_code != 503 and [ok(answer)]

    return eventually(attempt, 120)[0]


def restart(process, how=signal.SIGKILL):
    process.stop(how)
    process.start()


def kill_runners(deployment):
    for runner in deployment.host.children():
        with suppress(psutil.NoSuchProcess):
            runner.kill()


def freeze(deployment):
    worker = deployment.workers[-1]
    frozen = [psutil.Process(worker.popen.pid), *worker.children()]
    for process in frozen:
        process.suspend()
    time.sleep(LEASE + 2)
    for process in frozen:
        process.resume()


def freeze_runners(deployment):
    """Nothing thaws them, so the worker must notice."""
    for runner in deployment.workers[-1].children():
        with suppress(psutil.NoSuchProcess):
            runner.suspend()


def flush(deployment):
    with socket.create_connection(("127.0.0.1", deployment.redis.port)) as connection:
        connection.sendall(b"FLUSHALL\r\n")
        assert connection.recv(5) == b"+OK\r\n"


def list_all(api, resource):
    entries, params = [], {"limit": 1000}
    while True:
        page = retry(lambda: api.get(f"/v1/{resource}", params=params))
        entries += page[resource]
        if not page["next_cursor"]:
            return entries
        params["cursor"] = page["next_cursor"]


def have_ended(jobs):
    return all(job["state"] not in ("queued", "running") for job in jobs)


def let_jobs_end(api):
    """Without this pause, repeated faults would hit the oldest job until it has used up its `max_attempts`."""
    eventually(lambda: have_ended(list_all(api, "jobs")), 240)


def summary(api, ruleset):
    path = f"/v1/rulesets/{ruleset['id']}/rules"
    first, last = (retry(lambda s=s: api.get(path, params={"limit": 20, "sort": s})) for s in ("rank", "-rank"))
    return last["total"], first["rules"], last["rules"][::-1]


def storm(deployment, faults, n_jobs):
    """Submit a few jobs before each fault, and read every rule set as soon as it is listed."""
    api = deployment.api
    numbers = {}  # by job id: its place in JOBS
    seen = {}  # by rule set id: its summary when it was first listed
    datasets = {name: api.upload(text, layout=name)["id"] for name, text in FILES.items()}

    def submit(number):
        name, kind, params = JOBS[number % len(JOBS)]
        body = {"kind": kind, "dataset_id": datasets[name], "params": params}
        headers = {"Idempotency-Key": str(number)}
        numbers[retry(lambda: api.post("/v1/jobs", json=body, headers=headers))["id"]] = number % len(JOBS)

    def look():
        for ruleset in list_all(api, "rulesets"):
            seen[ruleset["id"]] = seen.get(ruleset["id"]) or summary(api, ruleset)

    for turn, fault in enumerate(faults):
        with ThreadPoolExecutor(2) as pool:
            sent = [pool.submit(submit, number) for number in range(turn, n_jobs, len(faults))]
            eventually(lambda: retry(lambda: api.get("/v1/jobs?state=running"))["jobs"] or all(f.done() for f in sent))  # noqa: B023
            fault()
        for future in sent:
            future.result()  # raises what the submission raised
        look()

    def ended():
        look()
        jobs = list_all(api, "jobs")
        return have_ended(jobs) and jobs

    jobs = eventually(ended, max(240, n_jobs))
    look()
    assert [job["error"] for job in jobs if job["error"]] == []
    assert len(jobs) == len(numbers) == len(seen) == n_jobs
    for job in jobs:
        assert seen[job["result"]["ruleset_id"]] == expected(numbers[job["id"]])
    assert any(job["attempt"] > 1 for job in jobs), "no fault hit a job"

    db = Database(deployment.database_url)
    left_over = sa.text("SELECT (SELECT count(*) FROM blobs WHERE NOT kept) + (SELECT count(parent_id) FROM jobs)")

    def is_clean():
        with db.read() as connection:
            return connection.scalar(left_over) == 0

    eventually(is_clean)
    db.close()


def test_every_job_ends_once_with_the_right_rules_whatever_dies(tmp_path):
    postgres = Postgres()  # its own, since it is restarted
    try:
        with Deployment(tmp_path, postgres, n_workers=2, lease_seconds=LEASE, threads=1, concurrency=1) as deployment:
            faults = [
                lambda: kill_runners(deployment),
                lambda: freeze(deployment),
                lambda: freeze_runners(deployment),
                lambda: restart(deployment.workers[0]),
                lambda: flush(deployment),
                lambda: restart(deployment.server),
                lambda: restart(deployment.redis.process),
                lambda: restart(postgres.process, signal.SIGQUIT),
            ]
            storm(deployment, faults * max(1, N_JOBS // 200), N_JOBS)
            check_outages(deployment, postgres)
    finally:
        postgres.close()


def check_outages(deployment, postgres):
    api = deployment.api
    dataset = api.upload(FILES["table"])
    model = api.run("train", dataset, target="churned", method="cba")
    deployment.redis.process.stop(signal.SIGKILL)
    job = ok(api.submit("top_rules", dataset))
    assert api.predict(model, {"calls": 9})[0]["label"] == "yes" and ok(api.get("/readyz"))["broker"] == "down"
    deployment.redis.process.start()
    assert api.finish("jobs", job)["state"] == "succeeded"

    postgres.process.stop(signal.SIGINT)
    for path in ("/v1/jobs", "/readyz"):
        problem(api.get(path), 503, "database_unavailable")
    assert ok(api.get("/healthz")) and "rulemine_database_up 0" in api.get("/metrics").text
    postgres.process.start()
    retry(lambda: api.get("/readyz"))
    assert api.run("top_rules", dataset)["n_rules"]


@pytest.mark.long
def test_the_embedded_service_recovers_in_the_same_way(tmp_path):
    with Deployment(tmp_path, lease_seconds=LEASE) as deployment:
        faults = [
            lambda: kill_runners(deployment),
            lambda: restart(deployment.server),
            lambda: let_jobs_end(deployment.api),
        ]
        storm(deployment, faults * max(1, N_JOBS // 100), N_JOBS // 2)
