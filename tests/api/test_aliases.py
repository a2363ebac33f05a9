import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from core.jobs.examples import customers_csv
from tests.client import ok, problem


def point(api, name, result):
    return api.put(f"/v1/aliases/{name}", json={"ruleset_id": result["ruleset_id"]})


def test_an_alias_works_wherever_an_id_does_and_protects_its_rule_set(api):
    dataset = api.upload(customers_csv())
    model, named = api.run("train", dataset, target="churned", method="cba"), {"ruleset_id": "churn.v1"}
    alias = ok(point(api, "churn.v1", model))
    assert alias == ok(api.get("/v1/aliases/churn.v1")) and alias in ok(api.get("/v1/aliases"))["aliases"]
    assert ok(api.get("/v1/rulesets/churn.v1"))["id"] == model["ruleset_id"]
    assert api.rules(named) == api.rules(model) and api.export(named) == api.export(model)
    assert api.job("predict", dataset, ruleset_id="churn.v1")["params"]["ruleset_id"] == model["ruleset_id"]
    for key in ("churn.v1", model["ruleset_id"]):
        assert "churn.v1" in problem(api.delete(f"/v1/rulesets/{key}"), 409, "ruleset_in_use")
    for name in ("rs_1", "-x", "a b", "x" * 101):
        problem(point(api, name, model), 422)
    problem(point(api, "churn.v1", {"ruleset_id": "rs_none"}), 404)
    assert api.predict(named, {"calls": 9})[0]["label"] == "yes"
    assert api.delete("/v1/aliases/churn.v1").status_code == 204
    problem(api.post("/v1/rulesets/churn.v1/predict", json={"rows": []}), 404)
    assert api.delete(f"/v1/rulesets/{model['ruleset_id']}").status_code == 204


def test_no_request_fails_while_an_alias_moves_and_the_old_rules_are_deleted(api):
    dataset, done = api.upload([["tea", "jam"]]), threading.Event()
    models = [api.run("apriori", dataset, min_count=1) for _ in range(5)]
    ok(point(api, "moving", models[0]))

    def served_by():
        return ok(api.post("/v1/rulesets/moving/recommend", json={"baskets": [["tea"]]}))["ruleset_id"]

    def keep_asking():
        return {served_by() for _ in iter(done.is_set, True)}

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for old, new in pairwise(models):
                ok(point(api, "moving", new))
                assert served_by() == new["ruleset_id"]
                assert api.delete(f"/v1/rulesets/{old['ruleset_id']}").status_code == 204
        finally:
            done.set()
    assert all(len(client.result()) > 1 for client in clients)
