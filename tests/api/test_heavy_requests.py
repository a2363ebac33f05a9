"""Requests that could hold up the others. `benchmarks/stalls.py` measures what they cost a prediction."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from core.jobs.examples import customers_csv
from tests.client import endless_baskets, ok, problem
from tests.servers import Deployment, eventually

ITEMS = [f"i{number}" for number in range(40)]
ROW = {"plan": "monthly", "months": 3, "calls": 9, "region": "east"}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Its cache holds the classifier, and not the rules."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "tmp").mkdir()
    with Deployment(
        folder, cache_mb=1, max_answer_bytes=10**6, environment={"TMPDIR": str(folder / "tmp")}
    ) as deployment:
        api = deployment.api
        deployment.model = api.run("train", api.upload(customers_csv()), target="churned", method="cba")
        deployment.rules = api.run("apriori", api.upload([ITEMS]), min_count=1, max_length=4)
        yield deployment


def path_of(result, verb):
    return f"/v1/rulesets/{result['ruleset_id']}/{verb}"


def gauge(api, name):
    [line] = [line for line in api.get("/metrics").text.splitlines() if line.startswith(f"{name} ")]
    return float(line.split()[1])


def n_ended(api, route):
    """How many requests to a route have ended."""
    lines = api.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if "seconds_count" in line and f'route="{route}"' in line)


def start_request(deployment, path):
    connection = socket.create_connection(("127.0.0.1", deployment.port))
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return connection


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"rows": [1] * 10**6}, 413, "too_many_rows"),
        ({"baskets": [[1] * 100_001]}, 413, "too_many_values"),
        ({"rows": [[]] * 300_000}, 413, "too_many_values"),
        ({"rows": [1] * 10_000}, 422, "invalid_parameter"),
        (dict.fromkeys(map(str, range(100_000))), 422, "invalid_parameter"),
    ],
)
def test_a_large_wrong_body_is_refused_for_one_reason(small, body, status, code):
    detail = problem(small.api.post(path_of(small.model, "predict"), json=body), status, code)
    assert detail.count("rows.") <= 1 and "not a known parameter" not in detail


def test_commas_and_brackets_in_text_are_not_counted_as_values(small):
    text = '\\"[{,' * 200_000 + "\\"
    assert small.api.recommend(small.rules, ["i0"], exclude=[text]) == small.api.recommend(small.rules, ["i0"])


def test_an_answer_is_bounded_in_items_and_in_bytes(small):
    path = path_of(small.rules, "recommend")
    too_many = small.api.post(path, json={"baskets": [["i0"]] * 3000, "limit": 1000})
    assert "not 120,000" in problem(too_many, 413, "answer_too_large")
    too_long = small.api.post(path, json={"baskets": [["i0"]] * 1000, "limit": 20})
    assert "max_answer_bytes" in problem(too_long, 413, "answer_too_large")


def test_an_answer_that_is_made_in_slices_is_that_of_its_rows_one_by_one(small):
    api = small.api
    rows = [ROW | {"calls": calls} for calls in range(11)]
    assert api.predict(small.model, *rows * 50) == [api.predict(small.model, row)[0] for row in rows] * 50
    baskets = [[item] for item in ITEMS[:12]]
    one_by_one = [api.recommend(small.rules, basket, limit=1000)[0] for basket in baskets]
    assert api.recommend(small.rules, *baskets, limit=1000) == one_by_one
    strict = api.post(
        path_of(small.model, "predict"), json={"rows": [ROW] * 600 + [ROW | {"plan": "?"}], "strict": True}
    )
    assert problem(strict, 422).startswith("Row 601 ")


def test_rules_that_are_too_large_for_the_cache_are_still_kept_while_they_are_served(small):
    assert small.api.recommend(small.rules, ["i0"])[0]["items"]
    assert gauge(small.api, "rulemine_overflow_bytes") > 1 << 20 >= gauge(small.api, "rulemine_cache_bytes")
    assert small.server.log.read_text().count("more than cache_mb") == 1


def test_those_who_wait_are_let_go_when_they_leave_and_answered_when_the_job_ends(small):
    api = small.api
    job = ok(api.submit("itemsets", api.upload(endless_baskets()), min_support=0.3, keep="maximal", max_length=9))
    route = "/v1/jobs/{job_id}"
    before = n_ended(api, route)
    clients = [start_request(small, f"/v1/jobs/{job['id']}?wait=60") for _ in range(60)]
    assert api.predict(small.model, ROW)
    for client in clients[:50]:
        client.close()
    eventually(lambda: n_ended(api, route) == before + 50, seconds=20)
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
    for client in clients[50:]:
        with client:
            client.settimeout(20)
            assert client.recv(100).startswith(b"HTTP/1.1 200")


def test_an_export_stops_and_leaves_no_file_when_its_client_leaves(small):
    def files():
        return [path for path in (small.folder / "tmp").iterdir() if not path.name.startswith("rulemine-")]

    with start_request(small, path_of(small.rules, "export?format=xlsx")):
        eventually(files)
    eventually(lambda: not files())
    ended = 'route="/v1/rulesets/{ruleset_id}/export",status="400"'  # It would be 200 if the file had been finished.
    eventually(lambda: ended in small.api.get("/metrics").text, seconds=10)
    open_files = psutil.Process(small.server.popen.pid).open_files()
    assert [file.path for file in open_files if str(small.folder / "tmp") in file.path] == []


def test_writers_that_wait_for_sqlite_leave_the_connections_to_readers(small):
    api = small.api
    path = f"/v1/rulesets/{small.model['ruleset_id']}"
    with (
        closing(sqlite3.connect(small.folder / "rulemine-data" / "rulemine.db")) as other,
        ThreadPoolExecutor(60) as pool,
    ):
        other.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(api.patch, path, content=json.dumps({"name": "new"})) for _ in range(60)]
        for _ in range(50):
            assert ok(api.get(path))["name"] is None
            assert api.predict(small.model, ROW)
        other.rollback()
    assert {ok(write.result())["name"] for write in writes} == {"new"}
