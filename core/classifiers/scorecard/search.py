"""Finding the rules that would lower the loss most, by a beam search on its gradients.

As in gradient boosting with histograms, a rule's gain is estimated from the sums of the loss's first and second
derivatives over the rows that it matches. One pass over a rule's rows gives the gain of every condition that could be
added to it.
"""

from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import (
    AT_MOST,
    EQUALS,
    MISSING_CODE,
    N_OPERATORS,
    OVER,
    BinnedData,
    CodeCondition,
    Rule,
    generalisations,
)
from core.kernels import Array, kernel

MAX_CONDITIONS = 3
BEAM_WIDTH = 5
TIE_TOLERANCE = 1e-9  # a later condition must be better by this share, so that rounding errors do not break ties


class BestConditions(NamedTuple):
    """For each column, the best condition to add to some rule."""

    gains: Array  # float64, (n_columns,): of the rule with that condition; zero if none gains anything
    operators: Array  # int64, (n_columns,)
    codes: Array  # int64, (n_columns,)
    n_tried: int  # conditions, in all columns together


class RuleSearch:
    """Collects good rules for one state of the model.

    derivatives: float64, (n_rows, 2 * n_outputs): each row's gradient for each output, and then its hessian for each.
    """

    def __init__(self, data: BinnedData, derivatives: Array, ridge: float, condition_cost: float) -> None:
        self._data = data
        self._derivatives = derivatives
        self._totals = np.ones(data.n_rows) @ derivatives  # the sum over the rows; a product is the faster way
        self._ridge = ridge
        self._condition_cost = condition_cost
        self._gains: dict[Rule, float] = {}  # of the rules found so far, less the cost of their conditions
        self._extended: set[Rule] = set()
        self.n_candidates = 0

    def beam_search(self) -> None:
        """Start from the empty rule, and extend the best few of each length. Then try the variants of the best."""
        self._extend(())
        for length in range(1, MAX_CONDITIONS):
            for rule in self.best_rules(BEAM_WIDTH, length=length):
                self._extend(rule)
        # The best rule's first condition was chosen before its others were known.
        for rule in self.best_rules(1):
            self.try_variants(rule)

    def try_variants(self, rule: Rule) -> None:
        """Try the rule with each of its conditions replaced, and with one added."""
        for shorter in generalisations(rule):
            self._extend(shorter)
        if len(rule) < MAX_CONDITIONS:
            self._extend(rule)

    def best_rules(self, limit: int, length: int | None = None) -> list[Rule]:
        """Return the best rules found so far, of this length or of any."""
        rules = [rule for rule in self._gains if length is None or len(rule) == length]
        rules.sort(key=lambda rule: -self._gains[rule])
        return rules[:limit]

    def best_conditions(self, rule: Rule) -> BestConditions:
        """Return the best condition to add to the rule from each column."""
        histogram = _build_histogram(self._data, self._data.matches(rule), self._derivatives)
        gains, operators, codes, n_tried = _scan_histogram(self._data, histogram, self._totals, self._ridge)
        return BestConditions(gains, operators, codes, n_tried)

    def _extend(self, rule: Rule) -> None:
        """Record the best few ways to add a condition to the rule, each in another column."""
        if rule in self._extended:
            return
        self._extended.add(rule)
        best = self.best_conditions(rule)
        self.n_candidates += best.n_tried
        best_columns = np.argsort(-best.gains, kind="stable")[:BEAM_WIDTH]
        for column in best_columns.tolist():
            if best.gains[column] > 0:
                condition = CodeCondition(column, int(best.operators[column]), int(best.codes[column]))
                longer = tuple(sorted([*rule, condition]))
                self._gains[longer] = best.gains[column] - self._condition_cost * len(longer)


