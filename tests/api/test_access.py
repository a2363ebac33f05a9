"""Keys, the doors that are shut without one, the limits on requests, and what logs and metrics tell."""

import gzip
import json
import re
import threading
from itertools import repeat

import psutil

from tests.client import Api, ok, problem
from tests.servers import eventually


def test_every_route_checks_the_key_before_anything_else(locked):
    paths = ok(locked.api.get("/openapi.json"))["paths"]
    routes = [(m.upper(), re.sub("{.*?}", "x", path)) for path in paths for m in paths[path] if path.startswith("/v1")]
    assert len(routes) > 20
    callers = {name: Api(locked.url, key) for name, key in (locked.keys | {"none": None, "wrong": "rm_x"}).items()}
    for method, path in [*routes, ("GET", "/v1/nothing")]:
        needed = "read" if method == "GET" else "predict" if path.endswith(("predict", "recommend")) else "write"
        for name, api in callers.items():
            answer = api.request(method, path + "?junk=1", content="{")
            if name in ("none", "wrong", "gone"):
                assert problem(answer, 401) and answer.headers["www-authenticate"] == "Bearer"
            else:
                assert answer.status_code in ((404, 422) if name in (needed, "write") else (403,)), (method, path, name)
    assert ok(callers["none"].get("/readyz", headers={"Host": "rules.example"}))


def test_keys_are_neither_stored_nor_listed_nor_logged(locked):
    api = locked.api
    result = api.run("apriori", api.upload([["secretitem", "b"]], name="secretname"), min_count=1)
    answer = api.get(f"/v1/rulesets/{result['ruleset_id']}/rules?item=secretitem", headers={"X-Request-ID": "r-17"})
    listed = locked.run("keys", "list").stdout
    assert answer.headers["x-request-id"] == "r-17" and re.search("gone.*revoked", listed)
    log = eventually(
        lambda: (text := locked.server.log.read_text()).count(result["job_id"]) > 1 and "r-17" in text and text
    )
    entries = [json.loads(line) for line in log.splitlines()[1:]]
    assert any(entry.get("job_id") == result["job_id"] and "request_id" in entry for entry in entries)
    stored = b"".join(path.read_bytes() for path in (locked.folder / "rulemine-data").iterdir()).decode("latin-1")
    assert "secret" not in log and not any(key in log + listed + stored for key in locked.keys.values())
    metrics = api.get("/metrics").text
    assert 'rulemine_jobs{kind="apriori",state="succeeded"}' in metrics and "rulemine_workers 1" in metrics
    assert 'route="/v1/rulesets/{ruleset_id}/rules",status="200"' in metrics


def test_a_key_past_its_rate_is_refused_and_others_are_not(locked):
    hasty = Api(locked.url, locked.keys["predict"])
    answers = (hasty.post("/v1/rulesets/x/predict") for _ in range(5000))
    refused = next(answer for answer in answers if answer.status_code == 429)
    assert "max_requests_per_second" in problem(refused, 429) and refused.headers["retry-after"]
    ok(locked.api.get("/v1/jobs"))


def test_the_queue_and_files_have_limits(locked):
    api = locked.api
    job = {"kind": "apriori", "dataset_id": api.upload([["a"]])["id"], "params": {"min_count": 1}}
    assert "max_queue_length" in problem(api.post("/v1/batches", json={"jobs": [job] * 4}), 429)
    assert "max_decompressed_bytes" in problem(api.send_file(gzip.compress(b"a,b\n" * 10**7)), 413)


def test_an_upload_is_streamed_and_refused_past_its_limit(locked):
    server, sizes, done = psutil.Process(locked.server.popen.pid), [], threading.Event()

    def watch():
        while not done.wait(0.01):
            sizes.append(server.memory_info().rss)

    threading.Thread(target=watch).start()
    answer = locked.api.post("/v1/datasets", content=repeat(b"a,b\n" * 250_000, 301))
    done.set()
    assert "max_upload_bytes" in problem(answer, 413) and max(sizes) - sizes[0] < 100e6


def test_a_key_for_a_database_that_did_not_exist_comes_with_a_notice(embedded, tmp_path):
    create = ["keys", "create", "--scope", "read", "--data-dir", tmp_path / "elsewhere"]
    assert "no database in" in embedded.run(*create, "first").stderr
    assert embedded.run(*create, "second").stderr == ""


def test_without_a_key_only_this_machine_is_served(embedded):
    api = embedded.api
    for path in ("/v1/jobs", "/openapi.json"):
        for host in ("rules.example", "127.0.0.1.example", "localhost@rules.example", "["):
            problem(api.get(path, headers={"Host": host}), 400, "foreign_host")
        for origin in ("http://rules.example", "null", "http://localhost:1"):
            problem(api.get(path, headers={"Origin": origin}), 403, "foreign_origin")
        problem(api.get(path, headers={"X-Forwarded-For": "192.0.2.1"}), 403, "foreign_client")
        ok(api.get(path, headers={"Origin": embedded.url, "Host": f"localhost:{embedded.port}"}))
    refused = embedded.run("serve", "--host", "0.0.0.0", "--port", 0, check=False)
    assert refused.returncode == 1 and "keys create" in refused.stderr
