"""Names and tags, and the history of an alias."""

import uuid

from tests.client import ok, problem

BASKETS = [["a", "b"], ["a", "b", "c"]]


def found(api, resource, **filters):
    return [entry["id"] for entry in ok(api.get(f"/v1/{resource}", params=filters))[resource]]


def test_lists_are_filtered_by_name_and_tags(api):
    team = uuid.uuid4().hex
    made = []
    for name, tags in [(f"March 100% {team}", [team, "shop"]), (f"April {team}", [team])]:
        dataset = api.upload(BASKETS, name=name, tag=tags)
        body = {"kind": "apriori", "dataset_id": dataset["id"], "params": {"min_count": 1}, "name": name, "tags": tags}
        job = ok(api.post("/v1/jobs?wait=60", json=body))
        assert (dataset["name"], dataset["tags"]) == (job["name"], job["tags"]) == (name, tags)
        made.append({"datasets": dataset["id"], "jobs": job["id"], "rulesets": job["result"]["ruleset_id"]})

    for resource in ("datasets", "jobs", "rulesets"):
        march, april = (ids[resource] for ids in made)
        assert found(api, resource, tag=team) == [april, march]
        assert found(api, resource, tag=[team, "shop"]) == [march]
        assert found(api, resource, tag=team[:-1]) == []
        assert found(api, resource, name=f"April {team}") == [april]
        assert found(api, resource, name=team) == []
        assert found(api, resource, search=f"APRIL {team}") == [april]
        assert found(api, resource, search="%", tag=team) == [march]

        path = f"/v1/{resource}/{april}"
        renamed = ok(api.patch(path, json={"name": "May"}))
        assert (renamed["name"], renamed["tags"]) == ("May", [team])
        retagged = ok(api.patch(path, json={"tags": ["old", "old"]}))
        assert (retagged["name"], retagged["tags"]) == ("May", ["old"])
        assert ok(api.patch(path, json={"name": None})) == ok(api.get(path))
        assert found(api, resource, tag=team) == [march]
        problem(api.patch(path, json={"tags": [""]}), 422)


def test_an_import_takes_a_name_and_tags(local):
    mined = local.run("apriori", local.upload(BASKETS), min_count=1)
    file = local.get(f"/v1/rulesets/{mined['ruleset_id']}/export?format=rulemine").content
    imported = ok(local.post("/v1/rulesets?name=copy&tag=a&tag=b", content=file))
    assert (imported["name"], imported["tags"]) == ("copy", ["a", "b"])


def test_an_alias_rolls_back_one_step_at_a_time_and_keeps_every_move(api):
    dataset = api.upload(BASKETS)
    first, second, third = (api.run("apriori", dataset, min_count=1)["ruleset_id"] for _ in range(3))
    name = uuid.uuid4().hex
    path = f"/v1/aliases/{name}"

    def roll_back():
        ruleset_id = ok(api.post(f"{path}/rollback"))["ruleset_id"]
        assert ok(api.post(f"/v1/rulesets/{name}/recommend", json={"baskets": [["a"]]}))["ruleset_id"] == ruleset_id
        return ruleset_id

    problem(api.post(f"{path}/rollback"), 404)
    for ruleset_id in (first, second, third, third):
        ok(api.put(path, json={"ruleset_id": ruleset_id}))
    assert [roll_back(), roll_back()] == [second, first]
    problem(api.post(f"{path}/rollback"), 409, "no_earlier_ruleset")

    page = ok(api.get(f"{path}/history?limit=3"))
    rest = ok(api.get(f"{path}/history", params={"cursor": page["next_cursor"]}))
    moves = page["moves"] + rest["moves"]
    assert [move["ruleset_id"] for move in moves] == [first, second, third, second, first]
    assert [move["action"] for move in moves] == ["rollback"] * 2 + ["put"] * 3
    assert rest["next_cursor"] is None

    ok(api.put(path, json={"ruleset_id": third}))
    assert api.delete(f"/v1/rulesets/{first}").status_code == 204
    assert first in problem(api.post(f"{path}/rollback"), 409, "no_earlier_ruleset")
    assert ok(api.get(path))["ruleset_id"] == third
