"""Which rules read as true: those whose own counts in the real training rows bear out the class that they favour."""

from functools import cache, lru_cache

import numpy as np

from core.classifiers.scorecard.conditions import (
    MISSING_CODE,
    N_CODES,
    BinnedData,
    CodeCondition,
    Rule,
    generalisations,
)
from core.kernels import Array

MAX_COVERAGE = 0.6  # a rule that holds for more of the rows describes no group that stands out
MIN_ROWS = 2
MAX_CACHED_CONDITIONS = 512

Bitset = int  # has a bit for each real row


class RuleChecker:
    """Judges rules by the real rows, which are the ones that a reader is shown counts of."""

    def __init__(self, data: BinnedData, labels: Array, n_classes: int) -> None:
        self._data = data
        self._all_rows = _as_bitset(np.ones(data.n_rows, bool))
        self._rows_by_class = [_as_bitset(labels == label) for label in range(n_classes)]
        # The search asks about the same rules again and again.
        self._rows_meeting = lru_cache(MAX_CACHED_CONDITIONS)(self._find_rows_meeting)
        self._confidences = cache(self._find_confidences)
        self.true_classes = cache(self._find_true_classes)
        self.priors = self._confidences(())
        self.max_rows = MAX_COVERAGE * data.n_rows

    def rows_of(self, rule: Rule) -> Bitset:
        """Return the real rows that meet all the rule's conditions."""
        rows = self._all_rows
        for condition in rule:
            rows &= self._rows_meeting(condition)
        return rows

    def confidences_to_beat(self, rule: Rule) -> Array:
        """Return, for each class, the confidence that the rule with a further condition must exceed to favour it."""
        confidences = np.maximum(self.priors, self._confidences(rule))
        confidences[list(self._classes_against_direction(rule))] = 1.0
        return confidences

    def _find_true_classes(self, rule: Rule) -> set[int]:
        """Return the classes that the rule may favour.

        The class must be commoner in the rule's rows than in all rows, so that the lift is above 1. It must also be
        commoner there than it is without any one of the conditions, so that each condition makes the rule stronger.
        """
        if not MIN_ROWS <= self.rows_of(rule).bit_count() <= self.max_rows:
            return set()
        confidences = self._confidences(rule)
        classes = set(range(len(confidences))) - self._classes_against_direction(rule)
        for shorter in [(), *generalisations(rule)]:
            to_beat = self._confidences(shorter)
            classes = {label for label in classes if confidences[label] > to_beat[label]}
        return classes

    def _classes_against_direction(self, rule: Rule) -> set[int]:
        """Return the classes that the rule cannot favour without going against a monotonic column's direction.

        If a class's score must rise with a column, only a range with no upper end may favour that class, and only one
        with no lower end may favour the other class.
        """
        classes = set()
        for column, codes in rule:
            direction = self._data.directions[column]
            if direction and codes != (MISSING_CODE,):
                rising_class = 1 if direction > 0 else 0
                if codes[-1] < self._data.last_code(column):
                    classes.add(rising_class)
                if codes[0] > MISSING_CODE + 1:
                    classes.add(1 - rising_class)
        return classes

    def _find_confidences(self, rule: Rule) -> list[float]:
        rows = self.rows_of(rule)
        n_rows = max(1, rows.bit_count())
        return [(rows & class_rows).bit_count() / n_rows for class_rows in self._rows_by_class]

    def _find_rows_meeting(self, condition: CodeCondition) -> Bitset:
        meets_by_code = np.zeros(N_CODES, bool)
        meets_by_code[list(condition.codes)] = True
        return _as_bitset(meets_by_code.take(self._data.codes_by_column[condition.column]))


def _as_bitset(mask: Array) -> Bitset:
    return int.from_bytes(np.packbits(mask).tobytes())
