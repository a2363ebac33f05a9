"""The Gram matrix of weighted baskets: for each two items, the total weight of the baskets that hold both.

Only the pairs that occur are kept, and each only once. Items are numbered from the commonest, and an item's row holds
its pairs with commoner items. So no row is long: a common item has few commoner ones, and a rare one has few partners.
"""

import math
from array import array
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from core.budget import Budget, split_by_size, split_range
from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.errors import LimitExceeded
from core.kernels import Array, kernel

_BYTES_PER_PAIR = 80  # while the partitions' rows are added up
_BYTES_PER_HELD_PAIR = 12  # in the whole matrix, while the weights are fitted


class WeightedBaskets(NamedTuple):
    """Baskets whose items are numbered from the commonest."""

    items: Ragged  # n_baskets lists of ascending items
    tidlists: Ragged  # n_items lists of the baskets that hold the item
    weights: Array  # float64, n_baskets; all above 0


class Gram(NamedTuple):
    diagonal: Array  # float64, n_items: the weight of the baskets that hold the item
    partners: Ragged  # n_items lists of the commoner items that occur with the item, in any order
    sums: Array  # float32: an entry for each of `partners.values`

    def as_matrix(self) -> csr_array:
        """Return the part below the diagonal. It shares this one's memory."""
        n_items = self.partners.size
        offsets = self.partners.offsets.astype(np.int32)  # or SciPy would copy the partners to int64
        return csr_array((self.sums, self.partners.values, offsets), shape=(n_items, n_items))


def total_gram_matrix(partitions: Partitions[WeightedBaskets], max_partners: Array, budget: Budget) -> Gram:
    """`max_partners` (n_items) bounds how many items each occurs with. It decides how many rows a pass takes."""
    if partitions.passes is None:
        return gram_matrix(partitions.only(), budget)
    n_items = len(max_partners)

    def rows_of(items: range, baskets: WeightedBaskets) -> tuple[Array, csr_array]:
        gram = gram_matrix(baskets, budget, items, np.float64)
        return gram.diagonal[items.start : items.stop], gram.as_matrix()[items.start : items.stop]

    def total_rows(items: range) -> list[Array]:
        diagonal, rows = partitions.total("counting pairs", partial(rows_of, items))
        return [diagonal, np.diff(rows.indptr), rows.indices.astype(np.int32), rows.data.astype(np.float32)]

    max_bytes = partitions.passes.max_bytes
    max_lengths = np.minimum(max_partners, np.arange(n_items))
    blocks = split_by_size(max_lengths, max_bytes // _BYTES_PER_PAIR)
    diagonal = np.zeros(n_items)
    lengths = np.zeros(n_items, np.int64)
    # Unlike NumPy's, these arrays grow without a second copy of the matrix in memory.
    partners = array("i")
    sums = array("f")
    for items in blocks:
        rows = slice(items.start, items.stop)
        diagonal[rows], lengths[rows], new_partners, new_sums = partitions.checkpoint(partial(total_rows, items))
        partners.frombytes(new_partners.tobytes())
        sums.frombytes(new_sums.tobytes())
        if len(sums) * _BYTES_PER_HELD_PAIR > max_bytes:
            raise _too_many_pairs(len(sums), len(sums) + max_lengths[items.stop :].sum(), max_bytes)
    return Gram(
        diagonal, Ragged.from_lengths(lengths, np.frombuffer(partners, np.int32)), np.frombuffer(sums, np.float32)
    )


def _too_many_pairs(n_pairs: int, max_pairs: float, max_bytes: int) -> LimitExceeded:
    needed_mb = math.ceil(max_pairs * _BYTES_PER_HELD_PAIR / 2**20)
    return LimitExceeded(
        f"A recommender holds every pair of products that occurs, and there are at least {n_pairs:,}. It needs up to "
        f"{needed_mb:,} MB, but may use {max_bytes >> 20:,} MB (max_memory_mb). Raise that limit, or give a "
        "max_basket_size or a shorter period in `where`."
    )


def gram_matrix(
    baskets: WeightedBaskets, budget: Budget, items: range | None = None, dtype: type[np.floating] = np.float32
) -> Gram:
    """Return the matrix of these baskets. With `items`, the other rows are left empty."""
    n_items = baskets.tidlists.size
    ranges = split_range(0, n_items) if items is None else split_range(items.start, items.stop)
    # Two passes, so that the matrix is allocated once and never copied.
    lengths = np.zeros(n_items, np.int64)
    budget.map(lambda task: _count_partners(baskets, *task, lengths), ranges, "counting pairs")

    n_pairs = lengths.sum()
    gram = Gram(
        diagonal=np.zeros(n_items),
        partners=Ragged.from_lengths(lengths, np.empty(n_pairs, np.int32)),
        sums=np.empty(n_pairs, dtype),
    )
    budget.map(lambda task: _fill_rows(baskets, *task, gram), ranges, "counting pairs")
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
