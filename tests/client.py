"""The API as the tests call it."""

import json
import random
from pathlib import Path

import httpx


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def ok(response):
    assert response.is_success, response.text
    return strict_json(response.text)


def problem(response, status, code=None):
    """The detail of an answer that must be this problem."""
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    assert code in (None, response.json()["code"]), response.text
    return response.json()["detail"]


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, timeout=90, trust_env=False, headers=headers)

    def send_file(self, data, **options):
        if isinstance(data, list):
            data = json.dumps(data)
        content = data.read_bytes() if isinstance(data, Path) else data
        return self.post("/v1/datasets", params={"wait": 60} | options, content=content)

    def upload(self, data, **options):
        return self.finish("datasets", ok(self.send_file(data, **options)))

    def finish(self, resource, entry):
        for _ in range(2):
            if entry["state"] in ("reading", "queued", "running"):
                entry = ok(self.get(f"/v1/{resource}/{entry['id']}", params={"wait": 60}))
        return entry

    def submit(self, kind, dataset, limits=None, wait=0, **params):
        body = {"kind": kind, "dataset_id": dataset["id"], "params": params, "limits": limits or {}}
        return self.post("/v1/jobs", params={"wait": wait}, json=body)

    def job(self, kind, dataset, limits=None, **params):
        return self.finish("jobs", ok(self.submit(kind, dataset, limits, wait=60, **params)))

    def run(self, kind, dataset, **params):
        """The result of a job that must succeed."""
        job = self.job(kind, dataset, **params)
        assert job["state"] == "succeeded", job["error"]
        return job["result"] | {"job_id": job["id"]}

    def lines(self, path, **params):
        response = self.get(path, params=params)
        assert response.is_success, response.text
        return [strict_json(line) for line in response.text.split("\n") if line]

    def output(self, result):
        return self.lines(f"/v1/jobs/{result['job_id']}/output")

    def export(self, result, **params):
        return self.lines(f"/v1/rulesets/{result['ruleset_id']}/export", **params)

    def rules(self, result, **params):
        return ok(self.get(f"/v1/rulesets/{result['ruleset_id']}/rules", params={"limit": 1000} | params))["rules"]

    def items(self, dataset):
        listed = ok(self.get(f"/v1/datasets/{dataset['id']}/items", params={"limit": 1000}))["items"]
        return {entry["item"]: entry["count"] for entry in listed}

    def predict(self, result, *rows, **options):
        body = {"baskets" if isinstance(rows[0], list) else "rows": rows} | options
        return ok(self.post(f"/v1/rulesets/{result['ruleset_id']}/predict", json=body))["predictions"]

    def recommend(self, result, *baskets, **options):
        return ok(self.post(f"/v1/rulesets/{result['ruleset_id']}/recommend", json={"baskets": baskets} | options))[
            "results"
        ]


def by_text(rules):
    """{"a, b => c": rule}"""
    return {f"{', '.join(rule['antecedent'])} => {', '.join(rule['consequent'])}": rule for rule in rules}


def warnings(entry):
    return {warning["code"]: warning for warning in entry["warnings"]}


def repeat(*groups):
    """repeat("a b", 2, "c", 1) is two baskets of a and b, and one of c."""
    return [text.split() for text, times in zip(groups[::2], groups[1::2], strict=True) for _ in range(times)]


def table(header, *groups):
    """table("x,y", "1,a", 2) is a file of that header and two such rows."""
    return header + "\n" + "".join(f"{row}\n" * times for row, times in zip(groups[::2], groups[1::2], strict=True))


def endless_baskets():
    """So dense that listing their maximal itemsets at support 0.3 takes hours."""
    rng = random.Random(0)
    return [[item for item in range(150) if rng.random() < 0.9] for _ in range(20_000)]
