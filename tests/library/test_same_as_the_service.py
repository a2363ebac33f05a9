"""The library runs the same jobs as the API, with the same results and the same errors."""

import io

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rulemine
from core.jobs import KINDS
from core.jobs.examples import FILES
from tests.client import ok

pytestmark = pytest.mark.filterwarnings("ignore::rulemine.DataWarning")
EXAMPLES = [(kind.name, dataset, params) for kind in KINDS.values() for dataset, params in kind.examples]


@pytest.fixture(scope="module")
def datasets(embedded):
    """Each example, as the library has it from a frame and as the service has it from a file."""
    both = {}
    for name, (make_text, options) in FILES.items():
        given = options.model_dump(exclude_defaults=True)
        frame = pd.read_csv(io.StringIO(make_text()))
        if "time" in frame:
            frame["time"] = pd.to_datetime(frame["time"])  # A frame's text stays text.
        both[name] = rulemine.read(frame, **given), embedded.api.upload(make_text(), **given)
    return both


def download(api, path):
    return pl.read_parquet(api.get(path, params={"format": "parquet"}).content)


def without_ids(result):
    return {name: value for name, value in result.items() if not name.endswith("_id")}


@pytest.mark.parametrize(("kind", "name", "params"), EXAMPLES)
def test_every_kind_gives_the_services_result_and_table(local, datasets, kind, name, params):
    ours, theirs = datasets[name]
    our_params = dict(params)
    their_params = dict(params)
    if "ruleset_id" in params:
        our_params["ruleset_id"] = rulemine.mine(ours, "train", target="churned", method="significant")
        their_params["ruleset_id"] = local.run("train", theirs, target="churned", method="significant")["ruleset_id"]
    if "table_id" in params:
        our_params["table_id"], their_table = datasets[params["table_id"]]
        their_params["table_id"] = their_table["id"]
    if "dataset_ids" in params:
        our_params["dataset_ids"] = [datasets[other][0] for other in params["dataset_ids"]]
        their_params["dataset_ids"] = [datasets[other][1]["id"] for other in params["dataset_ids"]]

    found = rulemine.mine(ours, kind, **our_params)
    expected = local.run(kind, theirs, **their_params)

    assert without_ids(found.result) == without_ids(expected)
    if kind == "append":
        whole = ok(local.get(f"/v1/datasets/{expected['dataset_id']}"))
        assert (found.dataset.columns, found.dataset.preview) == (whole["columns"], whole["preview"])
        return
    if "ruleset_id" in expected:
        table = download(local, f"/v1/rulesets/{expected['ruleset_id']}/export")
        assert isinstance(found, rulemine.RuleSet)
    else:
        table = download(local, f"/v1/jobs/{expected['job_id']}/output")
        assert isinstance(found, rulemine.Output)
    assert len(found) == table.height > 0
    assert_frame_equal(found.to_polars(), table, check_exact=True)


@pytest.mark.parametrize(
    ("kind", "name", "params"),
    [
        ("apriory", "orders", {}),
        ("apriori", "orders", {}),
        ("apriori", "orders", {"min_support": 5}),
        ("apriori", "orders", {"min_suport": 0.1}),
        ("apriori", "orders", {"min_support": 0.1, "consequent_items": ["caviar"]}),
        ("apriori", "orders", {"min_support": 0.1, "limits": {"max_results": 10**12}}),
        ("apriori", "orders", {"min_support": 0.01, "limits": {"max_results": 3}}),
        ("train", "customers", {"target": "months"}),
        ("train", "customers", {"target": "churned", "where": {"churned": "yes"}}),
        ("describe_clusters", "orders", {}),
    ],
)
def test_a_job_fails_with_the_services_error(local, datasets, kind, name, params):
    ours, theirs = datasets[name]
    answer = local.submit(kind, theirs, wait=60, **params)
    expected = answer.json()["error"] if answer.is_success else answer.json()
    with pytest.raises(rulemine.RulemineError) as raised:
        rulemine.mine(ours, kind, **params)
    assert (raised.value.code, raised.value.detail) == (expected["code"], expected["detail"])


def test_a_data_set_is_described_as_the_service_describes_it(local, datasets):
    for ours, theirs in datasets.values():
        for name in ("layout", "n_rows", "n_items", "columns", "preview", "warnings"):
            assert getattr(ours, name) == theirs[name]
        assert dict(ours.items().select("item", "count").iter_rows()) == local.items(theirs)


def test_a_saved_rule_set_is_served_with_the_same_recommendations(local, datasets, tmp_path):
    rules = rulemine.mine(datasets["orders"][0], "apriori", min_support=0.02)
    rules.save(tmp_path / "shop.rulemine")
    imported = ok(local.post("/v1/rulesets", content=(tmp_path / "shop.rulemine").read_bytes()))
    expected = local.recommend({"ruleset_id": imported["id"]}, ["pasta"], ["flour", "caviar"])
    assert all(basket["items"] for basket in expected)
    for ours in (rules, rulemine.load(tmp_path / "shop.rulemine")):
        assert ours.recommend([["pasta"], ["flour", "caviar"]]) == expected


def test_a_real_export_gives_the_services_rules(local, shared):
    path = shared / "data/real/online-retail-2010-12.csv"
    columns = {"basket_column": "InvoiceNo", "item_column": "StockCode"}
    result = local.run("apriori", local.upload(path, **columns), min_support=0.02)
    expected = download(local, f"/v1/rulesets/{result['ruleset_id']}/export")
    assert expected.height > 50
    for data in (path, str(path), pd.read_csv(path), pl.read_csv(path, infer_schema_length=None)):
        assert_frame_equal(rulemine.mine(data, "apriori", min_support=0.02, **columns).to_polars(), expected)
