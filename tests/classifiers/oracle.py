"""What the slow, obvious classifiers share. They use sets, loops and exact fractions, and nothing from `core`.

A row is a set of items such as "a=p", of which one is its class, such as "y=u".
"""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

COLUMNS = "abcd"
VALUES = "pqr"


class Rule(NamedTuple):
    antecedent: tuple[str, ...]  # sorted
    consequent: str
    count: int
    antecedent_count: int
    consequent_count: int
    antecedent_negated: bool = False
    consequent_negated: bool = False

    @property
    def confidence(self):
        return Fraction(self.count, self.antecedent_count)

    def applies_to(self, row):
        return row.issuperset(self.antecedent) != self.antecedent_negated


def random_row(rng, classes):
    """The class depends on three columns, with noise. The fourth mostly follows the first, and may be missing."""
    values = {column: rng.choice(VALUES) for column in COLUMNS}
    if rng.random() < 0.6:
        values["d"] = values["a"]
    if rng.random() < 0.1:
        del values["d"]
    if rng.random() < 0.3:
        values["y"] = rng.choice(classes)
    elif values["a"] == "p":
        values["y"] = classes[0]
    elif values["b"] == values["c"]:
        values["y"] = classes[1]
    else:
        values["y"] = classes[-1]
    return frozenset(f"{column}={value}" for column, value in values.items())


def random_rows(seed):
    """Two or three classes, and from less than one word of bits to several."""
    rng = random.Random(seed)
    classes = rng.choice(["uv", "uvw"])
    return [random_row(rng, classes) for _ in range(rng.choice([40, 65, 150]))]


def every_possible_row():
    """Each column has any of its values, or is missing."""
    rows = []
    for values in product([*VALUES, None], repeat=len(COLUMNS)):
        rows.append(frozenset(f"{column}={value}" for column, value in zip(COLUMNS, values, strict=True) if value))
    return rows


def class_of(row):
    return next(item for item in row if item.startswith("y="))


def classes_in(rows):
    return sorted({class_of(row) for row in rows})


def majority_class(rows, training_rows):
    """The commonest class of `rows`. A tie goes to the class with more training rows, and then to the first."""
    counts = Counter(map(class_of, rows))
    sizes = Counter(map(class_of, training_rows))
    return max(sorted(sizes), key=lambda name: (counts[name], sizes[name]))


def antecedents_in(rows, max_length):
    """Every antecedent that some row meets."""
    antecedents = set()
    for row in rows:
        conditions = sorted(row - {class_of(row)})
        for length in range(1, max_length + 1):
            antecedents.update(combinations(conditions, length))
    return sorted(antecedents)


def count_rule(rows, antecedent, consequent, antecedent_negated=False, consequent_negated=False):
    left = {i for i, row in enumerate(rows) if row.issuperset(antecedent) != antecedent_negated}
    right = {i for i, row in enumerate(rows) if (consequent in row) != consequent_negated}
    return Rule(
        antecedent, consequent, len(left & right), len(left), len(right), antecedent_negated, consequent_negated
    )


def covariance(rule, n_rows):
    """ad - bc of the rule's table of four cells. Its sign is that of the correlation."""
    a = rule.count
    b = rule.antecedent_count - a
    c = rule.consequent_count - a
    d = n_rows - a - b - c
    return a * d - b * c


def phi_squared(rule, n_rows):
    """Zero where phi is undefined."""
    n_x = rule.antecedent_count
    n_y = rule.consequent_count
    margins = n_x * (n_rows - n_x) * n_y * (n_rows - n_y)
    return Fraction(covariance(rule, n_rows) ** 2, margins) if margins else 0


def precedence(rule):
    """A key that sorts the best rule first. The items' text settles what the papers leave open."""
    return -rule.confidence, -rule.count, len(rule.antecedent), rule.antecedent, rule.consequent


def select_by_coverage(ranked_rules, rows, rules_per_row):
    """Keep each rule that is right about a remaining row. A row leaves once enough kept rules match it."""
    n_matches = [0] * len(rows)
    selected = []
    for rule in ranked_rules:
        matched = [i for i, row in enumerate(rows) if n_matches[i] < rules_per_row and rule.applies_to(row)]
        if any(rule.consequent in rows[i] for i in matched):
            selected.append(rule)
            for i in matched:
                n_matches[i] += 1
    return selected
