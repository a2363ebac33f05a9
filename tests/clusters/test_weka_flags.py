"""What Weka's flags do to the rules, beside a slow, obvious search."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from core.data.ragged import Ragged
from core.rules.ruleset import Rules
from core.weka.options import parse_options
from core.weka.ordering import rule_order
from tests.support import WEATHER, count_every_subset, read, rules_of, run, subsets

N_ROWS = 14
HEADER, *ROWS = [line.split(",") for line in WEATHER.splitlines()]
COUNTS = count_every_subset([[f"{name}={value}" for name, value in zip(HEADER, row, strict=True)] for row in ROWS])


def mine(options, text=WEATHER, **params):
    """The rules in order, each as its two sides."""
    outcome = run("weka_apriori", read(text)[0], options=options, **params)
    return [(tuple(sorted(rule["antecedent"])), tuple(sorted(rule["consequent"]))) for rule in rules_of(outcome)]


def every_rule(passes):
    """The weather's rules of at least three rows that pass a test of their counts: both, antecedent and consequent."""
    rules = set()
    for itemset, count in COUNTS.items():
        for antecedent in subsets(itemset):
            consequent = tuple(item for item in itemset if item not in antecedent)
            if count >= 3 and passes(count, COUNTS[antecedent], COUNTS[consequent]):
                rules.add((antecedent, consequent))
    assert rules
    return rules


def lift(both, antecedent, consequent):
    return Fraction(both * N_ROWS, antecedent * consequent)


def leverage(both, antecedent, consequent):
    return Fraction(both, N_ROWS) - Fraction(antecedent * consequent, N_ROWS**2)


def conviction(both, antecedent, consequent):
    return Fraction(antecedent * (N_ROWS - consequent), N_ROWS * (antecedent - both + 1))


@pytest.mark.parametrize(
    ("number", "metric", "minimum"),
    [
        (1, lift, 0.9),
        (1, lift, 1.15),
        (2, leverage, -0.05),
        (2, leverage, 0.03),
        (3, conviction, 0.7),
        (3, conviction, 1.15),
    ],
)
def test_every_rule_that_reaches_the_metric_is_found(number, metric, minimum):
    expected = every_rule(lambda *counts: metric(*counts) >= minimum)
    assert set(mine(f"-N 1000 -M 0.2 -T {number} -C {minimum}")) == expected


def test_a_significance_level_keeps_the_rules_that_pass_a_chi_squared_test():
    def is_significant(both, antecedent, consequent):
        table = [[both, antecedent - both], [consequent - both, N_ROWS - antecedent - consequent + both]]
        return chi2_contingency(table, correction=False).pvalue <= 0.05

    expected = every_rule(is_significant)
    assert len(expected) < len(mine("-N 1000 -M 0.2 -C 0"))
    assert set(mine("-N 1000 -M 0.2 -C 0 -S 0.05")) == expected


def test_the_minimum_count_is_rounded_up_only_for_class_rules():
    weather, _ = read(WEATHER)
    # A support of 0.3 is 4.2 rows.
    assert run("weka_apriori", weather, options="-N 1000 -M 0.3").result.min_count == 4
    assert run("weka_apriori", weather, options="-N 1000 -M 0.3 -A").result.min_count == 5


def rules_of_one_count(antecedents, consequents):
    counts = np.ones(len(antecedents), np.int32)
    return Rules(Ragged.from_lists(antecedents), Ragged.from_lists(consequents), {"count": counts})


def test_tied_splits_of_an_itemset_are_in_the_order_of_a_binary_counter():
    # The antecedents, as bits, are the numbers 4, 3, 2 and 1.
    rules = rules_of_one_count([[2], [0, 1], [1], [0]], [[0, 1], [2], [0, 2], [1, 2]])
    assert rule_order(rules, np.ones(4), parse_options("-T 1")).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("flags", ["-T 0", "-T 1", "-T 2", "-T 3"])
def test_metrics_are_compared_to_the_last_bit(flags):
    rules = rules_of_one_count([[0], [1], [2]], [[3], [3], [3]])
    metric_values = np.array([0.5, np.nextafter(0.5, 1), 0.5])
    assert rule_order(rules, metric_values, parse_options(flags)).tolist() == [1, 0, 2]


def test_tied_class_rules_go_by_first_item_then_class_then_the_rest():
    text = "a,b,class\nx,p,yes\nx,q,no\ny,p,no\ny,q,yes\n"
    assert mine("-A", text) == [
        (("a=x", "b=q"), ("class=no",)),
        (("a=x", "b=p"), ("class=yes",)),
        (("a=y", "b=p"), ("class=no",)),
        (("a=y", "b=q"), ("class=yes",)),
    ]


@pytest.mark.parametrize(
    ("flags", "class_item"), [("-c first", "a=x"), ("-c 2 -R", "b=y"), ("-c 3", "b=y"), ("-c last", "c=z")]
)
def test_the_class_is_the_column_that_the_flags_point_at(flags, class_item):
    rules = mine(f"-A {flags}", "a,empty,b,c\n" + "x,,y,z\n" * 4)
    assert {consequent for _, consequent in rules} == {(class_item,)}


def test_the_lowest_bin_is_left_out_with_the_first_values():
    text = "x,y\n" + "".join(f"{number},{number}\n" for number in range(10))
    assert len(mine("", text, discretize={"bins": 2})) == 4
    assert sorted(mine("-Z", text, discretize={"bins": 2})) == [
        (("x=(4.5, inf)",), ("y=(4.5, inf)",)),
        (("y=(4.5, inf)",), ("x=(4.5, inf)",)),
    ]


def test_a_lower_bound_above_the_upper_is_refused():
    with pytest.raises(ValueError, match="-M is above -U"):
        parse_options("-M 0.5 -U 0.4")
