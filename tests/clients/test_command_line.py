import json
import signal
import subprocess

import polars as pl
import pytest

from core.data.options import ReadOptions
from core.jobs.examples import customers_csv, orders_csv
from service.cli.flags import READ_OPTIONS
from tests.client import endless_baskets, ok
from tests.servers import RULEMINE, clean_environment, eventually, free_port


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "orders.csv").write_text(orders_csv())
    (tmp_path / "customers.csv").write_text(customers_csv())
    return tmp_path


@pytest.fixture
def rulemine(embedded, folder):
    def run(line, status=0):
        environment = clean_environment(url=embedded.url)
        done = subprocess.run([RULEMINE, *line.split()], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_every_option_of_an_upload_is_a_flag():
    assert READ_OPTIONS.keys() == ReadOptions.model_fields.keys()


def test_mining_shows_the_apis_rules_moves_an_alias_and_leaves_no_data(rulemine, local):
    line = "mine orders.csv --basket-column order --item-column product --alias shop --json --min-support "
    job = json.loads(rulemine(line + "0.02 -p where.country=Italy"))
    assert job["params"]["where"] == {"country": "Italy"}
    assert job["rules"] == local.rules({"ruleset_id": "shop"}, limit=20) != []
    assert local.get(f"/v1/datasets/{job['dataset_id']}").status_code == 404
    assert "left as it was" in rulemine(line + "1", 4)
    assert ok(local.get("/v1/aliases/shop"))["ruleset_id"] == job["ruleset_id"]


def test_predictions_are_printed_or_saved_whole(rulemine, folder):
    assert "Cross-validated" in rulemine("train customers.csv --target churned --method cba --folds 2 --alias leaving")
    printed = json.loads(rulemine("predict leaving customers.csv --json"))["predictions"]
    rulemine("predict leaving customers.csv --output out.parquet")
    assert pl.read_parquet(folder / "out.parquet")["label"].to_list() == [row["label"] for row in printed]
    assert len(printed) == 600


def test_items_cannot_command_the_terminal(rulemine, folder):
    (folder / "odd.json").write_text(json.dumps([["\x1b[2J", "[/bold]"]]))
    shown = rulemine("mine odd.json --min-count 1")
    assert "\x1b" not in shown and "\\x1b[2J" in shown and "[/bold]" in shown


def test_each_way_to_fail_has_its_exit_code(rulemine, folder):
    assert "no column 'x'" in rulemine("train customers.csv --target x", 1)
    rulemine("mine absent.csv", 2)
    assert "no folder" in rulemine("predict any customers.csv --output absent/scores.csv", 2)
    assert "replace" in rulemine("predict any customers.csv --output ./customers.csv", 2)
    assert "--url" in rulemine(f"mine orders.csv --url 127.0.0.1:{free_port()}", 3)
    (folder / "b.yaml").write_text(
        "jobs: [{kind: apriori, file: customers.csv, params: {min_count: 1}, limits: {max_results: 1}, alias: never}]"
    )
    assert "No alias was moved" in rulemine("submit b.yaml", 1)
    (folder / "b.yaml").write_text("jobs: [")
    assert "b.yaml cannot be read" in rulemine("submit b.yaml", 1)


def test_stopping_the_command_cancels_its_job(embedded, folder):
    (folder / "dense.json").write_text(json.dumps(endless_baskets()))
    line = f"mine dense.json --kind itemsets --min-support 0.3 -p keep=maximal -p max_length=9 --url {embedded.url}"
    with subprocess.Popen([RULEMINE, *line.split()], cwd=folder, env=clean_environment()) as command:
        try:
            running = eventually(lambda: ok(embedded.api.get("/v1/jobs?state=running&kind=itemsets"))["jobs"])
            eventually(lambda: ok(embedded.api.get(f"/v1/jobs/{running[0]['id']}"))["progress"])
        finally:
            command.send_signal(signal.SIGTERM)
    assert command.returncode == 130 and ok(embedded.api.get(f"/v1/jobs/{running[0]['id']}"))["state"] == "cancelled"


def test_the_flags_that_a_refusal_shows_get_the_file_read(rulemine, folder):
    (folder / "padded.csv").write_text("a,b,\nb,a,c\nc,,\n")
    flags = rulemine("mine padded.csv --min-count 2", 1).split("Add: ")[1].splitlines()[0]
    assert flags == "--layout baskets"
    assert json.loads(rulemine(f"mine padded.csv --min-count 2 --json {flags}"))["result"]["n_rules"] == 2


def test_each_output_is_saved_and_a_report_of_another_kind_is_refused_at_once(rulemine, folder):
    line = "mine orders.csv --basket-column order --item-column product -o found.html -o found.xlsx"
    assert "findings" in rulemine(line, 2)
    rulemine(f"{line} --kind findings")
    assert "sell together" in (folder / "found.html").read_text()
    assert (folder / "found.xlsx").read_bytes().startswith(b"PK")
