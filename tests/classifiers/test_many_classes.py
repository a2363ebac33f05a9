"""The scorecard whose rules are chosen all at once."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from core.budget import Budget
from core.classifiers.scorecard import joint
from core.classifiers.scorecard.joint_weights import SOLVER_OPTIONS, fit_jointly
from core.classifiers.scorecard.options import ScorecardOptions, check
from core.data.profile import profile_of
from core.errors import InvalidInput
from tests.support import read, rules_of, run

N_ROWS = 4000
N_CLASSES = 100


def table(shape, seed=0):
    """Rows of 100 classes, with three columns of noise. `shape` says how the other columns tell the class."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, N_CLASSES, N_ROWS)
    columns = {f"noise{number}": rng.choice(list("abc"), N_ROWS) for number in range(3)}
    if shape == "category":
        columns["code"] = columns["copy"] = [f"v{label}" for label in labels]
    if shape == "numbers":
        columns["x"] = (labels // 10 + rng.random(N_ROWS)).round(3)
        columns["z"] = (labels % 10 + rng.random(N_ROWS)).round(3)
    if shape == "pairs":  # three cells of the grid have each class, so neither column alone nor their sum tells it
        cells = rng.integers(0, 3 * N_CLASSES, N_ROWS)
        labels = np.random.default_rng(0).permutation(3 * N_CLASSES)[cells] % N_CLASSES
        columns["a"] = [f"v{cell // 15}" for cell in cells]
        columns["b"] = [f"v{cell % 15}" for cell in cells]
    columns["class"] = [f"k{label}" for label in labels]
    lines = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    return read("\n".join([",".join(columns), *lines]))[0]


def codes(outcome):
    return [notice.code for notice in outcome.result.warnings]


def accuracy(outcome, dataset):
    return run("evaluate", dataset, ruleset=outcome.ruleset, ruleset_id="x").result.evaluation.accuracy


@pytest.mark.parametrize(("shape", "least"), [("category", 1), ("numbers", 0.95), ("pairs", 0.9)])
def test_many_classes_are_told_apart_by_rules_that_read_as_true(shape, least):
    outcome = run("train", table(shape), target="class")
    assert accuracy(outcome, table(shape, seed=1)) >= least
    assert "many_classes" in codes(outcome)
    options = outcome.ruleset.info.params["options"]
    assert (options["selection"], options["max_rules"]) == ("joint", 1000)
    rules = rules_of(outcome)
    assert all(rule["count"] * N_ROWS > rule["antecedent_count"] * rule["consequent_count"] for rule in rules)
    assert not [item for rule in rules for item in rule["antecedent"] if item.startswith("noise")]


def test_a_copy_of_a_column_gives_no_further_rules():
    assert run("train", table("category"), target="class").result.n_rules == N_CLASSES


def test_noise_gives_no_rules():
    outcome = run("train", table("noise"), target="class")
    assert outcome.result.n_rules == 0
    assert "no_better_than_chance" in codes(outcome)


def test_a_size_that_is_given_holds():
    dataset = table("category")
    assert run("train", dataset, target="class", options={"max_rules": 80}).result.n_rules == 80
    outcome = run("train", dataset, target="class", options={"selection": "joint", "max_conditions": 7})
    assert outcome.result.n_rules == 7
    assert "many_classes" not in codes(outcome)


@pytest.mark.parametrize(("given", "n_rules"), [({}, N_CLASSES), ({"max_rules": 30}, 30)])
def test_whether_a_size_was_given_survives_storage(given, n_rules):
    dataset = table("category")
    checked = check(ScorecardOptions(selection="joint", **given), profile_of(dataset, []))
    assert run("train", dataset, target="class", options=checked.model_dump(mode="json")).result.n_rules == n_rules


def test_few_classes_left_by_where_get_the_stepwise_card():
    outcome = run("train", table("numbers"), target="class", where={"class": ["k1", "k2"]})
    options = outcome.ruleset.info.params["options"]
    assert (options["selection"], options["max_rules"]) == ("stepwise", 30)


def test_folds_are_trained_as_the_whole_is():
    assert run("train", table("category"), target="class", folds=2).result.evaluation.accuracy == 1


def test_a_sample_has_every_class_and_the_counts_are_of_all_rows(monkeypatch):
    monkeypatch.setattr(joint, "MAX_ROWS", 500)
    outcome = run("train", table("category"), target="class")
    assert sum(rule["count"] for rule in rules_of(outcome)) == N_ROWS
    assert accuracy(outcome, table("category", seed=1)) == 1


def test_monotonic_columns_are_refused():
    with pytest.raises(InvalidInput, match="selection stepwise"):
        run("train", table("numbers"), target="class", options={"selection": "joint", "monotonic": {"x": 1}})


@pytest.mark.parametrize("density", [0.05, 0.4])
def test_weights_are_those_of_logistic_regression(monkeypatch, density):
    monkeypatch.setitem(SOLVER_OPTIONS, "ftol", 1e-9)
    rng = np.random.default_rng(0)
    inputs = rng.random((600, 6)) < density
    labels = (inputs[:, :2].sum(axis=1) + rng.integers(0, 3, 600)) % 4
    sample_weight = rng.uniform(0.5, 2, 600)
    fit = fit_jointly(inputs.T.astype(np.float32), labels, sample_weight, adjacent=[], budget=Budget())
    expected = LogisticRegression(tol=1e-8).fit(inputs, labels, sample_weight).predict_proba(inputs)
    assert fit.probabilities == pytest.approx(expected, abs=5e-3)
