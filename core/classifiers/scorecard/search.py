"""Rules that would lower the loss most, by a beam search on its gradients."""

import numpy as np

from core.classifiers.scorecard.conditions import AT_MOST, IS, IS_NOT, OVER, Coded, Condition, Rule
from core.kernels import Array, kernel

MAX_CONDITIONS = 3
BEAM = 5


def holds(coded: Coded, rule: Rule) -> Array:
    return _holds(coded.codes, np.array(rule, np.int64).reshape(-1, 3))


class Search:
    """`slopes` has a row a record: the loss's gradient for each class, then its curvature for each."""

    def __init__(self, coded: Coded, slopes: Array, ridge: float, condition_cost: float) -> None:
        self.coded, self.slopes, self.ridge, self.condition_cost = coded, slopes, ridge, condition_cost
        self.totals = np.ones(len(slopes)) @ slopes
        self.gains: dict[Rule, float] = {}
        self.n_candidates = 0
        self._extended: set[Rule] = set()

    def by_column(self, rule: Rule) -> tuple[Array, Array, int]:
        return _best_by_column(
            self.coded, np.array(rule, np.int64).reshape(-1, 3), self.slopes, self.totals, self.ridge
        )

    def extend(self, rule: Rule) -> None:
        """Note the best few ways to add a condition, each in another column."""
        if rule in self._extended:
            return
        self._extended.add(rule)
        gains, choices, n_tried = self.by_column(rule)
        self.n_candidates += n_tried
        for column in np.argsort(-gains, kind="stable")[:BEAM].tolist():
            if gains[column] > 0:
                longer = tuple(sorted((*rule, Condition(column, *choices[column].tolist()))))
                self.gains[longer] = gains[column] - self.condition_cost * len(longer)

    def best(self, most: int, length: int | None = None) -> list[Rule]:
        rules = (rule for rule in self.gains if length in (None, len(rule)))
        return sorted(rules, key=lambda rule: -self.gains[rule])[:most]

    def beam(self) -> None:
        self.extend(())
        for length in range(1, MAX_CONDITIONS):
            for rule in self.best(BEAM, length):
                self.extend(rule)
        for rule in self.best(1):
            self.vary(rule)

    def vary(self, rule: Rule) -> None:
        """Try another condition in each place: the first was chosen before the others were known."""
        for shorter in generalisations(rule):
            self.extend(shorter)
        if len(rule) < MAX_CONDITIONS:
            self.extend(rule)


def generalisations(rule: Rule) -> list[Rule]:
    return [rule[:place] + rule[place + 1 :] for place in range(len(rule))]


@kernel
def _holds(codes: Array, conditions: Array) -> Array:
    met, passes = np.ones(len(codes), np.uint8), np.empty(256, np.uint8)
    for place in range(len(conditions)):
        column, test, code = np.uint64(conditions[place, 0]), conditions[place, 1], conditions[place, 2]
        for value in range(256):
            if test == IS:
                passes[value] = value == code
            else:
                passes[value] = value > 0 and (value != code if test == IS_NOT else (value > code) == (test == OVER))
        for row in range(len(codes)):
            met[row] &= passes[codes[row, column]]
    return met


@kernel
def _histogram(coded: Coded, met: Array, slopes: Array) -> Array:
    codes, starts, width = coded.codes, coded.starts, slopes.shape[1]
    sums = np.zeros((starts[-1], width))
    flat = sums.reshape(-1)
    rows, n_met = np.empty(len(met) + 1, np.uint32), 0
    for row in range(len(met)):
        rows[n_met] = row
        n_met += met[row]
    for row in rows[:n_met]:
        if width == 2:  # two classes: twice as fast without the inner loop
            gradient, curvature = slopes[row, 0], slopes[row, 1]
            for column in range(codes.shape[1]):
                slot = np.uint64(2 * (starts[column] + codes[row, column]))
                flat[slot] += gradient
                flat[slot + np.uint64(1)] += curvature
        else:
            for column in range(codes.shape[1]):
                slot = np.uint64(width * (starts[column] + codes[row, column]))
                for part in range(width):
                    flat[slot + np.uint64(part)] += slopes[row, part]
    return sums


@kernel
def _best_by_column(
    coded: Coded, conditions: Array, slopes: Array, totals: Array, ridge: float
) -> tuple[Array, Array, int]:
    """For each column the best gain, its test and code; and how many conditions were tried."""
    sums = _histogram(coded, _holds(coded.codes, conditions), slopes)
    starts, tests, width = coded.starts, coded.tests, slopes.shape[1]
    gains, choices, n_tried = np.zeros(len(starts) - 1), np.zeros((len(starts) - 1, 2), np.int64), 0
    known, below, inside = np.empty(width), np.empty(width), np.empty(width)
    for column in range(len(gains)):
        first = starts[column]
        for part in range(width):
            known[part], below[part] = 0.0, -sums[first, part]
            for slot in range(first + 1, starts[column + 1]):
                known[part] += sums[slot, part]
        for slot in range(first, starts[column + 1]):
            for part in range(width):
                below[part] += sums[slot, part]
            for test in range(4):
                if not tests[slot] >> test & 1:
                    continue
                for part in range(width):
                    side = below[part] if test <= OVER else sums[slot, part]
                    inside[part] = side if test in (AT_MOST, IS) else known[part] - side
                gain = 0.0
                for part in range(width // 2):
                    # The intercept moves too, so a rule gains only by how its rows differ from the rest.
                    curvature = inside[width // 2 + part]
                    share = curvature / totals[width // 2 + part]
                    gain += (inside[part] - share * totals[part]) ** 2 / (curvature * (1 - share) + ridge) / 2
                n_tried += 1
                if gain > gains[column] * (1 + 1e-9):
                    gains[column], choices[column, 0], choices[column, 1] = gain, test, slot - first
    return gains, choices, n_tried
