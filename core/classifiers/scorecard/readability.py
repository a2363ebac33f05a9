"""Which rules read as true: those whose own counts in the real training rows bear out the class that they favour."""

import hashlib
from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import MISSING_CODE, BinnedData, Rule, generalisations
from core.kernels import Array, kernel

MAX_COVERAGE = 0.6  # a rule that holds for more of the rows describes no group that stands out
MIN_ROWS = 2


class _Coverage(NamedTuple):
    """The real rows that meet all the conditions of a rule."""

    class_counts: Array  # int64, (n_classes,)
    digest: bytes  # equal for two rules if they hold for the same rows

    @property
    def confidences(self) -> Array:
        return self.class_counts / max(1, self.class_counts.sum())


class RuleChecker:
    """Judges rules by the real rows, which are the ones that a reader is shown counts of."""

    def __init__(self, data: BinnedData, labels: Array, n_classes: int) -> None:
        self._data = data
        self._labels = labels.astype(np.int64)
        self._n_classes = n_classes
        self._coverages: dict[Rule, _Coverage] = {}
        self._true_classes: dict[Rule, Array] = {}
        self.priors = self._coverage(()).confidences
        self.max_rows = MAX_COVERAGE * data.n_rows

    def true_classes(self, rule: Rule) -> Array:
        """Return a mask, (n_classes,), of the classes that the rule may favour.

        The class must be commoner in the rule's rows than in all rows, so that the lift is above 1. It must also be
        commoner there than it is without any one of the conditions, so that each condition makes the rule stronger.
        """
        if rule not in self._true_classes:
            coverage = self._coverage(rule)
            is_true = self._monotonic_classes(rule) & (MIN_ROWS <= coverage.class_counts.sum() <= self.max_rows)
            for shorter in [(), *generalisations(rule)]:
                is_true &= coverage.confidences > self._coverage(shorter).confidences
            self._true_classes[rule] = is_true
        return self._true_classes[rule]

    def confidences_to_beat(self, rule: Rule) -> Array:
        """Return, for each class, the confidence that the rule with a further condition must exceed to favour it."""
        confidences = np.maximum(self.priors, self._coverage(rule).confidences)
        return np.where(self._monotonic_classes(rule), confidences, 1.0)

    def _monotonic_classes(self, rule: Rule) -> Array:
        """Return a mask of the classes that the rule can favour without turning a monotonic column's direction.

        If a class's score must rise with a column, only a range with no upper end may favour that class, and only one
        with no lower end may favour the other class.
        """
        is_allowed = np.ones(self._n_classes, bool)
        for column, codes in rule:
            direction = self._data.directions[column]
            if direction and codes != (MISSING_CODE,):
                rising_class = 1 if direction > 0 else 0
                is_allowed[rising_class] &= codes[-1] == self._data.last_code(column)
                is_allowed[1 - rising_class] &= codes[0] == MISSING_CODE + 1
        return is_allowed

    def digest_of_rows(self, rule: Rule) -> bytes:
        """Return a value that two rules share if they hold for the same real rows."""
        return self._coverage(rule).digest

    def _coverage(self, rule: Rule) -> _Coverage:
        if rule not in self._coverages:
            holds = self._data.memberships(rule) == 1
            class_counts = _count_classes(holds, self._labels, self._n_classes)
            self._coverages[rule] = _Coverage(class_counts, hashlib.sha256(np.packbits(holds).tobytes()).digest())
        return self._coverages[rule]


@kernel
def _count_classes(holds: Array, labels: Array, n_classes: int) -> Array:
    """Count the classes, in a new array, of the rows that a mask selects. `labels` is int64, (n_rows,)."""
    counts = np.zeros(n_classes, np.int64)
    for row in range(len(holds)):
        counts[labels[row]] += holds[row]
    return counts