@kernel
def _build_histogram(data: BinnedData, is_match: Array, derivatives: Array) -> Array:
    """Sum the derivatives of the matching rows for each code of each column. It writes to none of its arguments.

    is_match: uint8, (n_rows,): 0 or 1.
    derivatives: float64, (n_rows, n_sums), where n_sums is 2 * n_outputs.
    Returns float64, (n_slots, n_sums).
    """
    codes = data.codes
    slot_starts = data.slot_starts
    n_sums = derivatives.shape[1]
    histogram = np.zeros((slot_starts[-1], n_sums))
    cells = histogram.reshape(-1)  # the same memory

    # Every row is written, but only a matching row moves the end on, so that there is no branch.
    matching_rows = np.empty(len(is_match) + 1, np.uint32)
    n_matching = 0
    for row in range(len(is_match)):
        matching_rows[n_matching] = row
        n_matching += is_match[row]

    for row in matching_rows[:n_matching]:
        if n_sums == 2:  # two classes: twice as fast without the inner loop
            gradient = derivatives[row, 0]
            hessian = derivatives[row, 1]
            for column in range(codes.shape[1]):
                cell = np.uint64(2 * (slot_starts[column] + codes[row, column]))
                cells[cell] += gradient
                cells[cell + np.uint64(1)] += hessian
        else:
            for column in range(codes.shape[1]):
                cell = np.uint64(n_sums * (slot_starts[column] + codes[row, column]))
                for i in range(n_sums):
                    cells[cell + np.uint64(i)] += derivatives[row, i]
    return histogram


@kernel
def _scan_histogram(data: BinnedData, histogram: Array, totals: Array, ridge: float) -> tuple[Array, Array, Array, int]:
    """Try every allowed condition, and return the fields of `BestConditions`. It writes to none of its arguments.

    histogram: float64, (n_slots, n_sums), from `_build_histogram`.
    totals: float64, (n_sums,): the sums over all rows, whether they match the rule or not.
    """
    slot_starts = data.slot_starts
    allowed_operators = data.allowed_operators
    n_columns = len(slot_starts) - 1
    n_sums = len(totals)
    best_gains = np.zeros(n_columns)
    best_operators = np.zeros(n_columns, np.int64)
    best_codes = np.zeros(n_columns, np.int64)
    n_tried = 0

    # Sums over the rule's rows that have a value, that have one up to the present code, and that meet the condition.
    known = np.empty(n_sums)
    at_most = np.empty(n_sums)
    meeting = np.empty(n_sums)

    for column in range(n_columns):
        first_slot = slot_starts[column]
        end_slot = slot_starts[column + 1]
        missing_slot = first_slot + MISSING_CODE
        for i in range(n_sums):
            known[i] = 0.0
            for slot in range(missing_slot + 1, end_slot):
                known[i] += histogram[slot, i]
            at_most[i] = -histogram[missing_slot, i]  # cancels the missing values, which the loop below adds first

        for slot in range(first_slot, end_slot):
            for i in range(n_sums):
                at_most[i] += histogram[slot, i]
            for operator in range(N_OPERATORS):
                if not allowed_operators[slot] & (1 << operator):
                    continue
                for i in range(n_sums):
                    if operator == AT_MOST:
                        meeting[i] = at_most[i]
                    elif operator == OVER:
                        meeting[i] = known[i] - at_most[i]
                    elif operator == EQUALS:
                        meeting[i] = histogram[slot, i]
                    else:
                        meeting[i] = known[i] - histogram[slot, i]
                gain = _gain(meeting, totals, ridge)
                n_tried += 1
                if gain > best_gains[column] * (1 + TIE_TOLERANCE):
                    best_gains[column] = gain
                    best_operators[column] = operator
                    best_codes[column] = slot - first_slot
    return best_gains, best_operators, best_codes, n_tried


@kernel
def _gain(sums: Array, totals: Array, ridge: float) -> float:
    """Estimate how far a rule would lower the loss, by one Newton step for each output.

    sums, totals: float64, (2 * n_outputs,): gradients and then hessians, over the rule's rows and over all rows.
    """
    n_outputs = len(sums) // 2
    gain = 0.0
    for output in range(n_outputs):
        hessian = sums[n_outputs + output]
        share = hessian / totals[n_outputs + output]
        # The intercept moves too, so a rule gains only by how its rows differ from the rest.
        centred_gradient = sums[output] - share * totals[output]
        gain += centred_gradient**2 / (hessian * (1 - share) + ridge) / 2
    return gain
