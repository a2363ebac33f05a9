"""Appending, and jobs on data that does not fit in their memory, on real workers."""

import io
import json
import signal
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import rulemine
from core.store import tables
from core.store.database import Database
from service.cli import app
from tests.client import ok, problem
from tests.segments.support import ORDER_HEADER, ORDER_OPTIONS, order_lines
from tests.servers import eventually

SMALL = {"max_memory_mb": 64}


def orders(first_order, n_orders, season):
    return "\n".join([ORDER_HEADER, *order_lines(0, first_order, n_orders, season)])


def query(deployment, statement):
    with closing(Database(deployment.database_url)) as db, db.read() as connection:
        return connection.execute(statement).all()


def test_the_whole_shares_its_inputs_segments_until_nothing_uses_them(deployment):
    api = deployment.api
    history, day = api.upload(orders(1, 300, 0), **ORDER_OPTIONS), api.upload(orders(291, 50, 1), **ORDER_OPTIONS)
    result = api.run("append", history, dataset_ids=[day["id"]])
    assert (result["n_rows"], result["n_added"], result["n_replaced"], result["n_new_items"]) == (340, 40, 10, 3)
    assert ok(api.get(f"/v1/datasets/{history['id']}")) == history
    whole = ok(api.get(f"/v1/datasets/{result['dataset_id']}"))
    assert (whole["n_segments"], whole["options"]) == (2, history["options"])
    rules = api.export(api.run("apriori", whole, min_count=5))

    uses = tables.segments.c
    blob_ids = [row.blob_id for row in query(deployment, sa.select(uses.blob_id).where(uses.dataset_id == whole["id"]))]
    stored = sa.select(tables.blobs.c.id).where(tables.blobs.c.id.in_(blob_ids))
    for dataset in (history, day):
        assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert api.export(api.run("apriori", whole, min_count=5, where={"quantity": {"min": 1}})) == rules != []

    latest = api.run("append", whole, dataset_ids=[], keep_days=29, time_column="day")
    assert latest["n_dropped"] >= 290
    assert len(query(deployment, stored)) == 2
    api.delete(f"/v1/datasets/{whole['id']}")
    assert len(query(deployment, stored)) == 1
    api.delete(f"/v1/datasets/{latest['dataset_id']}")
    assert query(deployment, stored) == []


def test_the_client_appends_what_it_has_uploaded(embedded):
    with rulemine.Client(embedded.url, progress=False) as client:
        history, day = client.upload([["tea", "jam"]]), client.upload([["tea"], ["milk"]])
        assert client.run("append", history, dataset_ids=[day, day["id"]])["result"]["n_rows"] == 5


def test_columns_that_do_not_fit_are_a_422(local):
    history = local.upload(orders(1, 20, 0), **ORDER_OPTIONS)
    day = local.upload(orders(21, 20, 0).replace("country", "land", 1), **ORDER_OPTIONS)
    detail = problem(local.submit("append", history, dataset_ids=[day["id"]]), 422, "columns_do_not_fit")
    assert "'country'" in detail and "'land'" in detail


