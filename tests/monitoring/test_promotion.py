"""`--only-if-better`. The command's code runs in this process, against a real server."""

import json
import signal

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from service.cli import app
from tests.client import ok
from tests.monitoring.support import loans

LOANS = loans(1800, seed=0).drop("town")
YESTERDAY = LOANS.head(1500)
TODAY = LOANS.tail(1500)


@pytest.fixture
def train(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # The command would replace pytest's own handler.

    def run(frame, flags):
        frame.write_csv(tmp_path / "loans.csv")
        line = f"train {tmp_path / 'loans.csv'} --target default --method cba --url {embedded.url} {flags}"
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    return run


def test_the_flag_needs_an_alias(train):
    assert train(TODAY, "--only-if-better").exit_code == 2


@pytest.mark.parametrize("first_flags", ["--only-if-better", ""], ids=["validated", "not validated"])
def test_only_a_model_that_is_no_worse_moves_the_alias(train, local, first_flags):
    alias = f"loans{len(first_flags)}"
    first = json.loads(train(YESTERDAY, f"--alias {alias} --json {first_flags}").stdout)
    served = first["result"]["ruleset_id"]
    assert first.get("promotion", {}).get("reason") == ("first_model" if first_flags else None)

    def reason(frame, flags=""):
        done = train(frame, f"--alias {alias} --only-if-better --json {flags}")
        job = json.loads(done.stdout)
        promotion = job["promotion"]
        assert promotion["served_ruleset_id"] == served and promotion["detail"] in done.stderr
        now_served = ok(local.get(f"/v1/aliases/{alias}"))["ruleset_id"]
        assert now_served == (job["result"]["ruleset_id"] if promotion["promoted"] else served)
        assert done.exit_code == (0 if promotion["promoted"] else 5)
        return promotion["reason"]

    shuffled = pl.col("default").shuffle(seed=0)
    assert reason(TODAY.with_columns(shuffled), "--folds 2") == "no_better_than_chance"
    assert reason(TODAY, '--folds 2 -p ignore_columns=["income"]') == "worse"
    assert reason(TODAY.drop("income"), "--folds 2") == "worse"
    assert reason(TODAY.with_columns(pl.when(pl.col("age") == 20).then("income")), "--folds 2") == "worse"
    assert reason(TODAY.with_columns(pl.col("default").replace("yes", "late")), "--folds 2") == "not_comparable"
    assert reason(TODAY) == "no_worse"


def test_a_batch_resolves_compare_with_when_it_is_submitted(train, local):
    job = json.loads(train(YESTERDAY, "--alias rival --json --keep-data").stdout)
    request = {"kind": "evaluate", "dataset_id": job["dataset_id"], "params": {"ruleset_id": "rival"}}
    batch = ok(local.post("/v1/batches?wait=60", json={"job": request, "grid": {"compare_with": ["rival"]}}))
    evaluated = ok(local.get(f"/v1/jobs/{batch['jobs'][0]['id']}"))
    assert evaluated["params"]["compare_with"] == job["result"]["ruleset_id"]
    assert evaluated["result"]["comparison"]["verdict"] == "no_difference"
    assert evaluated["result"]["evaluation"]["basis"] == "training_rows"


def test_the_flattering_figure_of_a_refit_does_not_hold_back_a_new_training(train, local):
    """The columns of noise give rules that look good in a refit's cross-validation, which has chosen them already."""
    rng = np.random.default_rng(0)
    noisy = LOANS.head(400).with_columns(**{f"noise{number}": rng.integers(0, 4, 400) for number in range(25)})
    noisy = noisy.with_columns(pl.col("income") + rng.normal(0, 6, 400).round())
    flags = "--method significant --folds 3 --json"
    job = json.loads(train(noisy, f"{flags} --keep-data").stdout)
    refit = local.run("refit", {"id": job["dataset_id"]}, ruleset_id=job["result"]["ruleset_id"])
    assert refit["evaluation"]["roc_auc"] > job["result"]["evaluation"]["roc_auc"] + 0.08
    ok(local.put("/v1/aliases/corrected", json={"ruleset_id": refit["ruleset_id"]}))
    promotion = json.loads(train(noisy, f"{flags} --alias corrected --only-if-better").stdout)["promotion"]
    assert promotion["promoted"], promotion
