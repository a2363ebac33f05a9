"""Queries and recommendations against a plain scan of every rule, with chunks so small that there are many."""

import math
import random

import pytest

from core.rules import picking, ruleset
from core.rules.query import Filter, find_page, find_sample
from core.rules.recommend import Recommending, recommend
from core.store.cache import LruCache
from tests.support import random_baskets, read, rules_of, run


@pytest.fixture(params=range(12))
def mined(request, monkeypatch):
    monkeypatch.setattr(ruleset, "CHUNK_RULES", 37)
    monkeypatch.setattr(picking, "CHUNKS_PER_INDEX", 1 + request.param % 4)
    dataset, _ = read(random_baskets(request.param, n_items=6))
    outcome = run("apriori", dataset, min_count=1, min_confidence=0.2, max_consequent_length=2)
    return outcome.ruleset, rules_of(outcome), random.Random(request.param)


def number(rule, name):
    value = rule["measures"][name]
    return math.nan if value is None else float(value)


@pytest.mark.parametrize("sort", [None, "-conviction", "conviction", "-confidence", "support"])
def test_pages_hold_each_matching_rule_once_in_order(mined, sort):
    stored, rules, rng = mined
    wanted = rng.choice(
        [
            Filter(),
            Filter(items=("a",), minimums={"confidence": 0.5}),
            Filter(consequent=("b",), maximums={"length": 3}),
        ]
    )
    expected = [
        rule
        for rule in rules
        if set(wanted.items) <= {*rule["antecedent"], *rule["consequent"]}
        and set(wanted.consequent) <= set(rule["consequent"])
        and number(rule, "confidence") >= wanted.minimums.get("confidence", 0)
        and len(rule["antecedent"] + rule["consequent"]) <= wanted.maximums.get("length", 99)
    ]
    if sort:
        name, sign = sort.lstrip("-"), -1 if sort[0] == "-" else 1
        expected.sort(key=lambda rule: (1, 0) if math.isnan(number(rule, name)) else (0, sign * number(rule, name)))
    ranks, after = [], None
    while True:
        page = find_page(stored, wanted, sort, 29, after)
        ranks += (page.positions + 1).tolist()
        assert page.total == len(expected)
        if not (after := page.last):
            break
    assert ranks == [rule["rank"] for rule in expected]


@pytest.mark.parametrize("by", ["confidence", "lift"])
def test_each_item_is_recommended_once_by_its_best_rule(mined, by):
    stored, rules, rng = mined
    carts = [rng.sample("abcdef", rng.randint(0, 4)) for _ in range(300)]
    options = Recommending(by=by, limit=rng.choice([1, 2, 5]), exclude=rng.choice([[], ["d"]]))
    rules.sort(key=lambda rule: -number(rule, by))
    for cart, result in zip(carts, recommend(stored, carts, options), strict=True):
        best = {}
        for rule in rules:
            for item in rule["consequent"] if set(rule["antecedent"]) <= set(cart) else ():
                if item not in cart + options.exclude:
                    best.setdefault(item, (item, number(rule, by), rule["rank"]))
        assert [(e["item"], e["score"], e["rule"]["rank"]) for e in result["items"]] == list(best.values())[
            : options.limit
        ]


def test_the_cache_stays_within_its_bytes_and_drops_the_least_recently_used():
    cache, made = LruCache(25_000), []

    def get(key, size=10_000):
        cache.get(key, lambda: made.append(key) or memoryview(bytes(size)))
        assert cache.n_bytes <= 25_000

    for key in "abacab":
        get(key)
    get("huge", 30_000)
    get("b")
    assert made == ["a", "b", "c", "b", "huge"]


def test_a_sample_is_spread_evenly_over_the_rules_that_pass(mined):
    stored, rules, _ = mined
    passing = [rule["rank"] - 1 for rule in rules if number(rule, "confidence") >= 0.5]
    page = find_sample(stored, Filter(minimums={"confidence": 0.5}), 7)
    places = [passing.index(position) for position in page.positions.tolist()]
    assert page.total == len(passing) and len(places) == min(7, len(passing))
    assert all(abs(place - turn * len(passing) / len(places)) < 1 for turn, place in enumerate(places))


def test_an_excluded_name_is_looked_for_in_another_case_only_if_no_item_has_it():
    ruleset = run("apriori", read("tea,jam,Mug,mug\n" * 3, layout="baskets")[0], min_support=0.5).ruleset

    def offered(*excluded):
        (result,) = recommend(ruleset, [["tea"]], Recommending(exclude=list(excluded)))
        return {entry["item"] for entry in result["items"]}

    assert offered("JAM", "caviar") == {"Mug", "mug"}
    assert offered("mug") == {"jam", "Mug"}
