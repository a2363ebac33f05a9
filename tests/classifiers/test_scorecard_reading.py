"""What a scorecard promises its reader: true rules, neutral gaps, monotonic columns and a bounded size."""

import numpy as np
import polars as pl
import pytest

import rulemine
from core.data.conditions import InInterval, InSet, IsMissing
from core.rules.predict import Predictor
from tests.support import read, run

JOBS = ["clerk", "driver", "cook", "nurse", "pilot", "smith", "tailor", "vet"]


def applicants(n_rows, seed, n_classes=2):
    """Risk is high for two jobs, in middle age, with no income given, and with debt except for a dip."""
    rng = np.random.default_rng(seed)
    job = rng.choice(JOBS, n_rows)
    age = rng.integers(18, 80, n_rows)
    debt = rng.exponential(1000, n_rows).round(2)
    has_income = rng.random(n_rows) < 0.85
    risk = 1.5 * np.isin(job, JOBS[:2]) + 1.5 * ((age > 30) & (age <= 50)) + 2 * ~has_income + debt / 800
    risk += rng.logistic(size=n_rows) - 2 * ((debt > 1000) & (debt <= 1500))
    return pl.DataFrame(
        {
            "job": job,
            "age": age,
            "debt": debt,
            "twice_debt": 2 * debt,
            "income": np.where(has_income, rng.integers(10, 90, n_rows), np.nan),
            "height": np.where(rng.random(n_rows) < 0.9, rng.normal(170, 9, n_rows).round(), np.nan),
            "class": np.array(["low", "high", "top"])[np.digitize(risk, [4, 5.5][: n_classes - 1])],
        }
    ).fill_nan(None)


def train(frame, **params):
    return run("train", read(frame.write_csv())[0], target="class", **params).ruleset


def scores(ruleset, frame):
    predictions = Predictor(ruleset).predict_rows(frame.drop("class").to_dicts())
    return np.array([prediction["scores"]["high"] for prediction in predictions])


def conditions_of(ruleset):
    items = ruleset.vocabulary.items
    return [[items[i].condition for i in antecedent] for antecedent in ruleset.chunk(0).antecedents.to_lists()]


def holds(frame, conditions):
    rows = np.ones(len(frame), bool)
    for condition in conditions:
        is_missing = isinstance(condition, IsMissing)
        rows &= [is_missing if value is None else condition.holds_for(value) for value in frame[condition.column]]
    return rows


@pytest.fixture(scope="module", params=[(150, 2), (1500, 3), (9000, 2), (9000, 3)], ids=str)
def trained(request):
    n_rows, n_classes = request.param
    frame = applicants(n_rows, seed=n_rows, n_classes=n_classes)
    return frame, train(frame)


@pytest.fixture(scope="module")
def large():
    frame = applicants(9000, seed=0)
    return frame, train(frame, options={"max_rules": 10})


def test_every_rule_reads_as_true(trained):
    frame, ruleset = trained
    rules = ruleset.chunk(0)
    assert 0 < len(rules.antecedents.values) <= 55
    row_sets = set()
    for conditions, consequent in zip(conditions_of(ruleset), rules.consequents.values, strict=True):
        in_class = (frame["class"] == ruleset.vocabulary.items[consequent].class_name).to_numpy()
        rows = holds(frame, conditions)
        assert in_class[rows].mean() > in_class.mean() and rows.mean() <= 0.6
        for condition in conditions:
            assert in_class[rows].mean() > in_class[holds(frame, set(conditions) - {condition})].mean()
        row_sets.add(rows.tobytes())
    assert len(row_sets) == len(rules)


def test_conditions_are_sets_round_ranges_and_missing_where_it_matters(large):
    conditions = {condition for rule in conditions_of(large[1]) for condition in rule}
    assert {InSet("job", ("clerk", "driver")), InInterval("age", 30, 50), IsMissing("income")} <= conditions
    assert IsMissing("height") not in conditions


@pytest.mark.parametrize("column", ["job", "age", "debt", "twice_debt", "height"])
def test_blanking_a_column_barely_moves_the_mean_score(large, column):
    frame, ruleset = large
    blanked = frame.with_columns(pl.lit(None).alias(column))
    assert scores(ruleset, blanked).mean() == pytest.approx(scores(ruleset, frame).mean(), rel=0.03)


def test_the_mean_score_is_the_classs_share_though_values_are_missing(trained):
    frame, ruleset = trained
    assert scores(ruleset, frame).mean() == pytest.approx((frame["class"] == "high").mean(), abs=1e-3)


@pytest.mark.parametrize(("positive", "direction"), [("high", "increasing"), ("low", -1)])
def test_a_monotonic_column_moves_the_score_one_way(positive, direction):
    frame = applicants(9000, seed=1).drop("twice_debt")
    grid = frame.head(40).drop("debt").join(pl.DataFrame({"debt": np.arange(0, 5000, 50)}), how="cross")
    changes = np.diff(scores(train(frame, positive_class=positive), grid).reshape(40, -1))
    assert changes.min() < 0
    ruleset = train(frame, positive_class=positive, options={"monotonic": {"DEBT": direction}})
    changes = np.diff(scores(ruleset, grid).reshape(40, -1))
    assert changes.min() >= 0 and changes.max() > 0


@pytest.mark.parametrize(("monotonic", "n_classes"), [("job", 2), ("weight", 2), ("class", 2), ("age", 3)])
def test_a_column_that_cannot_be_monotonic_is_refused(monotonic, n_classes):
    with pytest.raises(rulemine.RulemineError, match=r"options\.monotonic"):
        train(applicants(100, 0, n_classes), options={"monotonic": {monotonic: "increasing"}})


@pytest.mark.parametrize("max_conditions", [1, 4, 9])
def test_max_conditions_bounds_the_whole_card(large, max_conditions):
    ruleset = train(large[0], options={"max_conditions": max_conditions})
    assert sum(map(len, conditions_of(ruleset))) == max_conditions
