"""Validation by group and by time, the stored evaluation, and the warning of chance."""

import numpy as np
import polars as pl
import pytest

import rulemine
from core.classifiers import splitting
from core.data.table import Column
from core.errors import InvalidInput


def train(frame, method="cba", **params):
    return rulemine.mine(frame, "train", target="y", method=method, **params)


def warning_counts(rules):
    return {warning["code"]: warning["count"] for warning in rules.result["warnings"]}


def time_column(times):
    numbers, codes = np.unique(times, return_inverse=True)
    return Column("day", "numeric", codes, pl.Series(numbers).cast(pl.String), numbers.astype(float))


@pytest.fixture(scope="module")
def visits():
    """60 customers with 8 visits each. A customer's class is random, but their street gives it away."""
    rng = np.random.default_rng(0)
    customers = np.tile(np.arange(60), 8)
    return pl.DataFrame(
        {
            "customer": [f"c{number}" for number in customers],
            "street": [f"s{number}" for number in customers],
            "day": np.repeat(np.arange(8), 60),
            "y": rng.choice(["no", "yes"], 60)[customers],
        }
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_group_stays_in_one_fold_and_a_rare_class_is_spread(seed):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(0, 300, 1000), return_inverse=True)[1]
    labels = (rng.random(1000) < 0.04).astype(int)
    folds = splitting.folds_by_group(labels, groups, 5, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(folds[labels == 1], minlength=5)) <= 1
    assert np.ptp(np.bincount(folds, minlength=5)) <= 5
    assert (folds != splitting.folds_by_group(labels, groups, 5, seed + 1)).any()


@pytest.mark.parametrize("seed", range(10))
def test_each_fold_is_tested_strictly_after_its_training_rows(seed):
    rng = np.random.default_rng(seed)
    times = rng.permutation(np.append(np.arange(5), rng.zipf(1.6, 200)) * rng.choice([-1, 1]))  # a few are very common
    groups = rng.integers(0, 30, len(times))
    periods = splitting.periods_by_time(time_column(times), n_periods=5)
    for fold in range(4):
        split = splitting.forward_split(periods, fold)
        assert times[split.is_train].max() < times[split.is_test].min()
        assert (split.is_train == (times < times[split.is_test].min())).all()
        apart = splitting.with_groups_apart(split, groups, is_held_out=groups % 4 == fold)
        assert not set(groups[apart.is_train]) & set(groups[apart.is_test])
        assert set(groups[apart.is_train | apart.is_test]) == set(groups[split.is_train | split.is_test])


def test_validation_by_group_exposes_a_model_that_only_remembers_customers(visits):
    assert train(visits, folds=5).result["evaluation"]["accuracy"] > 0.95
    rules = train(visits, group_column="CUSTOMER")
    evaluation = rules.result["evaluation"]
    assert evaluation["accuracy"] < 0.7
    assert (evaluation["n_rows"], evaluation["basis"], evaluation["beats_chance"]) == (480, "cross_validation", False)
    assert "no_better_than_chance" in warning_counts(rules)
    assert rules.info["columns"] == ["street"]
    assert rules.info["params"]["folds"] == 5
    assert train(visits, group_column="customer").result["evaluation"] == evaluation


def test_with_both_columns_the_test_rows_are_later_rows_of_other_groups(visits):
    assert train(visits, time_column="day").result["evaluation"]["accuracy"] == 1
    evaluation = train(visits, time_column="day", group_column="customer").result["evaluation"]
    assert evaluation["basis"] == "forward_chaining"
    assert evaluation["accuracy"] < 0.7


@pytest.mark.parametrize("method", ["cba", "scorecard"])
def test_validation_by_time_exposes_a_pattern_that_is_new(method):
    """The first year has one class only, and the colours swap their meaning in the third."""
    rows = [("2021-05-01", colour, "no") for colour in ("red", "green")]
    rows += [("2022-05-01", "red", "yes"), ("2022-05-01", "green", "no")]
    rows += [("2023-05-01", "red", "no"), ("2023-05-01", "green", "yes")]
    frame = pl.DataFrame([*rows * 30, (None, "red", "no")], schema=["day", "colour", "y"], orient="row")
    rules = train(frame.with_columns(pl.col("day").str.to_date()), method, time_column="day")
    evaluation = rules.result["evaluation"]
    assert rules.info["params"]["folds"] == 2
    assert evaluation["n_rows"] == 120
    assert evaluation["per_class"]["yes"]["recall"] == 0
    assert warning_counts(rules)["rows_without_time"] == 1
    assert rules.info["n_rows"] == 181
    assert "day" not in rules.info["columns"]


