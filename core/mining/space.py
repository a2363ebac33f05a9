"""The space that an itemset search covers: which items, in what order, in which baskets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.data.baskets import Baskets
from core.kernels import Array, int64, kernel
from core.kernels.projection import VerticalIndex

MAX_LENGTH = 2**16 - 1  # lengths are stored as uint16
FEWER_ITEMSETS = "Raise min_support or min_count, set max_length or max_basket_size"

# The multipliers of Fibonacci hashing: 2 ** 32 and 2 ** 64, divided by the golden ratio.
_GOLDEN_32 = 0x9E3779B1
_GOLDEN_64 = 0x9E3779B97F4A7C15
_MIN_TABLE_BITS = 4
_MAX_PROBES = 8  # a duplicate basket that is missed costs only time, so the search for it may be cut short


class Level(NamedTuple):
    """Itemsets of one length."""

    items: Array  # int32, n_itemsets x length
    counts: Array  # int32, n_itemsets


class SearchLimits(NamedTuple):
    """The numbers of a `SearchSpace` that its kernels need, in a form that Numba accepts."""

    min_count: int
    max_length: int
    first_extension: int


@dataclass(frozen=True)
class SearchSpace:
    """The itemsets that a search should find. Their items are given by rank, which is the order of the search.

    An itemset's lowest rank is its root, and is below `n_roots`. Its other ranks are at least `first_extension`.
    """

    index: VerticalIndex
    item_ids: Array  # int32, n_ranks; the item that has each rank
    min_count: int
    max_length: int
    n_roots: int
    first_extension: int = 0

    @property
    def anchored(self) -> bool:
        """Whether some subsets of the itemsets in this space lie outside it."""
        return self.n_roots < len(self.item_ids)

    @property
    def limits(self) -> SearchLimits:
        return SearchLimits(int(self.min_count), int(self.max_length), int(self.first_extension))


def make_space(
    baskets: Baskets,
    min_count: int,
    max_length: int | None = None,
    *,
    allowed: Array | None = None,
    anchors: Array | None = None,
    solitary: Array | None = None,
) -> SearchSpace:
    """Rank the frequent items, and index the baskets for a search.

    Three optional masks (bool, n_items) narrow the space:

    - An itemset holds only `allowed` items.
    - It holds at least one of the `anchors`, such as the items that may be a rule's consequent.
    - It holds at most one of the `solitary` anchors, such as the classes.
    """
    counts = baskets.item_counts()
    n_items = len(counts)
    if allowed is None:
        allowed = np.ones(n_items, bool)
    if anchors is None:
        anchors = np.ones(n_items, bool)
    if solitary is None:
        solitary = np.zeros(n_items, bool)

    frequent = np.flatnonzero(allowed & (counts >= min_count)).astype(np.int32)
    # Anchors come first, the solitary ones ahead of the rest; lexsort's last key is its main one. Within each group,
    # rarest first keeps bitsets short, since a root is combined with later items only.
    search_order = np.lexsort((counts[frequent], ~solitary[frequent], ~anchors[frequent]))
    item_ids = frequent[search_order]

    item_ranks = ranks_by_item(item_ids, n_items)
    offsets, ranks, weights = _merge_baskets(baskets.items.offsets, baskets.items.values, baskets.weights, item_ranks)
    starts, tidlists = _build_tidlists(offsets, ranks, len(item_ids))
    _sort_baskets(starts, tidlists, offsets, ranks)
    return SearchSpace(
        index=VerticalIndex(offsets, ranks, weights, starts, tidlists, counts[item_ids]),
        item_ids=item_ids,
        min_count=min_count,
        max_length=min(max_length or MAX_LENGTH, MAX_LENGTH),
        n_roots=int(anchors[item_ids].sum()),
        first_extension=int(solitary[item_ids].sum()),
    )


def ranks_by_item(item_ids: Array, n_items: int) -> Array:
    """Return each item's position in `item_ids`, or -1 if it is not there (int32, n_items)."""
    ranks = np.full(n_items, -1, np.int32)
    ranks[item_ids] = np.arange(len(item_ids))
    return ranks


