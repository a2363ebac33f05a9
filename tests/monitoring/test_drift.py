from dataclasses import replace

import numpy as np
import orjson
import polars as pl
import pytest
import scipy

import rulemine
from core.errors import InvalidInput
from core.rules.distributions import MAX_CATEGORIES
from core.rules.drift.homogeneity import homogeneity_p_values
from core.rules.import_info import read_info
from tests.monitoring.support import evaluate, loans, train, warning_codes

TRAINING = loans(3000, seed=0)
NEW = loans(1500, seed=1)


@pytest.fixture(scope="module")
def model():
    return train(TRAINING, ignore_columns=["town"])


@pytest.fixture(scope="module")
def old_model(model):
    """As a release without distributions stored it."""
    ruleset = model._ruleset
    info = ruleset.info.model_copy(update={"distributions": [], "evaluation": None})
    return rulemine.RuleSet(replace(ruleset, info=info), {})


def n_changes(output):
    drift = output.result["drift"]
    return drift["n_columns_moved"] + drift["n_items_changed"] + drift["n_rules_changed"]


def moved(output):
    return {entry["column"]: entry for entry in output.result["drift"]["columns"]}


@pytest.mark.parametrize("n_rows", [40, 300, 3000])
def test_a_half_of_the_training_table_or_a_fresh_sample_raises_no_alarm(n_rows):
    table = loans(n_rows, seed=2)
    model = train(table)
    for seed in range(3):
        assert n_changes(evaluate(table.sample(fraction=0.5, seed=seed), model)) == 0
        assert n_changes(evaluate(loans(n_rows, seed=10 + seed), model)) == 0


def test_a_shift_is_found_in_its_own_column_with_the_textbook_index(model):
    shifted = NEW.with_columns(pl.col("income") + 12)
    ((name, drift),) = moved(evaluate(shifted, model)).items()
    (cuts,) = [entry["cuts"] for entry in model.info["distributions"] if entry["column"] == "income"]
    old, new = (
        np.bincount(np.digitize(frame["income"], cuts, right=True)) / len(frame) for frame in (TRAINING, shifted)
    )
    assert name == "income" and drift["used"]
    assert drift["psi"] == pytest.approx(((new - old) * np.log(new / old)).sum())
    assert f"values >{cuts[-1]:g} rose" in drift["description"]


@pytest.mark.parametrize(
    ("column", "value", "share", "words"),
    [
        ("job", None, "missing_share", "missing values rose"),
        ("job", "pilot", "unseen_share", "unseen values rose"),
        ("income", "ask me", "unseen_share", "unreadable values rose"),
    ],
)
def test_missing_and_unseen_values_are_drift(model, old_model, column, value, share, words):
    spoilt = pl.when(pl.int_range(pl.len()) < 450).then(pl.lit(value)).otherwise(pl.col(column).cast(pl.String))
    data = rulemine.read(NEW.with_columns(spoilt.alias(column)), categorical=[column])
    drift = moved(evaluate(data, model))
    assert list(drift) == [column]
    assert drift[column][share] == pytest.approx(0.3) and words in drift[column]["description"]
    assert moved(evaluate(data, old_model))[column][share] == pytest.approx(0.3)


def test_without_labels_only_drift_is_measured_and_a_warning_says_so(model):
    output = evaluate(NEW.rename({"default": "defualt"}).with_columns(pl.col("income") - 20), model)
    assert output.result["evaluation"] is None and list(moved(output)) == ["income"]
    (warning,) = [warning for warning in output.result["warnings"] if warning["code"] == "no_labels"]
    assert "'defualt'" in warning["detail"]
    rules = output.result["drift"]["rules"]
    assert rules and all(rule["fire_rate"] and not rule["hit_rate"] for rule in rules)
    frame = output.to_polars()
    assert frame["new.count"].null_count() == len(frame) and frame["new.antecedent_count"].sum() > 0
    with pytest.raises(InvalidInput, match="income"):
        evaluate(NEW.drop("default", "income"), model)


def test_labels_that_are_not_known_yet_are_no_drift(model):
    partly = NEW.with_columns(pl.when(pl.int_range(pl.len()) < 500).then("default"))
    output = evaluate(partly, model)
    assert (output.result["n_rows"], output.result["drift"]["n_rows"], n_changes(output)) == (500, 1500, 0)


def test_shuffled_labels_change_hit_rates_and_nothing_else(model):
    output = evaluate(NEW.with_columns(pl.col("default").shuffle(seed=0)), model)
    drift = output.result["drift"]
    assert not drift["columns"] and drift["rules"]
    assert all(rule["hit_rate"] and not rule["fire_rate"] for rule in drift["rules"])
    flagged = output.to_polars().filter("hit_rate_changed")
    assert set(flagged["rank"]) == {rule["rank"] for rule in drift["rules"]}