def test_baskets_are_grouped_by_their_customer_and_those_with_none_are_counted():
    lines = []
    for order in range(60):
        customer = f"c{order % 12}" if order >= 3 else None
        product, label = [("tea", "no"), ("wine", "yes")][order % 2]
        lines += [(order, customer, "bread", label), (order, customer, product, label)]
    frame = pl.DataFrame(lines, schema=["order", "customer", "product", "y"], orient="row")
    orders = rulemine.read(frame, basket_column="order", item_column="product")
    rules = train(orders, group_column="customer")
    assert (rules.result["evaluation"]["n_rows"], rules.result["evaluation"]["accuracy"]) == (60, 1)
    assert warning_counts(rules) == {"rows_without_group": 3}
    with pytest.raises(InvalidInput, match="several values in some baskets"):
        train(orders, group_column="product")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"group_column": "client"}, "group_column: there is no column"),
        ({"group_column": "y"}, "group_column is the target"),
        ({"group_column": "day", "folds": 9}, "number of groups .* is 8. Use fewer"),
        ({"time_column": "street"}, "dates or numbers"),
        ({"time_column": "day", "folds": 8}, "different times .* is 8"),
        ({"time_column": "day", "where": {"day": [0, 1]}}, "too few for any validation"),
    ],
)
def test_a_validation_that_cannot_work_is_refused(visits, params, message):
    with pytest.raises(InvalidInput, match=message):
        train(visits, **params)


def test_the_evaluation_is_saved_with_the_rules_and_names_its_rows(visits, tmp_path):
    validated = train(visits, folds=2)
    validated.save(tmp_path / "model.rulemine")
    assert rulemine.load(tmp_path / "model.rulemine").info["evaluation"] == validated.result["evaluation"]

    unvalidated = train(visits)
    assert unvalidated.result["evaluation"] is None
    assert unvalidated.info["evaluation"]["basis"] == "training_rows"
    assert "was trained on" in unvalidated.info["evaluation"]["basis_detail"]


def table_with_signal(seed, n_rows, effect):
    """Five columns of four values. One value of the first raises the rate of `yes` from 0.3 by `effect`."""
    rng = np.random.default_rng(seed)
    columns = {f"x{i}": rng.choice(list("abcd"), n_rows) for i in range(5)}
    is_yes = rng.random(n_rows) < 0.3 + effect * (columns["x0"] == "a")
    return pl.DataFrame(columns | {"y": np.where(is_yes, "yes", "no")})


@pytest.mark.parametrize("folds", [None, 3])
def test_noise_is_nearly_always_warned_of(folds):
    trained = [train(table_with_signal(seed, 200, effect=0), folds=folds) for seed in range(10)]
    warned = [rules for rules in trained if "no_better_than_chance" in warning_counts(rules)]
    assert len(warned) >= 9
    assert all(rules.info["evaluation"]["beats_chance"] is False for rules in warned)


def test_a_weak_signal_in_many_rows_needs_no_second_training(monkeypatch):
    monkeypatch.delattr("core.jobs.validation.predict_fold")
    rules = train(table_with_signal(0, 4000, effect=0.2), "significant")
    assert rules.info["evaluation"]["roc_auc"] < 0.65
    assert rules.info["evaluation"]["beats_chance"] is True
    assert warning_counts(rules) == {}


def test_a_class_of_one_row_does_not_stop_the_check_against_chance():
    frame = pl.DataFrame({"x": range(60), "y": ["no"] * 59 + ["yes"]})
    assert train(frame, "scorecard", folds=3).result["evaluation"]["per_class"]["yes"]["recall"] == 0
    assert train(frame, "scorecard").info["evaluation"]["beats_chance"] is False
