import datetime
import subprocess
import sys
from types import SimpleNamespace

import httpx
import numpy as np
import polars as pl
import pytest

from core import load_ruleset
from core.errors import Conflict, InvalidInput, LimitExceeded, NotFound, RulemineError
from core.jobs.examples import customers_csv, orders_csv
from core.jobs.requests import parse_request
from rulemine import _client, _http
from rulemine._client import Client
from tests.client import endless_baskets, ok
from tests.servers import free_port


@pytest.fixture(scope="module")
def client(embedded):
    with Client(embedded.url, key="") as client:
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "orders.csv").write_text(orders_csv())
    (folder / "customers.csv").write_text(customers_csv())
    return folder


@pytest.fixture(scope="module")
def orders(client, folder):
    return client.upload(folder / "orders.csv", basket_column="order", item_column="product")


@pytest.fixture(scope="module")
def shop(client, orders):
    return client.run("apriori", orders, min_support=np.float32(0.02), min_confidence=0.2)


@pytest.fixture(scope="module")
def churn(client, folder):
    return client.run("train", client.upload(str(folder / "customers.csv")), target="churned", method="cba")


def raised(call, *args, **kwargs):
    with pytest.raises(RulemineError) as caught:
        call(*args, **kwargs)
    return type(caught.value), caught.value.code, caught.value.detail


