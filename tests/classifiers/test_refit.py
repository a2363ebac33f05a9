"""The kind `refit`: edits, the weights that follow, and the comparison with the original."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import rulemine
from core.budget import Budget
from core.classifiers.training import TrainingSet
from core.data.typed_conditions import ConditionReader
from core.jobs import KINDS
from core.jobs.examples import example_dataset, run_in_memory
from core.jobs.in_memory import InMemoryStore
from core.jobs.refit_weights import RulePrior, fit_weights
from core.rules import archive
from core.rules.predict import Predictor

pytestmark = pytest.mark.filterwarnings("ignore::rulemine.DataWarning")
CARD = [
    {"antecedent": ["age<=30"], "consequent": "bad"},
    {"antecedent": ["job in {clerk, driver}"], "consequent": "bad"},
    {"antecedent": ["debt>60"], "consequent": "bad"},
    {"antecedent": ["age>55", "debt<=20"], "consequent": "good"},
]


def loans(seed, n_rows=1500):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 70, n_rows)
    debt = rng.integers(0, 100, n_rows)
    job = rng.choice(["clerk", "driver", "nurse", "pilot"], n_rows)
    lacks_income = rng.random(n_rows) < 0.1
    log_odds = -2.5 + 1.5 * (age <= 30) + np.isin(job, ["clerk", "driver"]) + 1.2 * (debt > 60) + 2 * lacks_income
    log_odds -= 1.5 * ((age > 55) & (debt <= 20))
    return pl.DataFrame(
        {
            "age": age,
            "debt": debt,
            "job": job,
            "income": pl.Series(np.where(lacks_income, np.nan, rng.integers(10, 90, n_rows))).fill_nan(None),
            "month": rng.integers(1, 13, n_rows),
            "risk": np.where(rng.random(n_rows) < 1 / (1 + np.exp(-log_odds)), "bad", "good"),
        }
    )


def as_dataset(frame):
    return rulemine.read(frame)._data.dataset


def refit(dataset, original, **params):
    params = {"ruleset_id": "original", "folds": None} | params
    return run_in_memory(KINDS["refit"], dataset, params, Budget(), lambda: original)


def train(dataset, **params):
    return run_in_memory(KINDS["train"], dataset, params, Budget()).ruleset


def warned(outcome):
    return {notice.code: notice.examples for notice in outcome.result.warnings}


@pytest.fixture(scope="module")
def data():
    return as_dataset(loans(seed=0))


@pytest.fixture(scope="module")
def trained(data):
    options = {"max_rules": 6, "monotonic": {"debt": "increasing"}}
    return train(data, target="risk", ignore_columns=["income"], options=options)


@pytest.fixture(scope="module")
def card(data, trained):
    """Known rules, whichever training finds."""
    every_rank = list(range(1, trained.info.n_rules + 1))
    return refit(data, trained, drop=every_rank, add=CARD).ruleset


def test_the_weights_are_those_of_ridge_logistic_regression(data):
    frame = loans(seed=0)
    reader = ConditionReader({"age": "numeric", "debt": "numeric"}, categories=list)
    features = frame.select(pl.col("age") < 30, pl.col("debt") >= 60).to_numpy()
    expected = LogisticRegression(C=1 / 4, tol=1e-8).fit(features, frame["risk"] == "bad").coef_[0]
    training = TrainingSet(data, "risk", Budget())
    bad = training.classes.index("bad")
    rules = [RulePrior(reader.read(text), bad, np.zeros(2), ridge=4) for text in ("age<30", "debt>=60")]
    weights = fit_weights(training, rules)
    assert weights[:, bad] - weights[:, 1 - bad] == pytest.approx(expected, abs=1e-3)


def test_rules_are_dropped_changed_and_added_and_the_result_maps_their_ranks(data, card):
    edits = {
        "drop": [1],
        "change": [{"rank": 3, "antecedent": ["Debt >= 61"]}],
        "add": [{"antecedent": ["income is missing"]}],
    }
    outcome = refit(data, card, **edits)
    changes = outcome.result.changes
    assert [
        (change.edit, change.before and change.before.rank, change.after and change.after.rank) for change in changes
    ] == [
        ("dropped", 1, None),
        ("kept", 2, 1),
        ("changed", 3, 2),
        ("kept", 4, 3),
        ("added", None, 4),
    ]
    assert (changes[4].after.antecedent, changes[4].after.consequent) == (["income=(missing)"], "bad")
    assert changes[4].after.weight == pytest.approx(2, abs=0.6)

    stored = archive.read(io.BytesIO(b"".join(archive.write(outcome.ruleset))))
    assert (stored.info.kind, stored.info.params["drop"], stored.info.params["ignore_columns"]) == ("refit", [1], [])
    assert stored.info.details["changes"][0]["before"]["antecedent"] == ["age<=30"]
    rows = [{"age": 40, "job": "nurse", "income": 50, "debt": debt} for debt in (60.9, 61)]
    below, at_the_cut = Predictor(stored).predict_rows(rows)
    assert below["rules"] == []
    assert [rule["antecedent"] for rule in at_the_cut["rules"]] == [["debt>=61"]]


def test_every_shown_rule_can_be_pasted_back_and_the_same_rows_give_the_same_quality(data, trained):
    unedited = refit(data, trained, folds=3).result
    assert (unedited.before.basis, unedited.after.basis) == ("training_rows", "training_rows")
    assert -0.005 < unedited.after.roc_auc - unedited.before.roc_auc < 0.02
    assert unedited.evaluation.basis == "cross_validation"
    assert "look better than they are" in unedited.evaluation.basis_detail

    pasted = [{"rank": change.before.rank, "antecedent": change.before.antecedent} for change in unedited.changes]
    changes = refit(data, trained, change=pasted).result.changes
    assert [change.after.antecedent for change in changes] == [rule["antecedent"] for rule in pasted]


def test_on_new_rows_both_are_held_out_on_the_same_rows_and_the_threshold_goal_is_inherited(data, card):
    budgeted = refit(data, card, threshold={"budget": 0.1}, time_column="month", folds=3).ruleset
    later = loans(seed=1).rename({"age": "AGE"})
    outcome = run_in_memory(KINDS["refit"], as_dataset(later), {"ruleset_id": "x"}, Budget(), lambda: budgeted)
    result = outcome.result
    assert (result.before.basis, result.after.basis) == ("other_data", "forward_chaining")
    assert result.before.n_rows == result.after.n_rows < len(later)
    assert result.after.threshold.chosen_by == "budget"
    assert 0 < result.after.threshold.training_flagged_share <= 0.1
    assert outcome.ruleset.info.params["options"]["monotonic"] == {"debt": "increasing"}


def test_a_rule_keeps_its_class_and_what_is_wrong_with_it_is_named(data, card):
    added = [{"antecedent": ["income=(missing)"], "consequent": "risk=good"}, {"antecedent": ["age<=25", "job!=clerk"]}]
    outcome = refit(data, card, add=added, options={"max_conditions": 6})
    against_the_data = outcome.result.changes[4].after
    assert (against_the_data.consequent, against_the_data.weight) == ("good", 0)
    warnings = warned(outcome)
    assert "add[0] (income=(missing))" in warnings["zero_weights"]
    assert warnings["contradicted_rules"] == ["add[0] (income=(missing))"]
    assert warnings["weak_conditions"] == ["job!=clerk in add[1] (age<=25, job!=clerk)"]
    assert "too_many_conditions" in warnings
    archive.read(io.BytesIO(b"".join(archive.write(outcome.ruleset))))


def test_new_data_may_lack_a_dropped_column_a_category_and_the_rows_of_a_rule(card):
    later = loans(seed=2).drop("debt").filter(pl.col("job") != "driver", pl.col("age") > 30)
    outcome = refit(as_dataset(later), card, drop=[3, 4])
    assert [change.edit for change in outcome.result.changes] == ["no_rows", "kept", "dropped", "dropped"]
    assert warned(outcome)["rules_without_rows"] == ["rule 1 (age<=30)"]
    assert warned(outcome)["absent_columns"] == ["debt"]
    clerk, driver = Predictor(outcome.ruleset).predict_rows([{"job": "clerk"}, {"job": "driver"}])
    assert clerk["scores"] == driver["scores"]


def test_a_scorecard_of_format_1_may_have_negations_and_repeated_columns(data, card):
    old_style = [{"antecedent": ["job!=nurse", "job!=pilot", "age>20", "age<=30"]}]
    old = refit(data, card, add=old_style).ruleset
    classifier = old.info.classifier.model_copy(update={"if_unknown": None})
    params = {"target": "risk", "options": {"max_rules": 30}, "where": {"region": "north"}}
    fields = {"format_version": 1, "classifier": classifier, "evaluation": None, "params": params}
    outcome = refit(data, replace(old, info=old.info.model_copy(update=fields)), drop=[1])
    assert outcome.result.changes[4].after.antecedent == ["age<=30", "age>20", "job!=nurse", "job!=pilot"]
    assert outcome.ruleset.info.classifier.if_unknown[3].keys() == {"age", "job"}


def test_baskets_of_three_classes_and_the_method_significant():
    orders = example_dataset("orders")
    original = train(orders, target="country", method="significant", options={"alpha": 0.2})
    added = [{"antecedent": ["tea", "milk", "coffee", "sugar"], "consequent": "spain"}]
    outcome = refit(orders, original, drop=[1], add=added, folds=2)
    *kept, new = outcome.result.changes[1:]
    assert kept and all(change.after.consequent == change.before.consequent for change in kept)
    assert (new.after.antecedent, new.after.consequent) == (["coffee", "milk", "sugar", "tea"], "Spain")
    with pytest.raises(rulemine.RulemineError, match="no product 'caviar'"):
        refit(orders, original, add=[{"antecedent": ["caviar"]}])


def adding(*conditions, consequent=None):
    return {"add": [{"antecedent": list(conditions), "consequent": consequent}]}


@pytest.mark.parametrize(
    ("params", "code", "words"),
    [
        ({"drop": [5]}, "invalid_parameter", "no rule 5"),
        ({"drop": [1, 2, 3, 4]}, "invalid_parameter", "no rule"),
        ({"drop": [1], "change": [{"rank": 1, "antecedent": ["age<9"]}]}, "invalid_parameter", "both"),
        (adding("height>3"), "unknown_column", "add[0]: 'height>3'"),
        (adding("job=cook"), "unknown_item", "'nurse'"),
        (adding("RISK=bad"), "invalid_condition", "target"),
        (adding("age>40", consequent="fair"), "invalid_parameter", "'good'"),
        (adding("AGE=(-inf, 30]"), "duplicate_rule", "rule 1 (age<=30)"),
        (adding("debt=(10, 20]"), "not_monotonic", "'debt'"),
        (adding("debt>80", consequent="good"), "not_monotonic", "'debt'"),
        ({"options": {"monotonic": {"age": "increasing"}}}, "not_monotonic", "rule 1"),
        ({"time_column": "age"}, "invalid_parameter", "time_column"),
    ],
)
def test_a_faulty_edit_is_refused_at_submission(card, params, code, words):
    metadata = InMemoryStore(lambda _: rulemine.read(loans(seed=0))._data, lambda _: card).metadata("loans")
    kind = KINDS["refit"]
    with pytest.raises(rulemine.RulemineError) as raised:
        kind.check(kind.params(ruleset_id="card", **params), metadata)
    assert raised.value.code == code
    assert words in raised.value.detail


@pytest.mark.parametrize(
    ("params", "code"),
    [
        (adding("age>99"), "empty_rule"),
        (adding("age<31"), "duplicate_rule"),
        (adding("debt<=50", "income=(missing)", "age<=30"), "not_monotonic"),
        ({"where": {"risk": "bad"}}, "unknown_classes"),
        ({"where": {"age": 500}}, "no_rows"),
    ],
)
def test_what_only_the_rows_can_show_fails_the_job(data, card, params, code):
    with pytest.raises(rulemine.RulemineError) as raised:
        refit(data, card, **params)
    assert raised.value.code == code


def test_a_classifier_without_fitted_weights_is_refused(data):
    with pytest.raises(rulemine.RulemineError, match="cba has no fitted weights"):
        refit(data, train(data, target="risk", method="cba"))
