"""ARC-PAN against its definition, applied to every antecedent."""

from fractions import Fraction
from itertools import combinations

import pytest

from tests.classifiers import oracle
from tests.classifiers.comparing import as_rule, best_labels, predict, train
from tests.support import rules_of

DEFAULTS = {"min_support": 0.01, "min_confidence": 0.5, "max_antecedent_length": 3, "min_phi": 0.5, "max_pairs": 500}
OPTIONS = [
    {},
    {"min_phi": 0.2, "confidence_margin": 0.3},
    {"min_phi": 0.15, "min_support": 0.05, "min_confidence": 0.6, "confidence_margin": 0.2},
    {"min_phi": 0.1, "max_pairs": 7, "max_antecedent_length": 2, "confidence_margin": 1},
    {"min_phi": 1, "min_confidence": 0, "confidence_margin": 0},
]
PHI_STEP = Fraction(1, 20)


def correlated_antecedents(rows, name, min_support, max_length, min_phi):
    """Those that are frequent, and more correlated with the class than their immediate subsets. The best is first."""
    phi_squared = {(): 0}
    for antecedent in oracle.antecedents_in(rows, max_length):
        rule = oracle.count_rule(rows, antecedent, name)
        if rule.antecedent_count / len(rows) >= min_support:
            phi_squared[antecedent] = oracle.phi_squared(rule, len(rows))

    improving = []
    for antecedent in phi_squared.keys() - {()}:
        subsets = combinations(antecedent, len(antecedent) - 1)
        if all(phi_squared[antecedent] > phi_squared[subset] for subset in subsets):
            improving.append(antecedent)
    improving.sort(key=lambda antecedent: (-phi_squared[antecedent], len(antecedent), antecedent))

    threshold = Fraction(str(min_phi))
    while phi_squared[improving[0]] < threshold**2:
        threshold -= PHI_STEP
    return [antecedent for antecedent in improving if phi_squared[antecedent] >= threshold**2]


def slow_arc_pan(rows, min_support, min_confidence, max_antecedent_length, min_phi, max_pairs):
    proposed = []
    for name in oracle.classes_in(rows):
        for antecedent in correlated_antecedents(rows, name, min_support, max_antecedent_length, min_phi)[:max_pairs]:
            plain = oracle.count_rule(rows, antecedent, name)
            if oracle.covariance(plain, len(rows)) > 0:
                proposed.append(plain)
                proposed.append(
                    oracle.count_rule(rows, antecedent, name, antecedent_negated=True, consequent_negated=True)
                )
            else:
                proposed.append(oracle.count_rule(rows, antecedent, name, consequent_negated=True))
                proposed.append(oracle.count_rule(rows, antecedent, name, antecedent_negated=True))
    frequent = [rule for rule in proposed if rule.count / len(rows) >= min_support]
    return sorted((rule for rule in frequent if float(rule.confidence) >= min_confidence), key=oracle.precedence)


def voting_rules(ranked_rules, row, margin):
    applicable = [rule for rule in ranked_rules if rule.applies_to(row)]
    if not applicable:
        return []
    min_confidence = applicable[0].confidence - margin
    return [rule for rule in applicable if rule.confidence >= min_confidence]


def mean_vote(voters, name):
    about_class = [rule for rule in voters if rule.consequent == name]
    votes = [-rule.confidence if rule.consequent_negated else rule.confidence for rule in about_class]
    return sum(votes) / len(votes) if votes else 0


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_rules_and_predictions_equal_the_definition(seed, options):
    rows = oracle.random_rows(seed)
    settings = DEFAULTS | options
    margin = Fraction(str(settings.pop("confidence_margin", 0.1)))
    rules = slow_arc_pan(rows, **settings)
    outcome = train(rows, "arc_pan", options)
    found = [as_rule(shown) for shown in rules_of(outcome)]
    assert any(rule.antecedent_negated for rule in rules) and any(rule.consequent_negated for rule in rules)
    assert sorted(found) == sorted(rules)
    assert found == sorted(found, key=oracle.precedence)

    classes = oracle.classes_in(rows)
    new_rows = oracle.every_possible_row()
    labels = set()
    for row, prediction in zip(new_rows, predict(outcome, new_rows), strict=True):
        voters = voting_rules(rules, row, margin)
        assert {as_rule(shown) for shown in prediction["rules"]} == set(voters)
        if voters:
            assert prediction["label"] in best_labels({name: mean_vote(voters, name) for name in classes})
            labels.add(prediction["label"])
        else:
            assert f"y={prediction['label']}" == oracle.majority_class(rows, rows)
    assert len(labels) > 1


def test_a_budget_that_cuts_the_search_short_is_reported():
    rows = oracle.random_rows(0)

    def longest_rule_and_warning(**options):
        outcome = train(rows, "arc_pan", {"min_phi": 0.1} | options)
        longest = max(len(shown["antecedent"]) for shown in rules_of(outcome))
        return longest, outcome.ruleset.info.classifier.stopped_early

    # Twelve items make 66 pairs and 220 triples.
    assert longest_rule_and_warning(max_candidates=220) == (3, None)
    longest, warning = longest_rule_and_warning(max_candidates=219)
    assert longest == 2 and "more than 2 conditions" in warning
    _, warning = longest_rule_and_warning(max_pairs=1)
    assert "max_pairs" in warning
