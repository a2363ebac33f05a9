"""The weights of pair rules, fitted together: SLIM with feature selection (Ning and Karypis, 2011).

Each item gets a ridge regression that predicts it from the items that are most similar to it. No coefficient may be
negative. A coefficient above 0 is the weight of the rule from that neighbour to the item.
"""

from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.kernels import Array, kernel
from core.recommender.gram import Gram, WeightedBaskets

MAX_NEIGHBOURS = 250
_MAX_SWEEPS = 30
_TOLERANCE = 1e-3  # The descent ends when no coefficient moves by more than this share of the largest.
_ITEMS_PER_TASK = 256
_NO_POSITION = -1


class PairWeights(NamedTuple):
    """Rules of one item on each side. Each array has an entry for each rule."""

    antecedents: Array  # int32
    consequents: Array  # int32
    weights: Array  # float32, above 0

    def take(self, rows: Array) -> "PairWeights":
        return PairWeights(self.antecedents[rows], self.consequents[rows], self.weights[rows])


def fit_pairs(
    baskets: WeightedBaskets, gram: Gram, penalties: Array, may_predict: Array, consequents: Array, budget: Budget
) -> PairWeights:
    """Fit a regression for each of the `consequents` (int64).

    `penalties` (float64, n_items) is the ridge penalty of each item's coefficients. `may_predict` (bool, n_items) marks
    the items that can be antecedents.
    """
    # Cosine similarity, in which the penalty keeps a rare item from looking similar by luck.
    scales = may_predict / np.sqrt(gram.diagonal + penalties)

    def fit(task: tuple[int, int]) -> tuple[Array, Array, Array]:
        return _fit_items(baskets, gram, penalties, scales, consequents[slice(*task)])

    tasks = split_range(0, len(consequents), max_ranges=len(consequents) // _ITEMS_PER_TASK + 1) or [(0, 0)]
    fitted = budget.map(fit, tasks, "fitting weights")
    return PairWeights(*(np.concatenate(arrays) for arrays in zip(*fitted, strict=True)))


@kernel
def _fit_items(
    baskets: WeightedBaskets, gram: Gram, penalties: Array, scales: Array, items: Array
) -> tuple[Array, Array, Array]:
    """Return the fields of the `PairWeights` whose consequents are `items`."""
    n_items = len(penalties)
    antecedents = np.empty(len(items) * MAX_NEIGHBOURS, np.int32)
    consequents = np.empty_like(antecedents)
    weights = np.empty(len(antecedents), np.float32)
    n_rules = 0
    row = np.zeros(n_items)
    partners = np.empty(n_items, np.int32)
    positions = np.full(n_items, _NO_POSITION, np.int32)

    for item in items:
        n_partners = _sum_row(baskets, item, row, partners)
        neighbours = _nearest(item, partners[:n_partners], row, scales)
        targets = row[neighbours].astype(np.float32)
        row[partners[:n_partners]] = 0

        coefficients = _solve_non_negative(_submatrix(gram, penalties, neighbours, positions), targets)
        for position in np.flatnonzero(coefficients):
            antecedents[n_rules] = neighbours[position]
            consequents[n_rules] = item
            weights[n_rules] = coefficients[position]
            n_rules += 1
    return antecedents[:n_rules].copy(), consequents[:n_rules].copy(), weights[:n_rules].copy()


@kernel
def _sum_row(baskets: WeightedBaskets, item: int, row: Array, partners: Array) -> int:
    """Write the item's whole row of the Gram matrix into `row` (float64, n_items), which must hold zeros.

    The items that occur with it are listed at the start of `partners` (int32, n_items). Return their number.
    """
    items, tidlists, weights = baskets
    n_partners = 0
    for basket in tidlists.values[tidlists.offsets[item] : tidlists.offsets[item + 1]]:
        weight = weights[basket]
        for partner in items.values[items.offsets[basket] : items.offsets[basket + 1]]:
            if row[partner] == 0:
                partners[n_partners] = partner
                n_partners += 1
            row[partner] += weight
    return n_partners


@kernel
def _nearest(item: int, partners: Array, row: Array, scales: Array) -> Array:
    """Return up to MAX_NEIGHBOURS of the item's `partners` (int32), the most similar first."""
    candidates = partners[(partners != item) & (scales[partners] > 0)]
    similarities = row[candidates] * scales[candidates]
    return candidates[np.argsort(-similarities, kind="mergesort")[:MAX_NEIGHBOURS]]


@kernel
def _submatrix(gram: Gram, penalties: Array, neighbours: Array, positions: Array) -> Array:
    """Return the neighbours' part of the Gram matrix, with their penalties added on the diagonal (float32).

    `positions` (int32, n_items) is scratch space that holds _NO_POSITION before and after.
    """
    diagonal, partners, sums = gram
    n_neighbours = len(neighbours)
    matrix = np.zeros((n_neighbours, n_neighbours), np.float32)
    for position in range(n_neighbours):
        positions[neighbours[position]] = position
    for position in range(n_neighbours):
        neighbour = neighbours[position]
        matrix[position, position] = diagonal[neighbour] + penalties[neighbour]
        for entry in range(np.uint64(partners.offsets[neighbour]), np.uint64(partners.offsets[neighbour + 1])):
            other = positions[np.uint32(partners.values[entry])]
            if other != _NO_POSITION:
                matrix[position, other] = sums[entry]
                matrix[other, position] = sums[entry]
    positions[neighbours] = _NO_POSITION
    return matrix


@kernel
def _solve_non_negative(matrix: Array, targets: Array) -> Array:
    """Return the x >= 0 that minimises x @ matrix @ x / 2 - targets @ x, by coordinate descent. All are float32."""
    n = len(targets)
    coefficients = np.zeros(n, np.float32)
    residuals = targets.copy()  # targets - matrix @ coefficients
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        largest_step = 0.0
        for i in range(n):
            step = max(-coefficients[i], residuals[i] / matrix[i, i])
            if step != 0:
                coefficients[i] += step
                column = matrix[i]
                for j in range(n):
                    residuals[j] -= step * column[j]
            largest = max(largest, coefficients[i])
            largest_step = max(largest_step, abs(step))
        if largest_step <= _TOLERANCE * largest:
            break
    return coefficients