def test_association_rules_report_items_and_rules_and_list_only_the_clearest():
    def baskets(share_with_tea, seed):
        rng = np.random.default_rng(seed)
        shares = {"tea": share_with_tea} | dict.fromkeys("abcdefg", 0.6)
        return [["bag", *(item for item, share in shares.items() if rng.random() < share)] for _ in range(2000)]

    rules = rulemine.mine(baskets(0.6, seed=0), "apriori", min_support=0.05, min_confidence=0.1)
    assert n_changes(evaluate(baskets(0.6, seed=1), rules)) == 0
    drift = evaluate(baskets(0.2, seed=1), rules).result["drift"]
    assert [entry["item"] for entry in drift["items"]] == ["tea"]
    assert drift["n_rules_changed"] > len(drift["rules"]) == 100
    assert all("tea" in rule["description"] for rule in drift["rules"])


def test_training_rows_are_recognised_in_another_upload(model, old_model):
    def n_training_rows(frame, ruleset, **params):
        output = evaluate(frame, ruleset, **params)
        count = output.result["n_training_rows"]
        assert output.result["evaluation"]["basis"] == ("training_rows" if count else "other_data")
        assert ("training_rows" in warning_codes(output)) == bool(count)
        return count

    for ruleset in (model, old_model):
        assert n_training_rows(TRAINING.reverse(), ruleset) == 3000
        assert n_training_rows(pl.concat([TRAINING, NEW]), ruleset) == 3000
        assert n_training_rows(pl.concat([NEW, TRAINING]), ruleset) == 3000
        assert n_training_rows(TRAINING, ruleset, where={"job": "chef"}) == (TRAINING["job"] == "chef").sum()
        assert n_training_rows(loans(3000, seed=5), ruleset) == 0
        assert n_training_rows(TRAINING.with_columns(pl.col("default").shuffle(seed=0)), ruleset) == 0


def test_distributions_hold_no_ids_or_rare_values():
    table = loans(1000, seed=3).with_columns(
        number=pl.int_range(1000), email=pl.format("user{}@example.org", pl.int_range(1000))
    )
    model = train(table, options={"min_support": 0.1})
    stored = {entry["column"]: entry for entry in model.info["distributions"]}
    assert stored.keys() == {"income", "job", "age", "town", "default"}
    assert 0 < len(stored["town"]["values"]) <= MAX_CATEGORIES and min(stored["town"]["counts"]) >= 10


@pytest.mark.parametrize("fault", [{"counts": [1]}, {"n_missing": -1}, {"values": ["a"]}, {"cuts": [1.0] * 9}])
def test_a_damaged_distribution_is_refused_on_import(model, fault):
    info = model.info
    read_info(orjson.dumps(info))
    next(entry for entry in info["distributions"] if entry["column"] == "income").update(fault)
    with pytest.raises(ValueError, match="distributions"):
        read_info(orjson.dumps(info))


@pytest.mark.parametrize("n_bins", [2, 5])
def test_the_test_of_homogeneity_agrees_with_scipy(n_bins):
    old, new = np.random.default_rng(n_bins).integers(1, 60, (2, 20, n_bins))
    expected = [
        max(scipy.stats.chi2_contingency(table, lambda_=name).pvalue for name in ("pearson", "log-likelihood"))
        for table in zip(old, new, strict=True)
    ]
    assert homogeneity_p_values(old, new) == pytest.approx(expected)


@pytest.mark.parametrize("params", [{}, {"threshold": {"budget": 0.1}}], ids=["default threshold", "budget"])
def test_a_change_in_the_share_of_flagged_rows_is_found_without_labels(params):
    card = train(TRAINING, method="scorecard", ignore_columns=["town"], **params)
    assert evaluate(NEW, card).result["drift"]["flagged"] is None

    def flagged_share(frame):
        labels = rulemine.mine(frame, "predict", ruleset_id=card, progress=False).to_polars()["label"]
        return (labels == "yes").mean()

    richer = NEW.drop("default").with_columns(pl.col("income") + 20)
    output = evaluate(richer, card)
    share = output.result["drift"]["flagged"]["share"]
    assert (share["old"], share["new"]) == pytest.approx((flagged_share(TRAINING), flagged_share(richer)))
    assert "flagged_drift" in warning_codes(output)


def test_training_warns_of_rules_that_read_a_year_or_a_date_of_the_events():
    is_late = (pl.col("default") == "yes") & (pl.col("age") > 30)
    year = 2023 + is_late.cast(pl.Int32)

    def is_warned(when, **params):
        card = train(NEW.drop("town").with_columns(when=when), method="scorecard", **params)
        assert ("when" in card.info["columns"]) != bool(params)
        return "time_columns" in warning_codes(card)

    assert is_warned(year)
    assert is_warned(pl.date(year, 1, 1))
    assert not is_warned(year, ignore_columns=["when"])
    assert not is_warned(1950 + 50 * is_late.cast(pl.Int32))  # years of birth
