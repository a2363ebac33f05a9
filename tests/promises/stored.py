"""Records what a release stores and answers: `python -m tests.promises.stored FOLDER`, once for each format version.

A recording is never made again, since later releases must open what was really written.
"""

import gzip
import json
import sqlite3
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from core.classifiers import METHODS
from core.jobs.examples import customers_csv, orders_csv, sales_csv
from tests.client import Api, ok, table
from tests.servers import Deployment

ROWS = [
    {"plan": "monthly", "months": 3, "calls": 1, "region": "east"},
    {"plan": "yearly", "months": "40", "calls": 0, "region": "nowhere"},
    {"plan": "yearly", "months": None, "calls": 8},
]
DATED = table("day,price,n", "2024-01-31,1.5,2", 3, "2024-02-29,,1", 2, "2024-03-31,4,5", 1)


def fill(api):
    """Store some of everything. Returns the requests that read it, and jobs that can be run on it."""
    customers, dated = (
        api.upload(customers_csv(150), name="customers", tag=["a", "b"]),
        api.upload(DATED, weight_column="n"),
    )
    orders = api.upload(orders_csv(150), basket_column="order", item_column="product", label_column="product")
    jobs = [
        ("apriori", orders, {"min_support": 0.1, "where": {"country": ["France", "Italy"]}}),
        ("apriori", dated, {"min_count": 1, "missing_as_value": True, "discretize": {"bins": 2}}),
        ("itemsets", orders, {"min_support": 0.15}),
        ("significant", customers, {"target": "churned"}),
        ("top_rules", orders, {"k": 5, "by": "fisher"}),
        ("weka_apriori", customers, {"options": "-N 3 -C 0.8"}),
        ("describe_clusters", customers, {"k": 2}),
        ("train", customers, {"target": "churned", "folds": 2, "threshold": {"budget": 0.2}}),
        *(("train", customers, {"target": "churned", "method": method}) for method in METHODS),
    ]
    roles = {"basket_column": "order", "item_column": "product"}
    history, newer = (api.upload(sales_csv(n_customers), **roles) for n_customers in (40, 10))
    whole = api.run("append", history, dataset_ids=[newer["id"]], keep_days=200, time_column="time")
    api.delete(f"/v1/datasets/{history['id']}")
    jobs.insert(
        0,
        (
            "apriori",
            {"id": whole["dataset_id"]},
            {"min_support": 0.1, "price_column": "price", "quantity_column": "quantity"},
        ),
    )
    results = [api.run(kind, dataset, **params) for kind, dataset, params in jobs]
    for served in (results[-1], results[-len(METHODS)]):
        ok(api.put("/v1/aliases/churn", json={"ruleset_id": served["ruleset_id"]}))
    results += [api.run(kind, orders) for kind in ("recommender", "findings")]
    results += [api.run(kind, customers, ruleset_id="churn", where={"calls": 4}) for kind in ("predict", "evaluate")]
    added = {"antecedent": ["region in {east, west}", "months=(10, 30]"]}
    results.append(api.run("refit", customers, ruleset_id="churn", drop=[2], add=[added]))
    grid = {"job": {"kind": "top_rules", "dataset_id": orders["id"]}, "grid": {"k": [1, 2]}}
    batch = ok(api.post("/v1/batches?wait=60", json=grid))

    lists = ("jobs", "rulesets", "aliases", "aliases/churn/history", "datasets?tag=a", f"batches/{batch['id']}/summary")
    requests = [(f"/v1/{name}", None) for name in lists]
    for dataset in ok(api.get("/v1/datasets"))["datasets"]:
        requests += [(f"/v1/datasets/{dataset['id']}{more}", None) for more in ("", "/items")]
    for result in results:
        if "ruleset_id" not in result:
            requests.append((f"/v1/jobs/{result['job_id']}/output", None))
            continue
        path = f"/v1/rulesets/{result['ruleset_id']}"
        is_classifier = ok(api.get(path))["classifier"]
        use = ("predict", {"rows": ROWS}) if is_classifier else ("recommend", {"baskets": [["pasta"], ["price=4"]]})
        requests += [(f"{path}/export", None), (f"{path}/{use[0]}", use[1])]
    again = [
        [kind, data, params, result["n_rules"]]
        for (kind, data, params), result in zip(jobs[:3], results[:3], strict=True)
    ]
    return [*requests, ("/v1/rulesets/churn/predict", {"rows": ROWS})], again


def answer(api, path, body):
    response = api.post(path, json=body) if body else api.get(path)
    assert response.is_success, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def record(folder):
    folder.mkdir()
    with TemporaryDirectory() as scratch, Deployment(scratch) as deployment:
        key = deployment.run("keys", "create", "recorded", "--scope", "write", "--workspace", "team").stdout.strip()
        api = Api(deployment.url, key)
        requests, jobs = fill(api)
        answers = [[path, body, answer(api, path, body)] for path, body in requests]
        (folder / "churn.rulemine").write_bytes(api.get("/v1/rulesets/churn/export?format=rulemine").content)
        deployment.close()
        copy = Path(scratch, "copy.db")
        sqlite3.connect(Path(scratch, "rulemine-data", "rulemine.db")).execute("VACUUM INTO ?", [str(copy)])
        (folder / "rulemine.db.gz").write_bytes(gzip.compress(copy.read_bytes()))
    described = {"key": key, "answers": answers, "jobs": jobs}
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(described).encode()))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
