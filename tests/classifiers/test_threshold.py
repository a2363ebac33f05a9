"""Choosing a threshold, and its use by every way of predicting."""

import io
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import rulemine
from core.classifiers.predictions import Predictions
from core.classifiers.threshold import ThresholdGoal, choose_threshold, with_threshold
from core.errors import InvalidInput
from core.jobs.examples import customers_csv
from core.rules.predict import Predictor
from tests.rules.support import exported


def lumpy_predictions(seed):
    """500 rows with 15 different scores, which are true probabilities."""
    rng = np.random.default_rng(seed)
    scores = rng.choice(rng.beta(1, 2, 15), 500)
    truth = (rng.random(500) < scores).astype(int)
    return Predictions(truth, truth, np.column_stack([1 - scores, scores]), np.zeros(500, bool))


def is_flagged(predictions, threshold):
    return predictions.scores[:, 1] >= threshold


@pytest.mark.parametrize("seed", range(5))
def test_the_choice_equals_that_of_trying_every_score(seed):
    held_out = lumpy_predictions(seed)
    fitted = lumpy_predictions(seed + 100)
    scores = sorted({*held_out.scores[:, 1], *fitted.scores[:, 1], 1.0})

    def lowest_flagged_score(**goal):
        chosen = choose_threshold(ThresholdGoal(**goal), held_out, fitted, positive=1)
        assert chosen.value not in scores
        assert chosen.flagged_share == is_flagged(held_out, chosen.value).mean()
        assert chosen.training_flagged_share == is_flagged(fitted, chosen.value).mean()
        return min(score for score in scores if score > chosen.value)

    def share(threshold):
        return max(is_flagged(rows, threshold).mean() for rows in (held_out, fitted))

    def precision(threshold):
        return min(rows.truth[is_flagged(rows, threshold)].mean() for rows in (held_out, fitted))

    def cost(threshold):
        is_wrong = is_flagged(held_out, threshold) != held_out.truth
        return np.where(held_out.truth, 4, 1)[is_wrong].sum()

    assert lowest_flagged_score(budget=0.2) == next(score for score in scores if share(score) <= 0.2)
    assert lowest_flagged_score(precision=0.45) == next(score for score in scores if precision(score) >= 0.45)
    assert cost(lowest_flagged_score(false_positive_cost=1, false_negative_cost=4)) == min(map(cost, scores))


@pytest.fixture(scope="module")
def customers():
    return pl.read_csv(io.StringIO(customers_csv(400)))


@pytest.fixture(scope="module")
def on_a_budget(customers):
    classifier = rulemine.RuleClassifier(threshold={"budget": 0.1}, folds=2)
    return classifier.fit(customers.drop("churned"), customers["churned"])


def test_every_way_of_predicting_keeps_to_the_budget(customers, on_a_budget, tmp_path):
    rows = customers.drop("churned")
    labels = on_a_budget.predict(rows).tolist()
    on_a_budget.rules_.save(tmp_path / "model.rulemine")
    rules = rulemine.load(tmp_path / "model.rulemine")
    evaluation = rules.info["evaluation"]
    chosen = evaluation["threshold"]

    assert 0 < labels.count("yes") / 400 == chosen["training_flagged_share"] <= 0.1
    assert rules.info["classifier"]["threshold"] == chosen["value"]
    assert [prediction["label"] for prediction in rules.predict(rows)] == labels
    assert rulemine.mine(rows, "predict", ruleset_id=rules).to_polars()["label"].to_list() == labels
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE input ({', '.join(rows.columns)})")
        database.executemany("INSERT INTO input VALUES (?, ?, ?, ?)", rows.rows())
        database.row_factory = sqlite3.Row
        answers = database.execute(exported(rules._ruleset, "sql").decode()).fetchall()
    assert [answer["predicted_label"] for answer in answers] == labels

    positive = evaluation["classes"].index("yes")
    n_flagged = sum(row[positive] for row in evaluation["confusion_matrix"])
    assert n_flagged / 400 == chosen["flagged_share"] <= 0.1
    assert evaluation["per_class"]["yes"]["recall"] == chosen["recall"]


@pytest.mark.parametrize("method", ["scorecard", "significant"])
@pytest.mark.parametrize("positive_class", ["no", "yes"])
def test_a_stored_threshold_decides_as_one_in_the_request_does(customers, method, positive_class):
    dataset = rulemine.read(customers)
    rules = rulemine.mine(
        dataset, "train", target="churned", method=method, positive_class=positive_class, threshold=0.3
    )
    assert rules.result["evaluation"] is None  # a number needs no validation
    assert rules.info["evaluation"]["threshold"]["chosen_by"] == "value"
    ruleset = rules._ruleset
    for threshold in (0.001, 0.03, 0.3, 0.5, 0.9, 0.999):
        classifier = with_threshold(ruleset.info.classifier, ruleset.info.classes, threshold)
        changed = replace(ruleset, info=ruleset.info.model_copy(update={"classifier": classifier}))
        expected = Predictor(ruleset).decide_dataset(dataset._data.dataset, threshold)
        found = Predictor(changed).decide_dataset(dataset._data.dataset)
        assert (found.labels == expected.labels).all()
        assert (found.scores == expected.scores).all()


def test_a_budget_smaller_than_the_top_score_group_is_warned_of():
    frame = pl.DataFrame({"colour": ["red", "green", "green"] * 40, "y": ["yes", "no", "no"] * 40})
    rules = rulemine.mine(frame, "train", target="y", method="significant", threshold={"budget": 0.05})
    assert "budget_underused" in [warning["code"] for warning in rules.result["warnings"]]
    assert rules.predict([{"colour": "red"}])[0]["label"] == "no"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"threshold": 1}, "less than 1"),
        ({"threshold": {"budget": 5}}, "threshold.budget .* less than 1"),
        ({"threshold": {"false_positive_cost": 1}}, "or both false_positive_cost and false_negative_cost"),
        ({"threshold": {"budget": 0.1, "precision": 0.5}}, "Give either"),
        ({"threshold": 0.3, "method": "cba"}, "needs probabilities"),
        ({"threshold": 0.3, "target": "region"}, "needs two classes, and the target has 4"),
        ({"threshold": {"precision": 1}, "method": "significant"}, r"The highest, .* is 0\.\d+\. Ask for less"),
    ],
)
def test_a_threshold_that_cannot_work_is_refused(customers, params, message):
    with pytest.raises(InvalidInput, match=message):
        rulemine.mine(customers, "train", **{"target": "churned"} | params)
