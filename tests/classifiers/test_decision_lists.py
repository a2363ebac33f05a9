"""The methods whose first matching rule decides: their order, their scores and their default."""

from collections import Counter
from fractions import Fraction

import pytest

from tests.classifiers import oracle
from tests.classifiers.comparing import as_rule, as_shares, predict, train
from tests.support import rules_of


def class_shares(rows, classes):
    counts = Counter(map(oracle.class_of, rows))
    return as_shares({name: counts[name] for name in classes})


@pytest.mark.parametrize(("method", "options"), [("cba", {"min_support": 0.05}), ("farmer", {}), ("cccs", {})])
@pytest.mark.parametrize("seed", range(3))
def test_scores_are_the_class_shares_of_the_first_rule_or_of_the_uncovered_rows(seed, method, options):
    rows = oracle.random_rows(seed)
    classes = oracle.classes_in(rows)
    outcome = train(rows, method, options)
    rules = [as_rule(shown) for shown in rules_of(outcome)]
    uncovered = [row for row in rows if not any(rule.applies_to(row) for rule in rules)]
    assert rules
    assert uncovered or method == "cccs"  # which has a rule for each row

    new_rows = oracle.every_possible_row()
    for row, prediction in zip(new_rows, predict(outcome, new_rows), strict=True):
        first = next((rule for rule in rules if rule.applies_to(row)), None)
        if first is None:
            similar_rows = uncovered or rows
            expected_class = oracle.majority_class(similar_rows, rows)
        else:
            similar_rows = [other for other in rows if first.applies_to(other)]
            expected_class = first.consequent
        assert f"y={prediction['label']}" == expected_class
        assert prediction["scores"] == pytest.approx(class_shares(similar_rows, classes))


@pytest.mark.parametrize("seed", range(3))
def test_cccs_puts_the_strongest_rule_first(seed):
    rows = oracle.random_rows(seed)
    strengths = []
    for shown in rules_of(train(rows, "cccs", {})):
        rule = as_rule(shown)
        class_support = Fraction(rule.count, rule.consequent_count)
        complement_support = Fraction(rule.antecedent_count - rule.count, len(rows) - rule.consequent_count)
        strengths.append(rule.confidence * class_support / max(complement_support, Fraction(1, 100)))
        assert shown["strength"] == pytest.approx(float(strengths[-1]))
    assert len(set(strengths)) > 1
    assert strengths == sorted(strengths, reverse=True)


def test_farmer_keeps_only_the_groups_that_reach_min_chi_square():
    rows = oracle.random_rows(0)

    def least_chi_square(options):
        rules = [as_rule(shown) for shown in rules_of(train(rows, "farmer", options))]
        return min(len(rows) * oracle.phi_squared(rule, len(rows)) for rule in rules)

    assert least_chi_square({}) < 10 <= least_chi_square({"min_chi_square": 10})
