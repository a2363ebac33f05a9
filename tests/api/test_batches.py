"""Batches, idempotency keys, and jobs that are split among workers."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.jobs.examples import customers_csv, orders_csv
from tests.client import ok, problem
from tests.deployment.test_supervision import endless, works
from tests.servers import eventually
from tests.support import read, rules_of, run

ORDER_LINES = {"basket_column": "order", "item_column": "product"}


def test_a_grid_is_a_batch_with_a_table_to_compare(api):
    job = {
        "kind": "train",
        "dataset_id": api.upload(customers_csv())["id"],
        "params": {"target": "churned", "folds": 2},
    }
    grid = {"method": ["cba", "cmar"], "options.min_support": [0.01, 0.3]}
    batch = ok(api.post("/v1/batches?wait=60", json={"job": job, "grid": grid}))
    assert (batch["state"], batch["counts"]) == ("succeeded", {"succeeded": 4})
    path = f"/v1/batches/{batch['id']}"
    rows = ok(api.get(f"{path}/summary"))["rows"]
    assert [(row["method"], row["options.min_support"]) for row in rows] == [
        (m, s) for m in grid["method"] for s in (0.01, 0.3)
    ]
    assert [row["accuracy"] for row in rows] == [job["result"]["evaluation"]["accuracy"] for job in batch["jobs"]]
    assert [row["job_id"] for row in csv.DictReader(api.get(f"{path}/summary?format=csv").text.splitlines())] == [
        job["id"] for job in batch["jobs"]
    ]
    assert ok(api.get("/v1/batches"))["batches"][0]["counts"] == batch["counts"]
    assert api.delete(path).status_code == 204
    problem(api.get(f"/v1/jobs/{rows[0]['job_id']}"), 404)


def test_a_batch_is_accepted_whole_or_not_at_all(api):
    dataset = api.upload([["a", "b"]])
    good = {"kind": "apriori", "dataset_id": dataset["id"], "params": {"min_count": 1}}
    bad = good | {"params": {"min_count": 1, "exclude_items": ["z"]}}
    assert "Job 2" in problem(api.post("/v1/batches", json={"jobs": [good, bad]}), 422, "unknown_item")
    assert "min_count" in problem(api.post("/v1/batches", json={"job": good, "grid": {"min_count": [1, 0]}}), 422)
    vast = {"job": good, "grid": {name: list(range(1, 1000)) for name in ("min_count", "max_length", "min_lift")}}
    assert "max_batch_jobs" in problem(api.post("/v1/batches", json=vast), 413)
    assert ok(api.get("/v1/jobs", params={"dataset_id": dataset["id"]}))["jobs"] == []
    mixed = ok(api.post("/v1/batches?wait=60", json={"jobs": [good, good | {"limits": {"max_results": 1}}]}))
    assert (mixed["state"], mixed["counts"]) == ("failed", {"succeeded": 1, "failed": 1})


def test_a_long_batch_holds_up_nothing_and_is_cancelled_whole(distributed):
    api = distributed.api
    job = ok(api.post(f"/v1/jobs/{endless(api)['id']}/cancel"))
    batch = ok(api.post("/v1/batches", json={"jobs": [{k: job[k] for k in ("kind", "dataset_id", "params")}] * 20}))
    path = f"/v1/batches/{batch['id']}"
    eventually(lambda: ok(api.get(path))["state"] == "running")
    assert works(api) and api.run("significant", api.upload(customers_csv()), target="churned", shards=2)
    problem(api.delete(path), 409)
    assert ok(api.post(f"{path}/cancel"))["counts"] == {"cancelled": 20}


def test_a_request_that_is_sent_again_makes_nothing_new(api):
    headers = {"Idempotency-Key": "nightly"}
    first, again = (ok(api.post("/v1/datasets?wait=60", content="[[1, 2]]", headers=headers)) for _ in range(2))
    assert first == again
    problem(api.post("/v1/datasets", content="[[1, 3]]", headers=headers), 422, "idempotency_key_reused")
    job = {"kind": "apriori", "dataset_id": first["id"], "params": {"min_count": 1}}
    for path, body in (("/v1/jobs", job), ("/v1/batches", {"jobs": [job]})):
        with ThreadPoolExecutor(8) as pool:
            answers = [pool.submit(api.post, path, json=body, headers=headers) for _ in range(8)]
        assert len({ok(answer.result())["id"] for answer in answers}) == 1
    assert len(ok(api.get("/v1/jobs", params={"dataset_id": first["id"]}))["jobs"]) == 2
    problem(api.post("/v1/jobs", json=job | {"kind": "itemsets"}, headers=headers), 422, "idempotency_key_reused")


@pytest.mark.parametrize("params", [{}, {"correction": "bh"}, {"correction": "holdout"}, {"search": "gated"}])
def test_shards_together_find_what_one_search_does(params):
    searches = (customers_csv(), {}, {"target": "churned"}), (orders_csv(), ORDER_LINES, {"max_antecedent_length": 2})
    for text, options, more in searches:
        whole, *split = (run("significant", read(text, **options)[0], shards=n, **params, **more) for n in (1, 2, 7))
        assert all((rules_of(each), each.result) == (rules_of(whole), whole.result) for each in split)
        assert whole.result.n_rules


def test_split_jobs_give_the_results_of_whole_ones(api):
    dataset = api.upload(customers_csv())
    whole, split = (api.run("significant", dataset, target="churned", shards=n) for n in (1, 3))
    assert api.rules(whole) == api.rules(split) and whole["n_candidates"] == split["n_candidates"]
    whole, split = (api.run("train", dataset, target="churned", method="significant", folds=n) for n in (None, 3))
    in_memory = run("train", read(customers_csv())[0], target="churned", method="significant", folds=3).result
    assert api.rules(whole) == api.rules(split) and split["evaluation"] == in_memory.evaluation.model_dump()
    failed = api.job("train", dataset, {"max_results": 1}, target="churned", method="cba", folds=3)
    assert (failed["state"], failed["error"]["code"]) == ("failed", "limit_exceeded")
