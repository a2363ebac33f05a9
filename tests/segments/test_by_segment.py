"""A job that goes through its data in partitions gives exactly what it gives in one piece."""

from functools import cache

import pytest

from core.errors import RulemineError
from core.mining import partitioned_itemsets
from tests.segments.support import ORDER_OPTIONS, Data, everything_of, order_files, table_files


@cache
def data(name, seed=0):
    if name == "table":
        return Data(table_files(seed), max_lines=220)
    weights = {"weight_column": "copies"} if name == "weighted" else {}
    return Data(order_files(seed), max_lines=1400, **ORDER_OPTIONS, **weights)


def assert_same(source, kind, **params):
    expected = everything_of(source.run(kind, **params))
    found = everything_of(source.run(kind, by_segment=True, **params))
    for part in expected:
        assert found[part] == expected[part], part
    return expected


TABLE = {"ignore_columns": ["ticket", "lost"]}
SEARCHES = [
    ("orders", "apriori", {"min_support": 0.01, "min_confidence": 0.2}),
    ("orders", "apriori", {"min_count": 4, "max_consequent_length": None, "engine": "levelwise"}),
    ("orders", "apriori", {"min_count": 5, "consequent_items": ["p1", "Product 5"], "engine": "levelwise"}),
    ("orders", "apriori", {"min_count": 5, "exclude_items": ["p0"], "max_length": 3, "max_basket_size": 6}),
    ("orders", "apriori", {"min_count": 5, "where": {"country": "it", "day": {"min": "2025-02-15"}}}),
    ("orders", "apriori", {"min_count": 8, "levels": ["product", "aisle"], "max_length": 3, "price_column": "price"}),
    ("orders", "apriori", {"min_count": 8, "target": "country", "max_basket_size": 7}),
    ("weighted", "apriori", {"min_support": 0.02, "price_column": "price", "drop_redundant": True}),
    ("table", "apriori", {"min_support": 0.02, "missing_as_value": True}),
    ("table", "apriori", {"min_count": 5, "target": "churned", "discretize": {"method": "mdl"}, **TABLE}),
    ("table", "apriori", {"min_count": 9, "discretize": {"bins": 3, "cuts": {"SPEND": [40, 70]}}, **TABLE}),
    ("orders", "itemsets", {"min_count": 3}),
    ("orders", "itemsets", {"min_count": 3, "keep": "closed"}),
    ("orders", "itemsets", {"min_count": 6, "keep": "maximal", "max_length": 3}),
    ("weighted", "itemsets", {"min_support": 0.01, "levels": ["aisle"], "keep": "closed", "max_length": 2}),
    ("table", "itemsets", {"min_count": 10, "where": {"spend": {"max": 60}}, "discretize": {"method": "equal_width"}}),
    ("orders", "significant", {}),
    ("orders", "significant", {"correction": "bh", "antecedent_items": ["p0", "p4", "p30"], "shards": 2}),
    ("orders", "significant", {"adjust_for": ["basket_size", "country", "day"], "price_column": "price"}),
    ("weighted", "significant", {"correction": "holdout", "seed": 3}),
    ("weighted", "significant", {"correction": "holdout", "adjust_for": "basket_size"}),
    ("table", "significant", {"target": "churned", "max_antecedent_length": 1}),
    ("table", "significant", {"adjust_for": "region", "ignore_columns": ["ticket"]}),
    ("orders", "findings", {}),
    ("weighted", "findings", {"price_column": "price", "adjust_for": "country"}),
    ("orders", "findings", {"levels": ["product", "aisle"], "where": {"country": {"not": "DE"}}}),
    ("orders", "recommender", {}),
    ("weighted", "recommender", {"time_column": "day", "price_column": "price", "exclude_items": ["p3"]}),
]


@pytest.mark.parametrize(("name", "kind", "params"), SEARCHES)
def test_a_search_finds_the_same_in_the_same_order(name, kind, params):
    result = assert_same(data(name), kind, **params)["result"]
    assert result.get("n_rules") or result["n_itemsets"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("extra", [{}, {"consequent_items": ["p1", "p9", "p31"]}])
def test_pairs_that_are_frequent_in_some_partition_are_enough(monkeypatch, seed, extra):
    monkeypatch.setattr(partitioned_itemsets, "MAX_SPECULATIVE_CANDIDATES", 0)
    params = {"min_count": 3 + 4 * seed, "min_confidence": 0, "engine": "levelwise"}
    assert assert_same(data("weighted", seed), "apriori", **params, **extra)["result"]["n_rules"]


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("apriori", {"min_support": 0.99}),
        ("apriori", {"min_count": 2, "max_basket_size": 1}),
        ("itemsets", {"min_count": 1, "keep": "closed", "where": {"country": "nowhere"}}),
        ("significant", {"where": {"country": "nowhere"}, "adjust_for": "basket_size"}),
        ("findings", {"max_basket_size": 1}),
        ("recommender", {"where": {"country": "nowhere"}}),
    ],
)
def test_an_empty_result_has_the_same_reason(kind, params):
    assert assert_same(data("orders"), kind, **params)["result"]["empty_reason"]


@cache
def ruleset(name):
    if name == "classifier":
        return data("table", 1).run("train", target="churned", where={"region": ["r0", "r1"]}, **TABLE).ruleset
    if name == "own classifier":
        params = {"target": "churned", "method": "significant", "where": {"ticket": {"not": "t3-249"}}}
        return data("table").run("train", **params, **TABLE).ruleset
    if name == "recommender":
        return data("orders", 1).run("recommender", where={"day": {"max": "2025-03-01"}}).ruleset
    first_season = Data(order_files(0, sizes=(400,)), max_lines=500, **ORDER_OPTIONS)
    return first_season.run("apriori", min_count=5).ruleset


@pytest.mark.parametrize("kind", ["predict", "evaluate"])
@pytest.mark.parametrize(
    ("name", "rules", "params"),
    [
        ("table", "classifier", {}),
        ("table", "own classifier", {"where": {"calls": [1, 3]}}),
        ("weighted", "recommender", {"max_basket_size": 6}),
        ("orders", "first season's rules", {}),
    ],
)
def test_stored_rules_give_the_same_on_new_data(kind, name, rules, params):
    seen = assert_same(data(name), kind, ruleset=ruleset(rules), ruleset_id="rules", **params)
    assert seen["output"]
    if kind == "evaluate":
        assert seen["result"]["evaluation"]
        assert bool(seen["result"]["n_training_rows"]) == (rules in ("own classifier", "first season's rules"))


def test_two_classifiers_compare_the_same():
    seen = assert_same(data("table"), "evaluate", ruleset=ruleset("classifier"), ruleset_id="a", compare_with="b")
    assert seen["result"]["comparison"]


def test_a_recommender_whose_pairs_do_not_fit_says_what_it_needs(monkeypatch):
    monkeypatch.setattr(data("orders").partitions.passes, "max_bytes", 4000)
    with pytest.raises(RulemineError, match=r"every pair of products .* needs up to 1 MB"):
        data("orders").run("recommender", by_segment=True)


def test_an_unknown_item_is_refused_alike():
    errors = []
    for by_segment in (False, True):
        with pytest.raises(RulemineError) as raised:
            data("orders").run("apriori", by_segment, min_count=5, levels=["aisle"], consequent_items=["caviar"])
        errors.append(raised.value.detail)
    assert errors[0] == errors[1]
