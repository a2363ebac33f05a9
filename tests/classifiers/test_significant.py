"""How the method `significant` chooses among the significant rules, and weights them."""

import math
import random
from fractions import Fraction

import pytest

from tests.classifiers import oracle
from tests.classifiers.comparing import as_record, as_rule, predict, train
from tests.support import read, rules_of, run

RULES_PER_ROW = 5


def weakly_informative_rows(seed):
    """Each of many columns hints at the class, so that a row matches many rules, both right and wrong."""
    rng = random.Random(seed)
    rows = []
    for _ in range(300):
        label = rng.choice("uv")
        values = {column: label if rng.random() < 0.3 else rng.choice("uv") for column in "abcdefghij"}
        rows.append(frozenset([f"y={label}", *(f"{column}={value}" for column, value in values.items())]))
    return rows


def strength(rule, p_value, n_rows):
    true_positive_rate = Fraction(rule.count + 1, rule.consequent_count + 2)
    false_positive_rate = Fraction(rule.antecedent_count - rule.count + 1, n_rows - rule.consequent_count + 2)
    return (1 - p_value) * rule.confidence * true_positive_rate / false_positive_rate


def best_rules_of_each_row(rows):
    """From the rules of the job kind `significant`, which has its own oracle. The strongest is first."""
    dataset, _ = read([as_record(row) for row in rows])
    mined = run("significant", dataset, target="y", correction="none", max_antecedent_length=3)
    strengths = {as_rule(shown): strength(as_rule(shown), shown["p_value"], len(rows)) for shown in rules_of(mined)}
    ranked = sorted(strengths, key=lambda rule: (-strengths[rule], oracle.precedence(rule)))
    chosen = set()
    for row in rows:
        correct = [rule for rule in ranked if rule.applies_to(row) and rule.consequent in row]
        chosen.update(correct[:RULES_PER_ROW])
    return [rule for rule in ranked if rule in chosen]


@pytest.mark.parametrize("seed", range(3))
def test_each_rows_best_rules_get_the_weights_with_the_least_penalised_loss(seed):
    rows = weakly_informative_rows(seed)
    chosen = best_rules_of_each_row(rows)
    outcome = train(rows, "significant", {})
    weights = {as_rule(shown): math.fsum(shown["weights"].values()) for shown in rules_of(outcome)}
    assert len(weights) > RULES_PER_ROW
    assert list(weights) == [rule for rule in chosen if rule in weights]
    assert min(weights.values()) > 0

    # At the optimum the gradient is zero, except that a weight which is held at zero may want to fall further.
    predictions = predict(outcome, rows)
    for rule in chosen:
        label = rule.consequent.removeprefix("y=")
        gradient = weights.get(rule, 0)  # of the L2 penalty
        for row, prediction in zip(rows, predictions, strict=True):
            if rule.applies_to(row):
                gradient += prediction["scores"][label] - (rule.consequent in row)
        if rule in weights:
            assert gradient == pytest.approx(0, abs=0.1)
        else:
            assert gradient > -0.1