def test_the_nightly_recipe_grows_a_history_and_moves_the_alias(embedded, local, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # The command would replace pytest's own handler.
    line = (
        f"mine {tmp_path / 'day.csv'} --append-to nightly --keep-days 60 --time-column day --kind recommender "
        f"--alias nightly --only-if-better --json --url {embedded.url}"
    )
    n_rows = []
    for night in range(3):
        (tmp_path / "day.csv").write_text(orders(1 + 500 * night, 500, night))
        flags = "" if night else " --basket-column order --item-column product"
        done = CliRunner().invoke(app, (line + flags).split(), catch_exceptions=False)
        job = json.loads(done.stdout)
        assert done.exit_code == (0 if job["promotion"]["promoted"] else 5)
        assert night or ok(local.get("/v1/aliases/nightly"))["ruleset_id"] == job["result"]["ruleset_id"]
        n_rows.append(job["result"]["n_rows"])
    assert n_rows == [500, 1000, 1000]
    versions = ok(local.get("/v1/datasets?name=nightly"))["datasets"]
    assert len(versions) == 2 and versions[0]["id"] == job["dataset_id"]


def upload_seasons(api):
    """1.2 million lines in four segments, each of which has best sellers of its own."""
    ids = []
    for season in range(4):
        rng = np.random.default_rng(season)
        items = (200 * rng.random(150_000) ** 3).astype(int) * 2 + 20 * season
        order_ids = 50_000 * season + np.arange(150_000) // 3
        lines = pl.DataFrame(
            {
                "order": np.repeat(order_ids, 2),
                "item": np.column_stack([items, items ^ (rng.random(len(items)) < 0.4)]).ravel(),
            }
        )
        file = io.BytesIO()
        lines.write_parquet(file)
        ids.append(api.upload(file.getvalue(), basket_column="order", item_column="item")["id"])
    return {"id": api.run("append", {"id": ids[0]}, dataset_ids=ids[1:])["dataset_id"]}


@pytest.fixture(scope="module")
def seasons(distributed):
    return upload_seasons(distributed.api)


def follow(api, job, on_progress=lambda stage: None):
    """Return the job once it has succeeded, and the stages that it showed."""
    stages = set()

    def has_ended():
        job.update(ok(api.get(f"/v1/jobs/{job['id']}")))
        stages.add((job["progress"] or {}).get("stage", ""))
        on_progress((job["progress"] or {}).get("stage", ""))
        return job["state"] not in ("queued", "running")

    eventually(has_ended, seconds=240)
    assert job["state"] == "succeeded", job["error"]
    return job["result"] | {"job_id": job["id"]}, stages


def assert_same_by_segment(api, dataset, kind, on_progress=lambda stage: None, **params):
    def seen(result):
        if "ruleset_id" in result:
            path = f"/v1/rulesets/{result['ruleset_id']}/export"
        else:
            path = f"/v1/jobs/{result['job_id']}/output"
        table = pl.read_parquet(api.get(path, params={"format": "parquet"}).content)
        assert table.height
        return table, {name: value for name, value in result.items() if not name.endswith("_id")}

    whole = api.run(kind, dataset, **params)
    by_segment, stages = follow(api, ok(api.submit(kind, dataset, SMALL, **params)), on_progress)
    assert any("segments done" in stage for stage in stages)
    (table, result), (expected_table, expected_result) = seen(by_segment), seen(whole)
    assert result == expected_result
    assert table.equals(expected_table)
    return whole


def test_a_job_that_does_not_fit_goes_by_segment_and_outlives_a_killed_runner(distributed, seasons):
    killed = []

    def kill_runners_once(stage):
        if "(pass 2)" in stage and not killed:
            killed.extend(distributed.host.children())
            for runner in killed:
                runner.kill()

    rules = assert_same_by_segment(distributed.api, seasons, "apriori", kill_runners_once, min_support=0.001)
    assert killed
    assert_same_by_segment(distributed.api, seasons, "predict", ruleset_id=rules["ruleset_id"], limit=1)
    unfinished = sa.select(tables.blobs.c.id).where(~tables.blobs.c.kept)
    eventually(lambda: query(distributed, unfinished) == [])


def test_findings_go_by_segment(distributed, seasons):
    assert_same_by_segment(distributed.api, seasons, "findings")


@pytest.mark.long
@pytest.mark.parametrize("kind", ["recommender", "significant"])
def test_other_kinds_go_by_segment_on_sqlite(local, kind):
    assert_same_by_segment(local, upload_seasons(local), kind)


@pytest.mark.parametrize("megabytes", [16, 20], ids=["refused", "stopped"])
def test_a_job_that_needs_one_piece_says_how_much_it_needs(distributed, seasons, megabytes):
    job = distributed.api.job("significant", seasons, {"max_memory_mb": megabytes}, max_antecedent_length=2)
    assert job["error"]["code"] == "limit_exceeded"
    assert "at least 19 MB" in job["error"]["detail"] and "max_antecedent_length 1" in job["error"]["detail"]