@kernel
def _merge_baskets(offsets: Array, items: Array, weights: Array, item_ranks: Array) -> tuple[Array, Array, Array]:
    """Replace items by their ranks, merge the baskets that are then equal, and drop those with fewer than two ranks.

    The baskets are `offsets` (int64, n_baskets + 1), `items` (int32, n_entries) and `weights` (int32, n_baskets), and
    so are the three arrays that this returns. `item_ranks` (int32, n_items) is -1 for the items to leave out.
    """
    new_offsets = np.zeros(len(offsets), np.int64)
    ranks = np.empty(len(items) + 1, np.int32)
    new_weights = np.empty(len(weights), np.int32)
    n_kept = 0

    # A hash table with linear probing, at most half full. It holds 1 + the number of a kept basket, or 0 if empty.
    table_bits = _MIN_TABLE_BITS
    while 1 << table_bits < 2 * len(weights):
        table_bits += 1
    table = np.zeros(1 << table_bits, np.int32)

    for basket in range(len(weights)):
        # Write the basket after those that are kept. If it is not kept itself, the next one overwrites it.
        start = new_offsets[n_kept]
        end = start
        for entry in range(offsets[basket], offsets[basket + 1]):
            rank = item_ranks[np.uint32(items[np.uint64(entry)])]
            ranks[np.uint64(end)] = rank
            end += rank >= 0
        if end - start < 2 or weights[basket] == 0:
            continue

        bucket = _hash_ranks(ranks, start, end, table_bits)
        duplicate = -1
        for _ in range(_MAX_PROBES):
            other = table[bucket] - 1
            if other < 0:
                break
            has_same_length = new_offsets[other + 1] - new_offsets[other] == end - start
            if has_same_length and _are_equal(ranks, start, new_offsets[other], end - start):
                duplicate = other
                break
            bucket = (bucket + 1) & (len(table) - 1)

        if duplicate >= 0:
            new_weights[duplicate] += weights[basket]
        else:
            new_weights[n_kept] = weights[basket]
            n_kept += 1
            new_offsets[n_kept] = end
            table[bucket] = n_kept
    return new_offsets[: n_kept + 1], ranks[: new_offsets[n_kept]], new_weights[:n_kept]


@kernel
def _hash_ranks(ranks: Array, start: int, end: int, n_bits: int) -> int:
    """Return a hash of ranks[start:end] (int32) that has `n_bits` bits."""
    total = np.uint64(0)
    for entry in range(start, end):
        mixed = np.uint32(np.uint32(ranks[np.uint64(entry)] + 1) * np.uint32(_GOLDEN_32))
        total += np.uint64(mixed ^ (mixed >> np.uint32(15)))
    return int64(total * np.uint64(_GOLDEN_64) >> np.uint64(64 - n_bits))


@kernel
def _are_equal(ranks: Array, start: int, other_start: int, length: int) -> bool:
    """Return whether two runs of `ranks` (int32) are equal. The loop has no early exit, so that it is vectorised."""
    difference = 0
    for i in range(length):
        difference |= ranks[np.uint64(start + i)] ^ ranks[np.uint64(other_start + i)]
    return difference == 0


@kernel
def _build_tidlists(offsets: Array, ranks: Array, n_ranks: int) -> tuple[Array, Array]:
    """Return the `starts` and `tidlists` of a `VerticalIndex` with these `offsets` and `ranks`, by counting sort."""
    starts = np.zeros(n_ranks + 1, np.int64)
    for entry in range(len(ranks)):
        starts[np.uint32(ranks[entry] + 1)] += 1
    for rank in range(n_ranks):
        starts[rank + 1] += starts[rank]

    tidlists = np.empty(len(ranks), np.int32)
    cursors = starts.copy()
    for basket in range(len(offsets) - 1):
        for entry in range(offsets[basket], offsets[basket + 1]):
            entry_rank = np.uint32(ranks[np.uint64(entry)])
            tidlists[np.uint64(cursors[entry_rank])] = basket
            cursors[entry_rank] += 1
    return starts, tidlists


@kernel
def _sort_baskets(starts: Array, tidlists: Array, offsets: Array, ranks: Array) -> None:
    """Rewrite `ranks` from the tidlists, a rank at a time, which sorts every basket with no comparison.

    The arrays are those of a `VerticalIndex`.
    """
    cursors = offsets.copy()
    for rank in range(len(starts) - 1):
        for tid_position in range(starts[rank], starts[rank + 1]):
            basket = np.uint32(tidlists[np.uint64(tid_position)])
            ranks[np.uint64(cursors[basket])] = rank
            cursors[basket] += 1
