"""Finding the rules that would lower the loss most, by a beam search on its gradients.

As in gradient boosting with histograms, a rule's gain is estimated from the sums of the loss's first and second
derivatives over the rows that it matches. One pass over a rule's rows gives the gain of every condition that could be
added to it.
"""

from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import BinnedData, CodeCondition, Rule, generalisations
from core.classifiers.scorecard.histograms import Extension, build_histogram, scan_histogram
from core.classifiers.scorecard.readability import RuleChecker
from core.kernels import Array

MAX_LENGTH = 3  # conditions in a rule
BEAM_WIDTH = 5


class BestConditions(NamedTuple):
    """For each column, the best condition to add to some rule."""

    merits: Array  # float64, (n_columns,): of the rule with that condition; zero if the column has none
    is_chosen: Array  # bool, (n_slots,): the codes of those conditions
    n_tried: int  # conditions, in all columns together


class RuleSearch:
    """Collects good rules of up to `max_length` conditions, for one state of the model.

    statistics: float64, (n_rows, n_sums), as `histograms` describes them.
    """

    def __init__(
        self, data: BinnedData, statistics: Array, checker: RuleChecker, ridge: float, max_length: int = MAX_LENGTH
    ) -> None:
        self._data = data
        self._statistics = statistics
        self._checker = checker
        self._n_outputs = (statistics.shape[1] - len(checker.priors)) // 2
        self._totals = np.ones(data.n_rows) @ statistics  # the sum over the rows; a product is the faster way
        self._ridge = ridge
        self._max_length = min(max_length, MAX_LENGTH)
        self._merits: dict[Rule, float] = {}  # of the rules found so far
        self._extended: set[Rule] = set()
        self.n_candidates = 0

    def beam_search(self) -> None:
        """Start from the empty rule, and extend the best few of each length. Then try the variants of the best."""
        self._extend(())
        for length in range(1, self._max_length):
            for rule in self._ranked_rules(length)[:BEAM_WIDTH]:
                self._extend(rule)
        # The best rule's first condition was chosen before its others were known.
        for rule in self._ranked_rules()[:1]:
            self.try_variants(rule)

    def try_variants(self, rule: Rule) -> None:
        """Try the rule with each of its conditions replaced, and with one added."""
        for shorter in generalisations(rule):
            self._extend(shorter)
        self._extend(rule)

    def best_rules(self, limit: int) -> list[Rule]:
        """Return the best rules found so far that read as true.

        The scan has compared each with the rule that it extends, but not with its other generalisations.
        """
        rules: list[Rule] = []
        for rule in self._ranked_rules():
            if len(rules) == limit:
                break
            if self._checker.true_classes(rule):
                rules.append(rule)
        return rules

    def best_conditions(self, rule: Rule) -> BestConditions:
        """Return the best condition to add to the rule from each column."""
        histogram = build_histogram(self._data, self._data.memberships(rule), self._statistics, self._n_outputs)
        extension = Extension(
            n_outputs=self._n_outputs,
            totals=self._totals,
            ridge=self._ridge,
            max_rows=self._checker.max_rows,
            complexity=self._data.complexity(rule) + 1,
            min_confidences=self._checker.confidences_to_beat(rule),
        )
        merits, is_chosen, n_tried = scan_histogram(self._data, histogram, extension)
        merits[[condition.column for condition in rule]] = 0
        return BestConditions(merits, is_chosen, n_tried)

    def _ranked_rules(self, length: int | None = None) -> list[Rule]:
        rules = [rule for rule in self._merits if length is None or len(rule) == length]
        return sorted(rules, key=lambda rule: -self._merits[rule])

    def _extend(self, rule: Rule) -> None:
        """Record the best few ways to add a condition to the rule, each in another column."""
        if rule in self._extended or len(rule) >= self._max_length:
            return
        self._extended.add(rule)
        best = self.best_conditions(rule)
        self.n_candidates += best.n_tried
        slot_starts = self._data.slot_starts
        for column in np.argsort(-best.merits, kind="stable")[:BEAM_WIDTH].tolist():
            if best.merits[column] > 0:
                codes = best.is_chosen[slot_starts[column] : slot_starts[column + 1]].nonzero()[0]
                longer = tuple(sorted([*rule, CodeCondition(column, tuple(codes.tolist()))]))
                self._merits[longer] = best.merits[column]
