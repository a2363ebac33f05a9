"""RCBT against its definition, applied to every antecedent."""

import math
import random
from collections import Counter, defaultdict
from fractions import Fraction

import pytest

from tests.classifiers import oracle
from tests.classifiers.comparing import as_rule, as_shares, best_labels, predict, train
from tests.support import rules_of

OPTIONS = [
    {"k": 3},
    {"k": 2, "min_support": 0.1},
    {"k": 4, "min_support": 0.2, "max_lower_bounds": 1},
    {"k": 5, "min_support": 0.3},
]
LOWERED_SUPPORTS = [Fraction(percent, 100) for percent in (70, 60, 50, 40, 30, 20, 10, 5, 2, 0)]


def rule_groups(rows):
    """{upper bound: all the antecedents that hold for the same rows}"""
    by_rows = defaultdict(list)
    distinct_rows = set(rows)
    for antecedent in oracle.antecedents_in(distinct_rows, len(oracle.COLUMNS)):
        by_rows[frozenset(row for row in distinct_rows if row.issuperset(antecedent))].append(antecedent)
    return {max(members, key=len): members for members in by_rows.values()}


def ranked_groups_by_row(rows, name, min_support):
    """For each distinct row of the class, the frequent groups that match it, with the best first."""
    class_rows = [row for row in rows if name in row]
    groups = [oracle.count_rule(rows, upper_bound, name) for upper_bound in rule_groups(rows)]
    groups = sorted((group for group in groups if group.count), key=oracle.precedence)
    for support in [Fraction(str(min_support))] if min_support else LOWERED_SUPPORTS:
        frequent = [group for group in groups if group.count >= support * len(class_rows)]
        ranked = {row: [group for group in frequent if group.applies_to(row)] for row in set(class_rows)}
        well_covered = [row for row in class_rows if ranked[row] and ranked[row][0].confidence > 0.5]
        if 10 * len(well_covered) >= 9 * len(class_rows):
            break
    return list(ranked.values())


def conditional_entropy(rows, item):
    entropy = 0
    for side in ([row for row in rows if item in row], [row for row in rows if item not in row]):
        for count in Counter(map(oracle.class_of, side)).values():
            entropy -= count * math.log(count / len(side))
    return round(entropy, 6)


def lower_bounds(rows, members):
    """A group's minimal antecedents: the shortest first, and then those whose items say most about the class."""
    minimal = [member for member in members if not any(set(other) < set(member) for other in members)]
    return sorted(minimal, key=lambda bound: (len(bound), sorted((conditional_entropy(rows, i), i) for i in bound)))


def slow_rcbt(rows, k, min_support=None, max_lower_bounds=20):
    """The rules of each tier. None if two of a row's best groups tie, since the definition does not order those."""
    lists = []
    for name in oracle.classes_in(rows):
        lists += ranked_groups_by_row(rows, name, min_support)
    for groups in lists:
        keys = [(group.confidence, group.count) for group in groups[: k + 1]]
        if len(set(keys)) < len(keys):
            return None

    members = rule_groups(rows)
    tiers = []
    for rank in range(k):
        candidates = {groups[rank] for groups in lists if rank < len(groups)}
        rules = []
        for group in oracle.select_by_coverage(sorted(candidates, key=oracle.precedence), rows, rules_per_row=1):
            for bound in lower_bounds(rows, members[group.antecedent])[:max_lower_bounds]:
                rules.append(group._replace(antecedent=bound))
        tiers.append(rules)
    return tiers


def rows_and_tiers(seed, options):
    """Draw rows until no groups tie. Few distinct rows, each repeated its own number of times, seldom give a tie."""
    rng = random.Random(seed)
    classes = ["uv", "uvw"][seed % 2]
    while True:
        rows = []
        for _ in range(14):
            rows += [oracle.random_row(rng, classes)] * rng.randint(1, 30)
        tiers = slow_rcbt(rows, **options)
        if tiers is not None:
            return rows, tiers


def total_score(rules, name):
    scores = [
        rule.confidence * Fraction(rule.count, rule.consequent_count) for rule in rules if rule.consequent == name
    ]
    return sum(scores)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(5))
def test_rules_and_predictions_equal_the_definition(seed, options):
    rows, tiers = rows_and_tiers(seed, options)
    outcome = train(rows, "rcbt", options)
    assert tiers[0] and tiers[1]
    expected = [(number, rule) for number, rules in enumerate(tiers, start=1) for rule in rules]
    assert [(shown["tier"], as_rule(shown)) for shown in rules_of(outcome)] == expected

    uncovered = [row for row in rows if not any(rule.applies_to(row) for _, rule in expected)]
    default_class = oracle.majority_class(uncovered or rows, rows)
    classes = oracle.classes_in(rows)
    new_rows = oracle.every_possible_row()
    deciding_tiers = set()
    for row, prediction in zip(new_rows, predict(outcome, new_rows), strict=True):
        matching_by_tier = [[rule for rule in rules if rule.applies_to(row)] for rules in tiers]
        tier = next((i for i, matching in enumerate(matching_by_tier) if matching), None)
        deciding_tiers.add(tier)
        if tier is None:
            assert prediction["default"] and f"y={prediction['label']}" == default_class
            continue
        matching = matching_by_tier[tier]
        scores = {name: total_score(matching, name) / (total_score(tiers[tier], name) or 1) for name in classes}
        assert [as_rule(shown) for shown in prediction["rules"]] == matching
        assert prediction["label"] in best_labels(scores)
        assert prediction["scores"] == pytest.approx(as_shares(scores), abs=1e-4)
    assert deciding_tiers >= {0, 1, None}  # the main classifier, a standby and the default have all been asked