def test_a_path_may_start_with_a_tilde_as_in_the_library(client, folder, orders, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    assert client.upload("~/orders.csv", basket_column="order", item_column="product")["n_rows"] == orders["n_rows"]


def test_importing_the_client_loads_neither_the_engine_nor_the_server():
    script = "import sys, rulemine._client, service.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "httpx" in loaded
    assert not loaded & {"fastapi", "celery", "numba", "numpy", "polars", "pydantic", "sqlalchemy"}


def test_rules_are_fetched_across_pages(client, local, shop, monkeypatch):
    expected = local.rules(shop["result"], sort="-lift")
    assert len(expected) > 10
    monkeypatch.setattr(_client, "MAX_RULES_PER_PAGE", 4)
    assert client.rules(shop, sort="-lift") == expected
    assert client.rules(shop["result"]["ruleset_id"], sort="-lift", limit=6) == expected[:6]


def test_a_job_can_be_waited_for_later_and_its_output_read(client, local, orders):
    queued = client.run("itemsets", orders["id"], wait=False, min_support=0.05)
    job = client.wait(queued)
    assert client.output(job) == local.output({"job_id": job["id"]}) != []
    assert len(client.output(job["id"], limit=2)) == 2
    assert raised(client.rules, job)[:2] == (InvalidInput, "invalid_parameter")


def test_predictions_are_those_of_the_downloaded_rules(client, churn, folder):
    downloaded = load_ruleset(client.download(churn))
    frame = pl.read_csv(folder / "customers.csv")
    assert client.predict(churn, frame) == downloaded.predict(frame.to_dicts())

    values = [np.nan, np.float32(2.5), np.int64(3), np.True_, None, np.inf, -np.inf, datetime.date(2020, 1, 2)]
    rows = [dict.fromkeys(frame.columns, value) for value in values]
    assert client.predict(churn, iter(rows), threshold=0.3) == downloaded.predict(rows, threshold=0.3)
    assert raised(client.predict, churn, rows[0]) == raised(downloaded.predict, rows[0])


def test_more_baskets_than_a_request_may_hold_are_split(client, shop, monkeypatch):
    monkeypatch.setattr(_client, "ROWS_PER_REQUEST", 20_000)
    baskets = [["pasta", np.nan], *([f"unknown {number}"] for number in range(10_001))]
    results = client.recommend(shop, baskets, limit=2)
    assert results == load_ruleset(client.download(shop)).recommend(baskets, limit=2)
    assert results[0]["items"]
    assert raised(client.recommend, shop, pl.DataFrame({"item": ["pasta"]}))[1] == "invalid_basket"


def test_publishing_moves_the_alias_to_a_copy_of_the_rules(client, local, shop, tmp_path):
    path = tmp_path / "shop.rulemine"
    path.write_bytes(client.download(shop))
    loaded = load_ruleset(path)
    ruleset_ids = set()
    for rules in (path, loaded, SimpleNamespace(rules_=loaded), shop):
        alias = client.publish(rules, "published")
        assert alias == ok(local.get("/v1/aliases/published"))
        assert client.rules("published") == client.rules(shop)
        ruleset_ids.add(alias["ruleset_id"])
    assert len(ruleset_ids) == 4


def test_what_is_refused_leaves_nothing_on_the_server(client, local, shop, folder):
    before = ok(local.get("/v1/rulesets")), ok(local.get("/v1/datasets"))
    assert "no name for an alias" in raised(client.publish, load_ruleset(client.download(shop)), "no good?")[2]
    assert raised(client.publish, folder / "orders.csv", "any") == raised(load_ruleset, folder / "orders.csv")
    assert "no column 'x'" in raised(client.upload, folder / "orders.csv", basket_column="x", item_column="product")[2]
    assert (ok(local.get("/v1/rulesets")), ok(local.get("/v1/datasets"))) == before


def test_errors_are_the_librarys_own(client, orders):
    request = {"kind": "apriori", "dataset_id": orders["id"], "params": {"min_support": 2}}
    assert raised(client.run, "apriori", orders, min_support=2) == raised(parse_request, request)
    assert raised(client.rules, "absent")[:2] == (NotFound, "not_found")
    failure = raised(client.run, "apriori", orders, min_count=1, limits={"max_results": 1})
    assert failure[:2] == (LimitExceeded, "limit_exceeded")
    assert raised(client.run, "apriori", orders, min_support=np.nan)[0] is InvalidInput
    with Client(f"127.0.0.1:{free_port()}") as nobody:
        assert raised(nobody.rules, "shop")[1] == "unreachable"


def test_a_request_whose_answer_was_lost_is_repeated_and_takes_effect_once(client, local, folder, monkeypatch):
    handle_request = httpx.HTTPTransport.handle_request
    lost = []

    def lose_first_answers(transport, request):
        response = handle_request(transport, request)
        if request.method == "POST" and request.url.path not in lost:
            lost.append(request.url.path)
            response.close()
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lose_first_answers)
    monkeypatch.setattr(_http, "RETRY_EVERY_SECONDS", 0)
    dataset = client.upload(folder / "customers.csv", name="sent twice")
    client.run("itemsets", dataset, min_support=0.5)
    assert lost == ["/v1/datasets", "/v1/jobs"]
    assert [entry["name"] for entry in ok(local.get("/v1/datasets"))["datasets"]].count("sent twice") == 1
    assert len(ok(local.get("/v1/jobs", params={"dataset_id": dataset["id"]}))["jobs"]) == 1


def test_a_frame_keeps_its_types_on_the_server(client):
    dataset = client.upload(pl.DataFrame({"zip": ["10115", "80331"], "age": [30, 40]}), name="people")
    assert [(column["name"], column["type"]) for column in dataset["columns"]] == [
        ("zip", "nominal"),
        ("age", "numeric"),
    ]
    assert dataset["name"] == "people"


def test_ctrl_c_cancels_the_job_that_is_waited_for(client, local, monkeypatch):
    def interrupt(job, report):
        raise KeyboardInterrupt

    monkeypatch.setattr(_client, "_report_progress", interrupt)
    dense = client.upload(endless_baskets()[:2000])
    job = client.run("itemsets", dense, wait=False, min_support=0.3, keep="maximal", max_length=9)
    with pytest.raises(KeyboardInterrupt):
        client.wait(job)
    assert ok(local.get(f"/v1/jobs/{job['id']}"))["state"] == "cancelled"
    assert raised(client.wait, job)[:2] == (Conflict, "cancelled")
