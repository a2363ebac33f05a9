"""`compare`, against Fisher's test on every item and pair."""

import io
import random
from itertools import combinations

import numpy as np
import openpyxl
import pytest

from core.errors import InvalidInput
from tests.mining.test_significance import fisher
from tests.questions.oracle import order_lines, unequal_baskets
from tests.rules.support import exported
from tests.support import read, rules_of, run

NOVEMBER = {"day": {"month": "November"}}
MARCH = {"day": {"month": 3}}


def shop(seed, n_orders=3000):
    """November sells more candles and more cards, and there tea goes with jam. Wicks come with candles."""
    rng = random.Random(seed)
    baskets = []
    months = [rng.choice([3, 7, 11]) for _ in range(n_orders)]
    for month in months:
        shares = {"bag": 1, "soap": 0.3, "tea": 0.3, "jam": 0.3, "candle": 0.1, "card": 0.1, "hat": 0.2}
        shares |= {11: {"candle": 0.5, "card": 0.4, "hat": 0.05}}.get(month, {})
        basket = {product for product, share in shares.items() if rng.random() < share}
        if month == 11:
            basket = basket | {"jam"} if "tea" in basket else basket - {"jam"}
        if "candle" in basket and rng.random() < 0.95:
            basket.add("wick")
        baskets.append(sorted(basket))
    return baskets, months, order_lines(baskets, day=[f"2024-{month:02}-15" for month in months])


@pytest.mark.parametrize("seed", range(3))
def test_each_difference_is_listed_once_with_exact_figures(seed):
    baskets, months, dataset = shop(seed)
    outcome = run("compare", dataset, a=NOVEMBER, b=MARCH)
    result = outcome.result
    found = {"+".join(difference.items).replace("wick", "candle"): difference for difference in result.differences}
    assert found.keys() == {"candle", "card", "hat", "jam+tea"} and len(result.differences) == 4
    assert found["candle"].similar[0] in (["wick"], ["candle"])
    gaps = [abs(difference.share_a - difference.share_b) for difference in result.differences]
    assert gaps == sorted(gaps, reverse=True)

    a, b = ([set(basket) for basket, month in zip(baskets, months, strict=True) if month == m] for m in (11, 3))
    assert (result.n_rows_a, result.n_rows_b) == (len(a), len(b))

    def adjusted_p(items, group, other):
        """The largest p against the itemset's parts, times the tests of its length and the two lengths."""

        def counts(itemset):
            return [sum(set(itemset) <= basket for basket in side) for side in (group, other)]

        inside, outside = counts(items)
        parts = [counts(part) for length in range(len(items)) for part in combinations(items, length)]
        p = max(fisher(inside, outside, part[0] - inside, part[1] - outside) for part in parts)
        return float(p * 2 * 2 * len(list(combinations(products, len(items)))))

    products = sorted(set().union(*baskets))
    itemsets = [items for length in (1, 2) for items in combinations(products, length)]
    p_values = {items: min(adjusted_p(items, a, b), adjusted_p(items, b, a)) for items in itemsets}
    assert result.n_significant == sum(p <= 0.05 for p in p_values.values())
    for difference, rule in zip(result.differences, rules_of(outcome), strict=True):
        counts = [sum(set(difference.items) <= basket for basket in group) for group in (a, b)]
        assert [difference.count_a, difference.count_b] == counts
        assert (difference.share_a, difference.share_b) == (counts[0] / len(a), counts[1] / len(b))
        assert difference.adjusted_p_value == pytest.approx(p_values[tuple(difference.items)])
        assert (rule["antecedent"], rule["share_a"]) == (difference.items, difference.share_a)
    assert "where the month of day is November" in result.differences[0].sentence


def test_b_is_by_default_the_rest_and_groups_never_overlap():
    _, months, dataset = shop(0)
    rest = run("compare", dataset, a=NOVEMBER)
    assert rest.result.n_rows_b == len(months) - months.count(11)
    assert rules_of(run("compare", dataset, a=NOVEMBER, b={"day": {"not": {"month": 11}}})) == rules_of(rest)

    everything = run("compare", dataset, a=NOVEMBER, b={})
    assert rules_of(everything) == rules_of(rest) and everything.result.warnings[0].code == "overlap"
    partly = run("compare", dataset, a={"day": {"month": [7, 11]}}, b={"day": {"month": [3, 7]}})
    assert rules_of(partly) == rules_of(run("compare", dataset, a=NOVEMBER, b=MARCH))


@pytest.mark.parametrize("seed", range(5))
def test_two_random_halves_give_nothing(seed):
    baskets, _, _ = shop(seed)
    halves = np.random.default_rng(seed).integers(2, size=len(baskets))
    result = run("compare", order_lines(baskets, half=halves), a={"half": 0}, b={"half": 1}).result
    assert result.differences == [] and "No share differs" in result.empty_reason


def test_larger_baskets_are_a_warning_and_can_be_adjusted_for():
    baskets = unequal_baskets(0)
    rng = random.Random(1)
    trade = ["yes" if rng.random() < (0.8 if len(basket) > 5 else 0.2) else "no" for basket in baskets]
    dataset = order_lines(baskets, trade=trade)
    plain = run("compare", dataset, a={"trade": "yes"}).result
    assert len(plain.differences) == 50 and [warning.code for warning in plain.warnings] == ["unequal_basket_sizes"]
    assert run("compare", dataset, a={"trade": "yes"}, adjust_for="basket_size").result.differences == []


def test_a_table_has_no_mirrored_differences_and_none_in_the_groups_own_column():
    rng = random.Random(0)
    lines = ["Country,sex,group"]
    for country in rng.choices(["France", "Italy", "Spain"], k=2000):
        sex = "f" if rng.random() < (0.7 if country == "France" else 0.4) else "m"
        lines.append(f"{country},{sex},{rng.choice('xy')}")
    (difference,) = run("compare", read("\n".join(lines))[0], a={"country": "france"}).result.differences
    assert (difference.items, difference.similar) == (["sex=f"], [["sex=m"]])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"a": {"date": {"month": 1}}}, "a: there is no column 'date'. Choose from"),
        ({"a": MARCH, "b": {"product": {"hour": 1}}}, r"b needs a column of dates.* Choose from: 'day'\."),
        ({"a": MARCH, "b": MARCH}, "the same"),
        ({"a": {"day": {"month": 1}}}, "selection a has no row"),
    ],
)
def test_selections_that_cannot_be_compared_are_refused(params, message):
    with pytest.raises(InvalidInput, match=message):
        run("compare", shop(0, 50)[2], **params)


def test_a_value_that_no_row_has_is_answered_with_the_columns_values():
    dataset = order_lines([["tea"], ["jam"], ["tea"]], country=["France", "United Kingdom", "United Kingdom"])
    with pytest.raises(InvalidInput, match=r"'country' has no such value\. It has 'United Kingdom', 'France'"):
        run("compare", dataset, a={"country": "UK"})


def test_the_workbook_says_what_the_groups_are():
    outcome = run("compare", shop(0)[2], a={"day": "2024-11-15"})
    workbook = openpyxl.load_workbook(io.BytesIO(exported(outcome.ruleset, "xlsx")))
    assert list(workbook["groups"].values)[1:] == [("a", '{"day": "2024-11-15"}'), ("b", "all the rest")]
