"""The weights of pair rules, fitted together: SLIM with feature selection (Ning and Karypis, 2011).

Each item gets a ridge regression that predicts it from the items that are most similar to it. No coefficient may be
negative. A coefficient above 0 is the weight of the rule from that neighbour to the item.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_by_size, split_range
from core.data.codes import count_codes
from core.kernels import Array, kernel
from core.recommender.gram import Gram

MAX_NEIGHBOURS = 250
_MAX_SWEEPS = 30
_TOLERANCE = 1e-3  # The descent ends when no coefficient moves by more than this share of the largest.
_ITEMS_PER_TASK = 256
_MIN_PAIRS_PER_BLOCK = 1 << 20
_N_BLOCKS = 4  # for each half of the matrix; a block costs a pass over it
_NO_POSITION = -1


class PairWeights(NamedTuple):
    """Rules of one item on each side. Each array has an entry for each rule."""

    antecedents: Array  # int32
    consequents: Array  # int32
    weights: Array  # float32, above 0

    def take(self, rows: Array) -> "PairWeights":
        return PairWeights(self.antecedents[rows], self.consequents[rows], self.weights[rows])


class _Rows(NamedTuple):
    """Some items' whole rows of the Gram matrix, without the diagonal, in the CSR layout."""

    items: Array  # int64, n_rows
    offsets: Array  # int64, n_rows + 1
    partners: Array  # int32, n_entries, in any order
    sums: Array  # float32, n_entries


def fit_pairs(gram: Gram, penalties: Array, may_predict: Array, consequents: Array, budget: Budget) -> PairWeights:
    """Fit a regression for each of the `consequents` (int64).

    `penalties` (float64, n_items) is the ridge penalty of each item's coefficients. `may_predict` (bool, n_items) marks
    the items that can be antecedents.
    """
    # Cosine similarity, in which the penalty keeps a rare item from looking similar by luck.
    scales = may_predict / np.sqrt(gram.diagonal + penalties)

    def fit(rows: _Rows, task: tuple[int, int]) -> tuple[Array, Array, Array]:
        return _fit_items(rows, *task, gram, penalties, scales)

    fitted = []
    for rows in _whole_rows(gram, consequents):
        n_rows = len(rows.items)
        tasks = split_range(0, n_rows, max_ranges=n_rows // _ITEMS_PER_TASK + 1) or [(0, 0)]
        fitted += budget.map(partial(fit, rows), tasks, "fitting weights")
    return PairWeights(*(np.concatenate(arrays) for arrays in zip(*fitted, strict=True)))


def _whole_rows(gram: Gram, items: Array) -> Iterator[_Rows]:
    """The matrix keeps each pair once, so a whole row is a row and a column. They are made a block at a time."""
    lower = gram.as_matrix()
    n_partners = gram.partners.lengths + count_codes(gram.partners.values, gram.partners.size)
    for block in split_by_size(n_partners[items], max(_MIN_PAIRS_PER_BLOCK, len(gram.sums) / _N_BLOCKS)):
        block_items = items[block.start : block.stop]
        rows = lower[block_items] + lower[:, block_items].T.tocsr()
        yield _Rows(block_items, rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data)


@kernel
def _fit_items(
    rows: _Rows, start: int, stop: int, gram: Gram, penalties: Array, scales: Array
) -> tuple[Array, Array, Array]:
    """Return the fields of the `PairWeights` whose consequents are the items of the rows start:stop."""
    n_items = len(penalties)
    antecedents = np.empty((stop - start) * MAX_NEIGHBOURS, np.int32)
    consequents = np.empty_like(antecedents)
    weights = np.empty(len(antecedents), np.float32)
    n_rules = 0
    positions = np.full(n_items, _NO_POSITION, np.int32)

    for row in range(start, stop):
        partners = rows.partners[rows.offsets[row] : rows.offsets[row + 1]]
        sums = rows.sums[rows.offsets[row] : rows.offsets[row + 1]]
        nearest = _nearest(partners, sums * scales[partners])
        neighbours = partners[nearest]

        coefficients = _solve_non_negative(_submatrix(gram, penalties, neighbours, positions), sums[nearest])
        for position in np.flatnonzero(coefficients):
            antecedents[n_rules] = neighbours[position]
            consequents[n_rules] = rows.items[row]
            weights[n_rules] = coefficients[position]
            n_rules += 1
    return antecedents[:n_rules].copy(), consequents[:n_rules].copy(), weights[:n_rules].copy()


@kernel
def _nearest(partners: Array, similarities: Array) -> Array:
    """Return the positions of up to MAX_NEIGHBOURS `partners` (int32) whose `similarities` (float64) are above 0.

    The most similar come first, and of those that tie, the commoner item.
    """
    candidates = np.flatnonzero(similarities > 0)
    if len(candidates) > MAX_NEIGHBOURS:
        lowest = np.partition(similarities, len(similarities) - MAX_NEIGHBOURS)[-MAX_NEIGHBOURS]
        candidates = np.flatnonzero(similarities >= lowest)
    candidates = candidates[np.argsort(partners[candidates], kind="mergesort")]
    return candidates[np.argsort(-similarities[candidates], kind="mergesort")[:MAX_NEIGHBOURS]]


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
