"""The kind `recommender`, and what its rule sets answer."""

import io
import random
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rulemine
from core.errors import InvalidInput
from core.exports import EXPORTS
from core.exports.selection import Selection
from core.jobs.examples import example_dataset
from core.rules import archive
from core.rules.query import Filter
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import RuleSet
from tests.client import repeat
from tests.recommender.support import add_up, as_orders, noise_baskets, themed_baskets
from tests.support import read, rules_of, run

BASKETS = themed_baskets(1500)


@pytest.fixture(scope="module")
def trained():
    return run("recommender", as_orders(BASKETS), amount_column="amount")


def items_for(outcome, cart, **options):
    return recommend(outcome.ruleset, [cart], Recommending(**options))[0]["items"]


def names_for(outcome, cart, **options):
    return [entry["item"] for entry in items_for(outcome, cart, **options)]


def codes(outcome):
    return {warning.code for warning in outcome.result.warnings}


def test_a_score_is_the_sum_of_the_rules_that_fire(trained):
    rules = rules_of(trained)
    products = trained.ruleset.vocabulary.names
    rng = random.Random(0)
    for _ in range(60):
        cart = rng.sample(products, rng.choice([0, 1, 3, 8, 60, 100]))
        excluded = rng.sample(products, rng.choice([0, 5]))
        allowed = rng.choice([None, rng.sample(products, 30)])
        limit = rng.choice([1, 5, 200])
        barred = {*excluded, *(set(products) - set(allowed or products))}
        expected = add_up(rules, cart, limit, barred)
        found = items_for(trained, cart, limit=limit, exclude=excluded, allow=allowed)
        assert expected or len(cart) == len(products)
        assert [(entry["item"], entry["score"], [rule["rank"] for rule in entry["rules"]]) for entry in found] == [
            (item, pytest.approx(score), ranks) for item, score, ranks in expected
        ]
        for entry in found:
            assert entry["rules"] == [rules[rule["rank"] - 1] for rule in entry["rules"]]
            assert entry["rule"] == next(iter(entry["rules"]), None)
            assert entry["source"] == ("rule" if entry["rules"] else "popular")


def test_counts_and_amounts_are_those_of_all_the_baskets(trained):
    rules = rules_of(trained)
    for rule in rules[::37]:
        antecedent, consequent = set(rule["antecedent"]), set(rule["consequent"])
        counts = [sum(items <= set(basket) for basket in BASKETS) for items in (antecedent | consequent, antecedent)]
        assert [rule["count"], rule["antecedent_count"]] == counts and counts[0] > 0
        assert rule["amount"] == 2.5 * len(antecedent | consequent) * counts[0]
    assert not rules[-1]["antecedent"] and rules[0]["weight"] == max(rule["weight"] for rule in rules)


def test_it_finds_the_themes_and_says_that_it_beats_best_sellers(trained):
    assert sorted(names_for(trained, ["p8"], limit=3)) == ["p10", "p11", "p9"]
    assert items_for(trained, ["P8 label"])[0]["rules"][0]["antecedent_labels"] == ["P8 label"]
    evaluation = trained.result.evaluation
    assert evaluation.beats_best_sellers and evaluation.hit_rate_at_5 > 3 * evaluation.best_sellers.hit_rate_at_5
    assert trained.ruleset.info.evaluation == evaluation and codes(trained) == set()


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_better_than_best_sellers(seed):
    outcome = run("recommender", as_orders(noise_baskets(3000, seed)))
    assert outcome.result.evaluation.beats_best_sellers is False
    assert codes(outcome) == {"no_better_than_best_sellers"}


def test_neither_the_fit_nor_the_settings_see_the_tested_baskets():
    earlier = BASKETS[:1350]
    outcomes = [run("recommender", as_orders(earlier + themed_baskets(150, prefix=prefix))) for prefix in "pq"]
    assert outcomes[0].result.settings == outcomes[1].result.settings
    assert outcomes[0].result.evaluation.hit_rate_at_10 > 0.4 and outcomes[1].result.evaluation.hit_rate_at_10 == 0
    assert items_for(outcomes[1], ["q8"])[0]["source"] == "rule"  # The stored rules have seen them.


def test_time_decides_what_is_recent():
    baskets = [[*basket, "old"] for basket in BASKETS[:900]] + [[*basket, "new"] for basket in BASKETS[900:]]
    days = [date(2020, 1, 1) + timedelta(days=number) for number in range(len(baskets))]
    in_order = run("recommender", as_orders(baskets, days))
    newest_first = as_orders(baskets[::-1], days[::-1])
    by_time = run("recommender", newest_first, time_column="TIME")
    assert rules_of(by_time) == rules_of(in_order) and codes(by_time) == codes(in_order) == set()
    assert in_order.result.settings.half_life is not None
    for cart in ([], ["never sold"]):
        assert [(entry["item"], entry["source"]) for entry in items_for(by_time, cart, limit=1)] == [("new", "popular")]

    by_file = run("recommender", newest_first)
    assert "not_in_time_order" in codes(by_file) and names_for(by_file, [], limit=1) == ["old"]


