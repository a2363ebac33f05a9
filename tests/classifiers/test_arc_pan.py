"""ARC-PAN against its definition, applied to every antecedent."""

import math
from fractions import Fraction
from functools import partial
from itertools import combinations, product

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


def phi_thresholds(min_phi):
    thresholds = [Fraction(str(min_phi))]
    while thresholds[-1] > 0:
        thresholds.append(max(thresholds[-1] - PHI_STEP, 0))
    return thresholds


def improving_antecedents(rows, name, min_support, max_length):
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
    return improving


def rules_of_pair(rows, antecedent, name):
    plain = oracle.count_rule(rows, antecedent, name)
    if oracle.covariance(plain, len(rows)) > 0:
        return [plain, oracle.count_rule(rows, antecedent, name, antecedent_negated=True, consequent_negated=True)]
    return [
        oracle.count_rule(rows, antecedent, name, consequent_negated=True),
        oracle.count_rule(rows, antecedent, name, antecedent_negated=True),
    ]


def select_by_coverage(ranked_rules, rows):
    """The rules that assert a class cover the rows together, and those that deny a class cover them class by class."""
    remaining = {}
    selected = []
    for rule in ranked_rules:
        denied = rule.consequent if rule.consequent_negated else None
        uncovered = remaining.get(denied, rows)
        if any(rule.applies_to(row) and (rule.consequent in row) != rule.consequent_negated for row in uncovered):
            selected.append(rule)
            remaining[denied] = [row for row in uncovered if not rule.applies_to(row)]
    return selected


def count_errors(rules, rows, margin):
    by_size = sorted(oracle.classes_in(rows), key=lambda name: -sum(name in row for row in rows))
    n_errors = 0
    for row in rows:
        voters = voting_rules(rules, row, margin)
        n_errors += max(by_size, key=partial(mean_vote, voters)) not in row
    return n_errors


def slow_arc_pan(rows, margin, min_support, min_confidence, max_antecedent_length, min_phi, max_pairs):
    thresholds = phi_thresholds(min_phi)
    proposed = []
    highest_reached = {}
    for name in oracle.classes_in(rows):
        antecedents = improving_antecedents(rows, name, min_support, max_antecedent_length)[:max_pairs]
        best = oracle.phi_squared(oracle.count_rule(rows, antecedents[0], name), len(rows))
        highest_reached[name] = max(threshold for threshold in thresholds if threshold**2 <= best)
        for antecedent in antecedents:
            proposed += rules_of_pair(rows, antecedent, name)
    frequent = [rule for rule in proposed if rule.count / len(rows) >= min_support]
    ranked = sorted((rule for rule in frequent if float(rule.confidence) >= min_confidence), key=oracle.precedence)

    classifiers = []
    for threshold in thresholds:
        correlated = [
            rule
            for rule in ranked
            if oracle.phi_squared(rule, len(rows)) >= min(threshold, highest_reached[rule.consequent]) ** 2
        ]
        classifiers.append(select_by_coverage(correlated, rows))
    errors = [count_errors(rules, rows, margin) for rules in classifiers]
    max_errors = min(errors) + math.sqrt(min(errors) * (1 - min(errors) / len(rows)))
    return next(rules for rules, n_errors in zip(classifiers, errors, strict=True) if n_errors <= max_errors)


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
    rules = slow_arc_pan(rows, margin, **settings)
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


def test_min_phi_is_lowered_only_where_that_mends_errors():
    def rules_and_errors(class_of):
        records = [dict(zip(oracle.COLUMNS, values, strict=True)) for values in product("pqr", repeat=4)]
        rows = [
            frozenset(f"{column}={value}" for column, value in (record | {"y": class_of(**record)}).items())
            for record in records
        ]
        outcome = train(rows, "arc_pan", {})
        predictions = predict(outcome, rows)
        n_errors = sum(f"y={answer['label']}" not in row for row, answer in zip(rows, predictions, strict=True))
        return min(oracle.phi_squared(as_rule(shown), len(rows)) for shown in rules_of(outcome)) ** 0.5, n_errors

    # One broad rule has a phi over 0.5, and the narrow one that explains the remaining rows does not.
    lowest_phi, n_errors = rules_and_errors(lambda a, b, c, d: "u" if a == "p" or b == c == "q" else "v")
    assert lowest_phi < 0.5 and n_errors == 0
    lowest_phi, n_errors = rules_and_errors(lambda a, b, c, d: "u" if a == "p" else "v")
    assert lowest_phi >= 0.5 and n_errors == 0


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
