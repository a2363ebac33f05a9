"""What every resource promises: problems, paging, deletion, and files in and out."""

import csv
import io
import json

import polars as pl
import pytest
import sqlalchemy as sa

from core.jobs.examples import customers_csv, orders_csv
from core.store import tables
from core.store.database import Database
from tests.client import ok, problem, repeat

ORDERS = {"basket_column": "order", "item_column": "product"}
AWKWARD = ["=1+1", "'); drop table rules; --", "<script>", 'a "b", c\\', "{x}", "line\nbreak", "NULL"]


def test_a_file_may_come_as_a_form_field_or_as_a_body_of_any_type(api):
    form = ok(api.post("/v1/datasets?wait=60", files={"file": ("shop.csv", b"a,b\na\n")}))
    raw = api.post(
        "/v1/datasets?wait=60", content=b"a,b\na\n", headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert (form["name"], api.items(form)) == ("shop.csv", api.items(ok(raw)))
    problem(api.post("/v1/datasets", files={"other": ("shop.csv", b"a")}), 422, "invalid_form")


def test_an_upload_that_fails_later_keeps_its_problem(api):
    dataset = api.finish("datasets", ok(api.send_file("a,b\n1,2\n", wait=0, **ORDERS)))
    assert (dataset["state"], dataset["error"]["code"]) == ("failed", "unknown_column")
    assert "'order'" in problem(api.submit("apriori", dataset, min_count=1), 409, "dataset_not_ready")


@pytest.mark.parametrize(
    ("params", "names"),
    [
        ({"min_suport": 0.1}, "min_suport"),
        ({"min_count": None}, "min_support"),
        ({"min_confidence": 50}, "min_confidence"),
        ({"where": {"colour": "red"}}, "'region'"),
        ({"where": {"plan": {"min": 1}}}, "categories"),
        ({"where": {"months": "many"}}, "'many'"),
        ({"target": "absent"}, "'absent'"),
        ({"target": "months"}, "continuous"),
        ({"consequent_items": ["plan=weekly"]}, "plan=weekly"),
        ({"ignore_columns": ["absent"]}, "'absent'"),
        ({"discretize": {"cuts": {"plan": [1]}}}, "'plan'"),
        ({"max_basket_size": 5}, "layout table"),
        ({"limits": {"max_seconds": 1e9}}, "ceiling"),
    ],
)
def test_what_can_be_known_at_submission_is_refused_then(local, params, names):
    assert names in problem(local.submit("apriori", local.upload(customers_csv(100)), **{"min_count": 5} | params), 422)


@pytest.mark.parametrize("name", ["body", "query", "path"])
def test_an_error_names_a_parameter_that_is_called_like_a_section_of_a_request(local, name):
    detail = problem(local.patch("/v1/jobs/job_1", json={name: 1}), 422, "invalid_parameter")
    assert detail.startswith(f"{name} is not a known parameter")


def test_every_error_is_a_problem(api):
    result = api.run("apriori", api.upload([["a", "b"]]), min_count=1)
    rules = f"/v1/rulesets/{result['ruleset_id']}/rules"
    for path in ("/v1/jobs/x", "/v1/datasets/x", "/v1/rulesets/x/rules", "/v1/rulesets/%00", "/nowhere"):
        problem(api.get(path), 404)
    problem(api.put("/v1/jobs"), 405)
    for path in (
        "/v1/jobs?colour=red",
        "/v1/jobs/x?wait=61",
        "/v1/jobs?kind=%00",
        "/v1/jobs?cursor=x",
        f"{rules}?sort=size",
        f"{rules}?limit=1001",
        f"{rules}?cursor=x",
        f"{rules}?measures=size",
        f"{rules}?min_lift=nan",
    ):
        problem(api.get(path), 422)
    for body in (b"{", b'{"kind": NaN}', b'{"kind": "guess"}', b""):
        problem(api.post("/v1/jobs", content=body), 422)
    # Such a body is no job anyway, so only the code shows whether its depth was checked.
    problem(api.post("/v1/jobs", content=b"[" * 33 + b"]" * 33), 422, "too_deep")
    problem(api.post("/v1/jobs", content=b"[" * 32 + b'"[{"' + b"]" * 32), 422, "invalid_parameter")
    problem(api.submit("apriori", {"id": "ds_none"}, min_count=1), 404)
    problem(api.get(f"/v1/jobs/{result['job_id']}/output"), 409, "no_output")


def test_lists_page_without_gaps_or_repeats(api):
    dataset = api.upload(orders_csv(200), **ORDERS)
    results = [api.run("apriori", dataset, min_count=count) for count in (3, 4, 5)]

    def walk(path, key, **params):
        entries, page = [], {"next_cursor": ""}
        while page["next_cursor"] is not None:
            page = ok(api.get(path, params=params | {"cursor": page["next_cursor"]}))
            entries += page[key]
        return entries

    assert [job["id"] for job in walk("/v1/jobs", "jobs", limit=2, dataset_id=dataset["id"])] == [
        r["job_id"] for r in results[::-1]
    ]
    assert {e["item"]: e["count"] for e in walk(f"/v1/datasets/{dataset['id']}/items", "items", limit=7)} == api.items(
        dataset
    )
    assert walk(f"/v1/rulesets/{results[0]['ruleset_id']}/rules", "rules", limit=50) == api.export(results[0])
    assert walk("/v1/rulesets", "rulesets", limit=40)[0]["id"] == results[-1]["ruleset_id"]
    assert walk("/v1/datasets", "datasets", limit=40)[0]["id"] == dataset["id"]


def plain_rows(deployment, result):
    db, rules = Database(deployment.database_url), tables.rules
    with db.read() as connection:
        rows = connection.execute(
            sa.select(rules).where(rules.c.ruleset_id == result["ruleset_id"]).order_by("rank")
        ).all()
    db.close()
    return rows


def test_a_rule_set_outlives_its_data_set_and_its_job(deployment):
    api = deployment.api
    dataset = api.upload(repeat("a b", 2))
    result = api.run("apriori", dataset, min_count=1)
    for path in (f"/v1/datasets/{dataset['id']}", f"/v1/jobs/{result['job_id']}"):
        assert api.delete(path).status_code == 204
        problem(api.get(path), 404)
    assert len(api.rules(result)) == len(plain_rows(deployment, result)) == 2
    assert api.delete(f"/v1/rulesets/{result['ruleset_id']}").status_code == 204
    problem(api.get(f"/v1/rulesets/{result['ruleset_id']}/rules"), 404)
    assert plain_rows(deployment, result) == []


def test_every_export_and_the_sql_rows_hold_the_same_rules_with_items_intact(deployment):
    api = deployment.api
    result = api.run("apriori", api.upload([AWKWARD, AWKWARD[:3], ["other"]]), min_count=1, max_length=3)
    expected = [
        (r["rank"], r["antecedent"], r["consequent"], r["count"], r["measures"]["lift"]) for r in api.rules(result)
    ]
    path = f"/v1/rulesets/{result['ruleset_id']}/export"
    assert api.export(result) == api.rules(result)
    parquet = pl.read_parquet(api.get(path, params={"format": "parquet"}).content)
    assert parquet.select("rank", "antecedent", "consequent", "count", "lift").rows() == expected
    rows = list(csv.DictReader(io.StringIO(api.get(path, params={"format": "csv"}).text)))
    assert [
        tuple(json.loads(row[name]) for name in ("rank", "antecedent", "consequent", "count", "lift")) for row in rows
    ] == expected
    assert [
        (r.rank, r.antecedent, r.consequent, r._mapping["count"], r.lift) for r in plain_rows(deployment, result)
    ] == expected


def test_a_rule_set_of_many_chunks_is_whole_and_its_first_rules_are_sql_rows(deployment):
    api = deployment.api
    result = api.run("apriori", api.upload([list("abcdefghijklmno"), ["a"]]), min_count=1)
    assert result["n_rules"] == 15 * (2**14 - 1)
    export = api.get(f"/v1/rulesets/{result['ruleset_id']}/export", params={"format": "parquet"})
    assert pl.read_parquet(export.content)["rank"].to_list() == list(range(1, result["n_rules"] + 1))
    assert api.rules(result, sort="-rank", limit=1)[0]["rank"] == result["n_rules"]
    assert (
        len(plain_rows(deployment, result))
        == ok(api.get(f"/v1/rulesets/{result['ruleset_id']}"))["n_sql_rules"]
        == 100_000
    )
