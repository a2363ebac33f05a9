"""`adjust_for`, against exact arithmetic on every possible rule."""

import math
import random
from itertools import combinations

import numpy as np
import pytest

from core.errors import InvalidInput
from core.kernels.fisher import log_factorials, log_fisher
from core.kernels.strata import log_p_within_strata
from tests.client import by_text, table
from tests.questions.oracle import grouped, order_lines, rule_test, stratified_test, unequal_baskets, with_family
from tests.support import read, rules_of, run


def log_of(fraction):
    return math.log(fraction.numerator) - math.log(fraction.denominator)


def random_tables(rng):
    tables = []
    pull = rng.choice([0.1, 0.5, 0.9, 1])
    for _ in range(rng.choice([1, 2, 5, 40])):
        total = rng.choice([0, 1, 2, 3, 10, 60])
        antecedent, consequent = (round(total * rng.choice([0.03, 0.5, 0.95, rng.random()])) for _ in range(2))
        mean = antecedent * consequent / max(1, total)
        tables.append((round(mean + pull * (min(antecedent, consequent) - mean)), antecedent, consequent, total))
    return tables


def test_the_exact_test_and_its_screens():
    rng = random.Random(0)
    n_small = 0
    for _ in range(400):
        tables = random_tables(rng)
        count = sum(table[0] for table in tables)
        margins = np.array([(total, antecedent, consequent) for _, antecedent, consequent, total in tables])
        exact = log_of(stratified_test(tables)[1])
        # Even a threshold that the p-value only just meets must not screen it out.
        for max_log_p in (0.0, exact + 1e-6):
            assert log_p_within_strata(count, margins, max_log_p, log_factorials(60)) == pytest.approx(exact, abs=1e-8)
        n_small += exact < -20
    assert n_small > 40


def test_one_large_stratum_is_fishers_test_far_below_the_smallest_float():
    log_p = log_p_within_strata(60_000, np.array([[1_000_000, 200_000, 100_000]]), 0.0, log_factorials(1_000_000))
    assert log_p < -10_000
    assert log_p == pytest.approx(log_fisher(60_000, 140_000, 40_000, 760_000), rel=1e-9)


def shop_in_regions(seed):
    rng = random.Random(seed)
    regions = [rng.choice(["north", "north", "south", "west", ""]) for _ in range(rng.choice([70, 200]))]
    shares = {(region, product): rng.choice([0.1, 0.4, 0.8]) for region in sorted(set(regions)) for product in "abcde"}
    baskets = []
    for region in regions:
        basket = {product for product in "abcde" if rng.random() < shares[region, product]}
        if rng.random() < 0.8 and ({"a"} <= basket or {"c", "d"} <= basket):
            basket.add("b" if "a" in basket else "e")
        baskets.append(sorted(basket) or ["f"])
    return baskets, regions


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("combine", "search"), [("max", "complete"), ("min", "complete"), ("max", "gated")])
def test_every_rule_that_is_significant_within_the_strata_and_no_other(seed, combine, search):
    baskets, regions = shop_in_regions(seed)
    strata = grouped(baskets, regions)
    expected = {}
    for consequent in "abcdef":
        significant = {()}
        for length in (1, 2, 3):
            for antecedent in combinations(sorted(set("abcdef") - {consequent}), length):
                if search == "gated" and not significant.issuperset(combinations(antecedent, length - 1)):
                    continue
                expected_count, p = rule_test(strata, antecedent, consequent, combine)
                if p <= 0.1:
                    significant.add(antecedent)
                    expected[f"{', '.join(antecedent)} => {consequent}"] = (float(expected_count), float(p))

    params = {"alpha": 0.1, "correction": "none", "max_antecedent_length": 3, "combine": combine, "search": search}
    outcome = run("significant", order_lines(baskets, region=regions), adjust_for="Region", **params)
    found = {text: (rule["expected_count"], rule["p_value"]) for text, rule in by_text(rules_of(outcome)).items()}
    assert expected and found.keys() == expected.keys()
    for text, figures in expected.items():
        assert found[text] == pytest.approx(figures, rel=1e-7)


def test_large_baskets_make_no_rules_once_their_size_is_adjusted_for():
    dataset = order_lines(with_family(unequal_baskets(0), ["p01", "p02"], share=0.05, seed=0))
    plain = run("significant", dataset)
    assert plain.result.n_rules > 3000
    assert [warning.code for warning in plain.result.warnings] == ["unequal_basket_sizes"]

    adjusted = run("significant", dataset, adjust_for="basket_size")
    assert by_text(rules_of(adjusted)).keys() == {"p01 => p02", "p02 => p01"}
    assert adjusted.result.warnings == []
    assert rules_of(run("significant", dataset, adjust_for="basket_size", shards=3)) == rules_of(adjusted)


def test_baskets_of_similar_sizes_get_no_warning():
    rng = random.Random(0)
    baskets = [[f"p{number}" for number in range(30) if rng.random() < 0.2] or ["p0"] for _ in range(5000)]
    assert run("significant", order_lines(baskets)).result.warnings == []


SIMPSON = ("stone,treatment,cured", "small,open,yes", 810, "small,open,no", 60, "small,keyhole,yes", 2340)
SIMPSON += ("small,keyhole,no", 360, "large,open,yes", 1920, "large,open,no", 710, "large,keyhole,yes", 550)
SIMPSON += ("large,keyhole,no", 250)


@pytest.mark.parametrize("correction", ["layered", "bh", "holdout"])
def test_a_rule_can_hold_in_every_stratum_and_not_in_the_whole(correction):
    dataset, _ = read(table(*SIMPSON))
    params = {"target": "cured", "correction": correction, "consequent_items": ["cured=yes"]}
    assert "treatment=keyhole => cured=yes" in by_text(rules_of(run("significant", dataset, **params)))
    adjusted = by_text(rules_of(run("significant", dataset, adjust_for=["stone"], **params)))
    assert list(adjusted) == ["treatment=open => cured=yes"]
    (rule,) = adjusted.values()
    assert rule["count"] > rule["expected_count"] and rule["measures"]["lift"] < 1


def test_weights_count_as_repeated_rows():
    rows = "".join(f"{row},{times}\n" for row, times in zip(SIMPSON[1::2], SIMPSON[2::2], strict=True))
    weighted, _ = read("stone,treatment,cured,n\n" + rows, weight_column="n")
    params = {"target": "cured", "adjust_for": "stone"}
    rules = rules_of(run("significant", weighted, **params))
    assert rules and rules == rules_of(run("significant", read(table(*SIMPSON))[0], **params))


def test_what_cannot_be_adjusted_for_is_refused_with_what_can():
    dataset = order_lines([["a", "b"], ["a", "c"]], region=["north", "south"])
    for name in ("product", "size"):
        with pytest.raises(InvalidInput, match=r"basket_size.* Choose from: 'order', 'region'"):
            run("significant", dataset, adjust_for=name)
    with pytest.raises(InvalidInput, match="needs baskets"):
        run("significant", read(table(*SIMPSON))[0], adjust_for="basket_size")
