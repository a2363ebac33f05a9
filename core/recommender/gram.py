"""The Gram matrix of weighted baskets: for each two items, the total weight of the baskets that hold both.

Only the pairs that occur are kept, and each only once. Items are numbered from the commonest, and an item's row holds
its pairs with commoner items. So no row is long: a common item has few commoner ones, and a rare one has few partners.
"""

from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.data.ragged import Ragged
from core.kernels import Array, kernel


class WeightedBaskets(NamedTuple):
    """Baskets whose items are numbered from the commonest."""

    items: Ragged  # n_baskets lists of ascending items
    tidlists: Ragged  # n_items lists of the baskets that hold the item
    weights: Array  # float64, n_baskets; all above 0


class Gram(NamedTuple):
    diagonal: Array  # float64, n_items: the weight of the baskets that hold the item
    partners: Ragged  # n_items lists of the commoner items that occur with the item, in any order
    sums: Array  # float32: an entry for each of `partners.values`


def gram_matrix(baskets: WeightedBaskets, budget: Budget) -> Gram:
    n_items = baskets.tidlists.size
    ranges = split_range(0, n_items)
    # Two passes, so that the matrix is allocated once and never copied.
    lengths = np.zeros(n_items, np.int64)
    budget.map(lambda items: _count_partners(baskets, *items, lengths), ranges, "counting pairs")

    n_pairs = lengths.sum()
    gram = Gram(
        diagonal=np.zeros(n_items),
        partners=Ragged.from_lengths(lengths, np.empty(n_pairs, np.int32)),
        sums=np.empty(n_pairs, np.float32),
    )
    budget.map(lambda items: _fill_rows(baskets, *items, gram), ranges, "counting pairs")
    return gram


@kernel
def _count_partners(baskets: WeightedBaskets, start: int, stop: int, lengths: Array) -> None:
    """Write the length of the rows of the items start:stop into `lengths` (int64, n_items)."""
    items, tidlists, _ = baskets
    last_seen_with = np.full(stop, -1, np.int32)
    for item in range(start, stop):
        for basket in tidlists.values[tidlists.offsets[item] : tidlists.offsets[item + 1]]:
            for partner in items.values[items.offsets[basket] : items.offsets[basket + 1]]:
                if partner == item:
                    break
                lengths[item] += last_seen_with[partner] != item
                last_seen_with[partner] = item


@kernel
def _fill_rows(baskets: WeightedBaskets, start: int, stop: int, gram: Gram) -> None:
    """Write the rows and the diagonal of `gram` for the items start:stop."""
    items, tidlists, weights = baskets
    diagonal, partners, sums = gram
    row = np.zeros(stop)
    for item in range(start, stop):
        end = partners.offsets[item]
        for basket in tidlists.values[tidlists.offsets[item] : tidlists.offsets[item + 1]]:
            weight = weights[basket]
            diagonal[item] += weight
            for partner in items.values[items.offsets[basket] : items.offsets[basket + 1]]:
                if partner == item:
                    break
                if row[partner] == 0:
                    partners.values[end] = partner
                    end += 1
                row[partner] += weight
        for entry in range(partners.offsets[item], end):
            partner = partners.values[entry]
            sums[entry] = row[partner]
            row[partner] = 0