def test_a_rare_product_is_not_left_out():
    baskets = repeat("saffron paella", 2) + themed_baskets(8000, n_themes=1500)
    outcome = run("recommender", as_orders(baskets))
    assert outcome.result.n_items_with_rules > 5500 and names_for(outcome, ["saffron"], limit=1) == ["paella"]


@pytest.mark.parametrize("baskets", [repeat("tea jam", 1), repeat("tea jam", 2, "milk bread", 9)])
def test_a_few_baskets_give_an_untested_recommender(baskets):
    outcome = run("recommender", as_orders(baskets))
    assert outcome.result.evaluation is None and codes(outcome) == {"untested"}
    assert names_for(outcome, ["tea"], limit=1) == ["jam"]


def test_odd_data_gives_a_warning_or_a_reason():
    singles = run("recommender", as_orders(repeat("tea", 3, "jam", 2)))
    assert codes(singles) == {"untested", "only_best_sellers"} and names_for(singles, []) == ["tea", "jam"]
    huge = run("recommender", as_orders([[f"p{item}" for item in range(600)], ["p1", "p2"]]))
    assert "large_baskets" in codes(huge) and rules_of(huge)[0]["count"] == 2
    nothing = run("recommender", as_orders(BASKETS), where={"time": {"min": 10**6}})
    assert nothing.result.empty_reason and items_for(nothing, ["p1"]) == []


def test_items_can_be_kept_off_either_side():
    outcome = run("recommender", as_orders(BASKETS), exclude_items=["p9"], antecedent_items=["p8", "p9"])
    rules = rules_of(outcome)
    assert {item for rule in rules for item in rule["antecedent"]} == {"p8"}
    assert ["p9"] not in [rule["consequent"] for rule in rules]


def test_the_threads_do_not_show(trained):
    assert rules_of(run("recommender", as_orders(BASKETS), threads=1, amount_column="amount")) == rules_of(trained)


@pytest.mark.parametrize(
    ("dataset", "params", "code"),
    [
        ("customers", {}, "wrong_layout"),
        ("sales", {"time_column": "customer"}, "unsuitable_column"),
        ("sales", {"time_column": "when"}, "unknown_column"),
        ("sales", {"levels": ["product", "customer"]}, "invalid_parameter"),
    ],
)
def test_what_cannot_work_is_refused(dataset, params, code):
    with pytest.raises(InvalidInput) as raised:
        run("recommender", example_dataset(dataset), **params)
    assert raised.value.code == code


def test_a_file_and_the_predict_job_answer_the_same(trained):
    carts = [*BASKETS[:20], ["unknown"]]
    expected = recommend(trained.ruleset, carts, Recommending())
    loaded = rulemine.load(b"".join(archive.write(trained.ruleset)))
    assert loaded.recommend(carts) == expected and loaded.info["evaluation"]["beats_best_sellers"]
    assert loaded.recommend([["p8"]], allow=[]) == [{"items": [], "unknown": []}]

    output = pl.concat(run("predict", as_orders(carts), ruleset=trained.ruleset, ruleset_id="shop").output)
    for row, answer in zip(output.to_dicts(), expected, strict=True):
        entries = [
            (entry["item"], entry["score"], entry["rule"] and entry["rule"]["rank"]) for entry in answer["items"]
        ]
        assert list(zip(row["items"], row["scores"], row["rules"], strict=True)) == entries != []


def test_tables_hold_the_weights_and_what_cannot_add_them_is_refused(trained):
    selection = Selection(Filter(), ["lift"], "input")
    table = pl.read_parquet(b"".join(EXPORTS["parquet"].write(trained.ruleset, selection)))
    assert table["weight"].to_list() == [rule["weight"] for rule in rules_of(trained)]
    with pytest.raises(InvalidInput, match="format=rulemine"):
        list(EXPORTS["pmml"].write(trained.ruleset, selection))
    with pytest.raises(InvalidInput, match="Leave `by` out"):
        items_for(trained, ["p1"], by="lift")


@pytest.mark.parametrize("weight", [None, np.nan, np.inf, -1.0, 0.0])
def test_a_file_without_sound_weights_is_refused(trained, weight):
    rules = trained.ruleset.chunk(0)
    rules = rules.without("weight") if weight is None else rules.with_columns(weight=np.full(len(rules), weight))
    content = b"".join(archive.write(RuleSet.of(trained.ruleset.info, trained.ruleset.vocabulary, rules)))
    with pytest.raises(InvalidInput, match="weight"):
        rulemine.load(io.BytesIO(content).read())


def test_other_rule_sets_take_a_list_of_allowed_items_too():
    outcome = run("apriori", read(repeat("a b c", 3, "d", 5))[0], min_count=1)
    assert names_for(outcome, ["a"], allow=["c", "d", "unknown"], fill="popular") == ["c", "d"]
