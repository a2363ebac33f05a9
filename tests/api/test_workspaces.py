"""One workspace sees nothing of another, on any route."""

import re

import pytest

from core.jobs.examples import customers_csv, orders_csv
from tests.client import Api, ok, problem
from tests.servers import Deployment

LISTS = ["datasets", "jobs", "batches", "rulesets", "aliases"]
ROW = {"plan": "monthly", "months": 3, "calls": 9}
# By the last step of a route's path.
BODIES = {"predict": {"rows": [ROW]}, "recommend": {"baskets": [["pasta"]]}}


@pytest.fixture(scope="module", params=[pytest.param("sqlite", marks=pytest.mark.long), "postgres"])
def teams(request, tmp_path_factory):
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    with Deployment(tmp_path_factory.mktemp("teams"), postgres) as deployment:
        deployment.before_keys = deployment.api.upload([["a", "b"]])
        # This one is made by the command, so that --workspace is tested too.
        red_key = deployment.run("keys", "create", "red", "--scope", "write", "--workspace", "red").stdout.strip()
        deployment.red = Api(deployment.url, red_key)
        deployment.blue = Api(deployment.url, deployment.add_key("blue", "write", workspace="blue"))
        deployment.default = Api(deployment.url, deployment.add_key("default", "write"))
        yield deployment


@pytest.fixture(scope="module")
def reds(teams):
    """An id of the red team's for each parameter of a path."""
    api = teams.red
    dataset = api.upload(customers_csv())
    model = api.run("train", dataset, target="churned", method="cba")
    scored = api.run("predict", dataset, ruleset_id=model["ruleset_id"])
    job = {"kind": "top_rules", "dataset_id": dataset["id"]}
    batch = ok(api.post("/v1/batches?wait=60", json={"jobs": [job]}))
    earlier = api.run("top_rules", dataset)
    for ruleset in (earlier, model):
        ok(api.put("/v1/aliases/churn", json={"ruleset_id": ruleset["ruleset_id"]}))
    for name in ("churn", model["ruleset_id"]):
        assert api.predict({"ruleset_id": name}, ROW)  # so that it is in every cache
    return {
        "dataset_id": [dataset["id"]],
        "job_id": [scored["job_id"]],
        "batch_id": [batch["id"]],
        "ruleset_id": [model["ruleset_id"], "churn"],
        "name": ["churn"],
    }


def everything(api):
    return {resource: ok(api.get(f"/v1/{resource}"))[resource] for resource in LISTS}


def test_another_workspaces_id_is_not_found_on_any_route(teams, reds):
    before = everything(teams.red)
    n_checked = 0
    for pattern, operations in ok(teams.red.get("/openapi.json"))["paths"].items():
        for parameter in re.findall(r"{(\w+)}", pattern):
            for method in operations:
                body = BODIES.get(pattern.split("/")[-1])
                if method == "patch":
                    body = {"name": "taken"}
                if method == "put":
                    body = {"ruleset_id": reds["ruleset_id"][0]}
                for value in reds[parameter]:
                    path = pattern.format(**{parameter: value})
                    problem(teams.blue.request(method, path, json=body), 404)
                    if method == "get":
                        assert teams.red.get(path).status_code == 200, path
                    n_checked += 1
    assert n_checked >= 30
    assert everything(teams.red) == before


def test_the_routes_without_an_id_are_the_lists_and_they_hold_nothing_foreign(teams, reds):
    paths = ok(teams.red.get("/openapi.json"))["paths"]
    assert {path for path in paths if path.startswith("/v1") and "{" not in path} == {f"/v1/{name}" for name in LISTS}
    reds_own = everything(teams.red)
    blues_own = everything(teams.blue)
    for resource in LISTS:
        assert reds_own[resource]
        assert not [entry for entry in reds_own[resource] if entry in blues_own[resource]]
    for name in ("dataset_id", "batch_id"):
        assert ok(teams.red.get("/v1/jobs", params={name: reds[name][0]}))["jobs"]
        assert ok(teams.blue.get("/v1/jobs", params={name: reds[name][0]}))["jobs"] == []


def test_a_job_cannot_name_what_is_anothers(teams, reds):
    blue = teams.blue
    customers = blue.upload(customers_csv())
    orders = blue.upload(orders_csv(), basket_column="order", item_column="product")
    own_model = blue.run("train", customers, target="churned", method="cba")["ruleset_id"]
    foreign = {"id": reds["dataset_id"][0]}
    problem(blue.submit("top_rules", foreign), 404)
    problem(blue.submit("join", orders, table_id=foreign["id"]), 404)
    problem(blue.post("/v1/batches", json={"jobs": [{"kind": "top_rules", "dataset_id": foreign["id"]}]}), 404)
    for name in reds["ruleset_id"]:
        for kind in ("predict", "evaluate", "refit"):
            problem(blue.submit(kind, customers, ruleset_id=name), 404)
        problem(blue.submit("evaluate", customers, ruleset_id=own_model, compare_with=name), 404)


def test_aliases_and_idempotency_keys_may_have_the_same_name_in_two_workspaces(teams):
    served = []
    for api in (teams.red, teams.blue):
        answer = api.post("/v1/datasets?wait=60", content='[["a", "b"]]', headers={"Idempotency-Key": "same"})
        mined = api.run("apriori", ok(answer), min_count=1)
        ok(api.put("/v1/aliases/shop", json={"ruleset_id": mined["ruleset_id"]}))
        served.append(mined["ruleset_id"])
    for api, ruleset_id in zip((teams.red, teams.blue), served, strict=True):
        assert ok(api.post("/v1/rulesets/shop/recommend", json={"baskets": [["a"]]}))["ruleset_id"] == ruleset_id
        assert [move["ruleset_id"] for move in ok(api.get("/v1/aliases/shop/history"))["moves"]] == [ruleset_id]


def test_an_imported_rule_set_belongs_to_the_importer(teams, reds):
    file = teams.red.get("/v1/rulesets/churn/export?format=rulemine").content
    path = f"/v1/rulesets/{ok(teams.blue.post('/v1/rulesets', content=file))['id']}"
    ok(teams.blue.get(path))
    problem(teams.red.get(path), 404)


def test_what_was_made_without_a_key_is_in_the_default_workspace(teams):
    path = f"/v1/datasets/{teams.before_keys['id']}"
    ok(teams.default.get(path))
    problem(teams.red.get(path), 404)


def test_a_move_of_an_alias_names_its_key(teams, reds):
    assert {move["key_name"] for move in ok(teams.red.get("/v1/aliases/churn/history"))["moves"]} == {"red"}


def test_the_operator_sees_each_workspaces_keys_and_space(teams, reds):
    keys = [line.split("\t") for line in teams.run("keys", "list").stdout.splitlines()]
    assert {(fields[1], fields[-1]) for fields in keys} == {("red", "red"), ("blue", "blue"), ("default", "default")}

    def usage():
        header, *lines = (line.split("\t") for line in teams.run("usage").stdout.splitlines())
        return {name: dict(zip(header[1:], map(int, numbers), strict=True)) for name, *numbers in lines}

    before = usage()
    listed = everything(teams.red)
    for resource in ("datasets", "rulesets", "jobs"):
        assert before["red"][resource] == len(listed[resource])
    teams.red.upload(customers_csv())
    after = usage()
    assert after["red"]["bytes"] > before["red"]["bytes"] > 0
    assert after["blue"] == before["blue"]
