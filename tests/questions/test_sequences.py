"""`sequences`, against a comparison of every two baskets of every customer."""

import io
import random
import statistics
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import combinations, product

import pytest

from core.errors import InvalidInput
from core.jobs.examples import example_dataset
from core.rules import archive
from core.rules.measures import MEASURES
from tests.client import by_text
from tests.support import read, rules_of, run

COLUMNS = {"customer_column": "customer", "time_column": "time"}


def random_orders(seed):
    """(customer, hours, {product: cents}), in no order. Many baskets of one customer have the same time."""
    rng = random.Random(seed)
    orders = []
    for _ in range(rng.choice([40, 250])):
        paid = {item: rng.randint(1, 999) for item in rng.sample("aabbcdefg", rng.randint(1, 4))}
        orders.append((rng.randrange(30), 12 * rng.randrange(20), paid))
    return orders


def as_dataset(orders):
    lines = ["order,customer,time,day,product,amount"]
    for number, (customer, hours, paid) in enumerate(orders):
        time = datetime(2024, 2, 25) + timedelta(hours=hours)
        lines += [f"o{number},{customer},{time},{hours / 24},{item},{cents / 100}" for item, cents in paid.items()]
    return read("\n".join(lines), basket_column="order", item_column="product")[0]


def every_rule(orders, within_days, max_length, repeats):
    """The figures of each rule that holds for some customer."""
    gaps = defaultdict(lambda: defaultdict(list))
    for (customer, earlier, first), (other, later, second) in product(orders, repeat=2):
        if customer == other and 0 < later - earlier <= 24 * (within_days or 1000):
            for length, item in product(range(1, max_length + 1), second):
                for antecedent in combinations(sorted(first), length):
                    if repeats or item not in antecedent:
                        gaps[antecedent, item][customer].append((later - earlier) / 24)
    return {
        f"{', '.join(antecedent)} => {item}": {
            "count": len(by_customer),
            "antecedent_count": len({customer for customer, _, paid in orders if paid.keys() >= set(antecedent)}),
            "consequent_count": len({customer for customer, _, paid in orders if item in paid}),
            "median_gap_days": statistics.median(map(min, by_customer.values())),
        }
        for (antecedent, item), by_customer in gaps.items()
    }


@pytest.mark.parametrize("seed", range(12))
def test_every_rule_that_meets_the_thresholds(seed):
    rng = random.Random(seed)
    orders = random_orders(seed)
    within_days, max_length, repeats = rng.choice([None, 2.5, 6]), rng.choice([1, 2, 3]), rng.choice([False, True])
    min_count, min_confidence = rng.choice([(1, 0), (2, 0.1)] if len(orders) < 100 else [(3, 0.25), (5, 0.5)])
    expected = {
        text: rule
        for text, rule in every_rule(orders, within_days, max_length, repeats).items()
        if rule["count"] >= min_count and rule["count"] / rule["antecedent_count"] >= min_confidence
    }
    params = {"within_days": within_days, "max_antecedent_length": max_length, "repeats": repeats}
    params |= {"min_count": min_count, "min_confidence": min_confidence, "customer_column": "customer"}
    for time_column in ("time", "day"):
        outcome = run("sequences", as_dataset(orders), time_column=time_column, **params)
        rules = by_text(rules_of(outcome))
        assert expected and rules.keys() == expected.keys()
        assert all(rules[text].items() >= figures.items() for text, figures in expected.items())
        assert outcome.result.n_rows == len({customer for customer, _, _ in orders})


def test_the_amount_is_that_of_each_customers_closest_two_baskets():
    orders = [(1, 0, {"a": 100, "b": 900}), (1, 48, {"a": 200}), (1, 72, {"b": 30}), (1, 240, {"b": 7000})]
    orders += [(2, 0, {"a": 400}), (2, 24, {"b": 50, "c": 1}), (3, 0, {"a": 1})]
    (rule,) = rules_of(run("sequences", as_dataset(orders), min_count=2, amount_column="amount", **COLUMNS))
    assert rule["amount"] == 6.8
    assert rule["opportunity"] == pytest.approx(1 * 2 / 3 * 79.8 / 4, abs=0.005)


def test_the_top_is_what_follows_and_not_what_sells_most():
    rules = rules_of(run("sequences", example_dataset("sales"), **COLUMNS))
    assert (rules[0]["antecedent"], rules[0]["consequent"]) == (["coffee machine"], ["filters"])
    assert rules[0]["count"] > 2 * rules[0]["expected_count"]
    assert sum(rule["count"] > rules[0]["count"] for rule in rules) > 100


def test_counts_that_form_no_contingency_table_can_be_shown_and_imported():
    outcome = run("sequences", as_dataset(random_orders(5)), min_count=1, min_confidence=0, **COLUMNS)
    n_rows = outcome.result.n_rows
    rules = rules_of(outcome, measures=list(MEASURES))
    overlapping = [
        rule for rule in rules if rule["antecedent_count"] + rule["consequent_count"] - rule["count"] > n_rows
    ]
    assert overlapping and all(rule["measures"]["fisher_p"] is None for rule in overlapping)
    imported = archive.read_untrusted(io.BytesIO(b"".join(archive.write(outcome.ruleset))))
    assert imported.info.n_rules == len(rules)


def test_baskets_with_no_customer_or_time_are_left_out_and_counted():
    lines = "order,customer,time,product\n1,x,2024-01-01,a\n2,,2024-01-02,b\n3,x,,b\n4,y,2024-01-05,b\n"
    result = run("sequences", read(lines, basket_column="order", item_column="product")[0], **COLUMNS).result
    assert {warning.code: warning.count for warning in result.warnings} == {"blank_customers": 1, "blank_times": 1}
    assert "No customer has more than one basket" in result.empty_reason


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "customer_column is required.* Choose from: 'order', 'customer'"),
        ({"customer_column": "product", "time_column": "time"}, "Choose from: 'order', 'customer'"),
        ({"customer_column": "customer", "time_column": "amount"}, r"Choose from: 'time', 'day'\."),
    ],
)
def test_a_wrong_column_is_refused_with_those_that_would_do(params, message):
    with pytest.raises(InvalidInput, match=message):
        run("sequences", as_dataset(random_orders(0)), **params)
