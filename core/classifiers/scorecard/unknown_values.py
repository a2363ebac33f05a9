"""What a rule contributes where a value that it needs is unknown.

It contributes a share of its weights. The plain choice is the share of the rows that meet the condition, but scores are
not linear in weights: with a rare class, the mean weight gives far less than the mean score. So the shares start there,
and are fitted until the training rows with a column blanked score, on average, as they do with it.
"""

from typing import NamedTuple

import numpy as np
import scipy

from core.classifiers.scorecard.logistic import LOG_EPSILON, to_probabilities
from core.kernels import Array

PRIOR_STRENGTH = 0.1  # holds a share near its start where the rows say little, in units of one row's log loss
MEAN_STRENGTH = 20.0  # of the penalty on a shift in the mean scores
MAX_ITERATIONS = 30
SHARE_DECIMALS = 4


class ColumnTest(NamedTuple):
    """What a rule asks of one column, or of a basket's products, and how each row fares: bool, (n_rows,)."""

    column: str | None  # None for products, which are never unknown
    holds: Array
    is_missing: Array

    @property
    def asks_if_missing(self) -> bool:
        return bool((self.holds & self.is_missing).any())

    @property
    def plain_share(self) -> float:
        """The share of the rows that pass, of those where that is known."""
        n_known = len(self.holds) if self.asks_if_missing else np.count_nonzero(~self.is_missing)
        return np.count_nonzero(self.holds) / max(1, int(n_known))

    def memberships(self, share: float) -> Array:
        if self.asks_if_missing:
            return self.holds.astype(np.float32)
        return np.where(self.is_missing, np.float32(share), self.holds)

    def take(self, rows: Array) -> "ColumnTest":
        return ColumnTest(self.column, self.holds[rows], self.is_missing[rows])


Shares = dict[str, float]  # of one rule, by column


def plain_shares(tests: list[ColumnTest]) -> Shares:
    return {test.column: test.plain_share for test in tests if test.column is not None}


def rule_memberships(tests: list[ColumnTest], shares: Shares, n_rows: int) -> Array:
    """Return how far a rule counts for each row: float32, (n_rows,)."""
    memberships = np.ones(n_rows, np.float32)
    for test in tests:
        memberships *= test.holds if test.column is None else test.memberships(shares[test.column])
    return memberships


def fit_shares(rules: list[list[ColumnTest]], start: list[Shares], margins: Array, weights: Array) -> list[Shares]:
    """Return each rule's shares.

    margins: (n_classes, n_rows), with the shares `start`.
    weights: (n_rules, n_classes).
    """
    n_rows = margins.shape[1]
    fitted = [dict(shares) for shares in start]
    for column in dict.fromkeys(column for shares in start for column in shares):
        positions = []
        own_memberships = []  # of the rules that read the column's value
        other_memberships = []  # of the same rules without that condition
        is_known = np.ones(n_rows, bool)
        for position, tests in enumerate(rules):
            test = next((test for test in tests if test.column == column), None)
            if test is not None and not test.asks_if_missing:
                other_tests = [other for other in tests if other is not test]
                positions.append(position)
                own_memberships.append(rule_memberships(tests, start[position], n_rows))
                other_memberships.append(rule_memberships(other_tests, start[position], n_rows))
                is_known = ~test.is_missing
        if not positions or not is_known.any():
            continue

        margins_without = margins - weights[positions].T @ np.array(own_memberships)
        shares = _fit_column(
            targets=to_probabilities(margins[:, is_known]),
            margins_without=margins_without[:, is_known],
            memberships=np.array(other_memberships, float)[:, is_known],
            weights=weights[positions],
            start=np.array([start[position][column] for position in positions]),
        )
        for position, share in zip(positions, shares.tolist(), strict=True):
            fitted[position][column] = share
    return [{column: round(share, SHARE_DECIMALS) for column, share in shares.items()} for shares in fitted]


def _fit_column(targets: Array, margins_without: Array, memberships: Array, weights: Array, start: Array) -> Array:
    """Return the shares with which the scores without a column come closest to those with it, the `targets`.

    targets, margins_without: (n_classes, n_rows). The latter lack the rules that read the column.
    memberships: (n_rules, n_rows): of those rules' other conditions.
    """
    n_rows = targets.shape[1]
    mean_targets = targets.mean(axis=1)

    def loss_and_gradient(shares: Array) -> tuple[float, Array]:
        probabilities = to_probabilities(margins_without + (weights.T * shares) @ memberships)
        cross_entropy = -(targets * np.log(probabilities + LOG_EPSILON)).sum()
        residuals = probabilities - targets

        # The cross-entropy keeps the mean of each rule's rows. This keeps the mean of all rows, where rules overlap.
        shifts = residuals.mean(axis=1)
        relative_shifts = shifts / (mean_targets + 1 / n_rows)
        shift_penalty = MEAN_STRENGTH * n_rows * (shifts @ relative_shifts) / 2
        residuals += MEAN_STRENGTH * probabilities * (relative_shifts[:, None] - relative_shifts @ probabilities)

        deviations = shares - start
        loss = cross_entropy + shift_penalty + PRIOR_STRENGTH * deviations @ deviations
        gradient = ((weights @ residuals) * memberships).sum(axis=1) + 2 * PRIOR_STRENGTH * deviations
        return loss, gradient

    bounds = [(0, 1)] * len(start)
    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-6}
    return scipy.optimize.minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x
