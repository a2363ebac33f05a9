"""CMAR against its definition, applied to every rule."""

from fractions import Fraction

import pytest

from tests.classifiers import oracle
from tests.classifiers.comparing import as_rule, as_shares, best_labels, predict, train
from tests.support import rules_of

DEFAULTS = {
    "min_support": 0.01,
    "min_confidence": 0.5,
    "max_antecedent_length": 3,
    "min_chi_square": 3.8415,
    "coverage": 4,
}
OPTIONS = [
    {},
    {"coverage": 2, "min_support": 0.03},
    {"coverage": 1, "min_chi_square": 0, "min_confidence": 0.2, "max_antecedent_length": 2},
    {"coverage": 100, "min_chi_square": 1, "min_confidence": 0.1},
    {"min_confidence": 0.75, "max_antecedent_length": 4},
]


def chi_square(rule, n_rows):
    return n_rows * oracle.phi_squared(rule, n_rows)


def weighted_chi_square(rule, n):
    """With the paper's formula for the largest chi-square."""
    n_x = rule.antecedent_count
    n_y = rule.consequent_count
    e = sum(Fraction(1, x * y) for x in (n_x, n - n_x) for y in (n_y, n - n_y))
    max_chi_square = (min(n_x, n_y) - Fraction(n_x * n_y, n)) ** 2 * n * e
    return chi_square(rule, n) ** 2 / max_chi_square


def slow_cmar(rows, min_support, min_confidence, max_antecedent_length, min_chi_square, coverage):
    ranked = []
    for antecedent in oracle.antecedents_in(rows, max_antecedent_length):
        for name in oracle.classes_in(rows):
            rule = oracle.count_rule(rows, antecedent, name)
            if rule.count / len(rows) >= min_support and float(rule.confidence) >= min_confidence:
                ranked.append(rule)
    ranked.sort(key=oracle.precedence)

    kept = []
    for rank, rule in enumerate(ranked):
        conditions = set(rule.antecedent)
        has_better_generalisation = any(
            better.consequent == rule.consequent and conditions.issuperset(better.antecedent)
            for better in ranked[:rank]
        )
        is_correlated = oracle.covariance(rule, len(rows)) > 0 and chi_square(rule, len(rows)) > min_chi_square
        if is_correlated and not has_better_generalisation:
            kept.append(rule)
    return oracle.select_by_coverage(kept, rows, coverage)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_rules_and_predictions_equal_the_definition(seed, options):
    rows = oracle.random_rows(seed)
    rules = slow_cmar(rows, **DEFAULTS | options)
    outcome = train(rows, "cmar", options)
    assert len({rule.consequent for rule in rules}) > 1
    assert [as_rule(shown) for shown in rules_of(outcome)] == rules

    votes = {rule: weighted_chi_square(rule, len(rows)) for rule in rules}
    classes = oracle.classes_in(rows)
    new_rows = oracle.every_possible_row()
    n_contested = 0
    for row, prediction in zip(new_rows, predict(outcome, new_rows), strict=True):
        matching = [rule for rule in rules if rule.applies_to(row)]
        assert [as_rule(shown) for shown in prediction["rules"]] == matching
        if not matching:
            assert f"y={prediction['label']}" == oracle.majority_class(rows, rows)
            continue
        scores = {name: sum(votes[rule] for rule in matching if rule.consequent == name) for name in classes}
        assert prediction["label"] in best_labels(scores)
        assert prediction["scores"] == pytest.approx(as_shares(scores), abs=1e-4)
        n_contested += len({rule.consequent for rule in matching}) > 1
    assert n_contested > 0
