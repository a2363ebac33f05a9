"""The space that an itemset search covers: which items, in what order, in which baskets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.data.baskets import Baskets
from core.kernels import Array, kernel
from core.kernels.projection import VerticalIndex

LONGEST = 2**16 - 1  # lengths are uint16
FEWER_ITEMSETS = "Raise min_support or min_count, set max_length or max_basket_size"


class Level(NamedTuple):
    """Itemsets of one length."""

    items: Array  # int32, a row an itemset
    counts: Array  # int32


@dataclass(frozen=True)
class SearchSpace:
    """Itemsets of ranks whose lowest is under `n_roots`, and whose others are at least `first_extension`."""

    index: VerticalIndex
    item_ids: Array  # by rank
    min_count: int
    max_length: int
    n_roots: int
    first_extension: int = 0

    @property
    def anchored(self) -> bool:
        """Whether some subsets of the itemsets in this space lie outside it."""
        return self.n_roots < len(self.item_ids)


def make_space(
    baskets: Baskets,
    min_count: int,
    max_length: int | None = None,
    *,
    allowed: Array | None = None,
    anchors: Array | None = None,
    solitary: Array | None = None,
) -> SearchSpace:
    """The frequent itemsets of `allowed` items that hold one of the `anchors`, and at most one `solitary` anchor.

    All three are masks over item ids.
    """
    counts = baskets.item_counts()
    everything = np.ones(len(counts), bool)
    allowed = everything if allowed is None else allowed
    anchors = everything if anchors is None else anchors
    solitary = ~everything if solitary is None else solitary
    item_ids = np.flatnonzero(allowed & (counts >= min_count)).astype(np.int32)
    # Rarest first keeps bitsets short, since a root is combined with later items only.
    item_ids = item_ids[np.lexsort((counts[item_ids], ~solitary[item_ids], ~anchors[item_ids]))]
    ranks = np.full(len(counts), -1, np.int32)
    ranks[item_ids] = np.arange(len(item_ids))
    distinct = _distinct_baskets(baskets.items.offsets, baskets.items.values, baskets.weights, ranks)
    offsets, entries, weights = distinct
    starts, tidlists = _sort_by_rank(offsets, entries, len(item_ids))
    return SearchSpace(
        VerticalIndex(offsets, entries, weights, starts, tidlists, counts[item_ids]),
        item_ids,
        min_count,
        max_length=min(max_length or LONGEST, LONGEST),
        n_roots=int(anchors[item_ids].sum()),
        first_extension=int(solitary[item_ids].sum()),
    )


@kernel
def _distinct_baskets(offsets: Array, items: Array, weights: Array, ranks: Array) -> tuple[Array, Array, Array]:
    """Keep the ranked items, merge the baskets that are then equal, and drop those with no pair in them."""
    new_offsets = np.zeros(len(offsets), np.int64)
    entries = np.empty(len(items) + 1, np.int32)
    new_weights = np.empty(len(weights), np.int32)
    bits = 4
    while 1 << bits < 2 * len(weights):
        bits += 1
    table = np.zeros(1 << bits, np.int32)
    n_kept = 0
    for basket in range(len(weights)):
        start = end = new_offsets[n_kept]
        for entry in range(offsets[basket], offsets[basket + 1]):
            rank = ranks[np.uint32(items[np.uint64(entry)])]
            entries[np.uint64(end)] = rank
            end += rank >= 0
        if end - start < 2 or weights[basket] == 0:
            continue
        digest = np.uint64(0)
        for entry in range(start, end):
            mixed = np.uint32(np.uint32(entries[np.uint64(entry)] + 1) * np.uint32(0x9E3779B1))
            digest += np.uint64(mixed ^ (mixed >> np.uint32(15)))
        slot = np.int64(digest * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        # A twin that is missed costs only time, so the probing is bounded.
        twin = -1
        for _ in range(8):
            other = table[slot] - 1
            if other < 0:
                break
            if new_offsets[other + 1] - new_offsets[other] == end - start:
                difference, shift = 0, new_offsets[other] - start
                for entry in range(start, end):
                    difference |= entries[np.uint64(entry)] ^ entries[np.uint64(entry + shift)]
                if difference == 0:
                    twin = other
                    break
            slot = (slot + 1) & (len(table) - 1)
        if twin >= 0:
            new_weights[twin] += weights[basket]
        else:
            new_weights[n_kept] = weights[basket]
            n_kept += 1
            table[slot], new_offsets[n_kept] = n_kept, end
    return new_offsets[: n_kept + 1], entries[: new_offsets[n_kept]], new_weights[:n_kept]


@kernel
def _sort_by_rank(offsets: Array, entries: Array, n_ranks: int) -> tuple[Array, Array]:
    """Return each rank's baskets. Reading those back sorts every basket in place, with no comparison."""
    starts = np.zeros(n_ranks + 2, np.int64)
    for entry in range(len(entries)):
        starts[np.uint32(entries[entry] + 2)] += 1
    for rank in range(n_ranks):
        starts[rank + 2] += starts[rank + 1]
    tidlists = np.empty(len(entries), np.int32)
    for basket in range(len(offsets) - 1):
        for entry in range(offsets[basket], offsets[basket + 1]):
            cursor = np.uint32(entries[np.uint64(entry)] + 1)
            tidlists[np.uint64(starts[cursor])] = basket
            starts[cursor] += 1
    cursors = offsets.copy()
    for rank in range(n_ranks):
        for tid_position in range(starts[rank], starts[rank + 1]):
            owner = np.uint32(tidlists[np.uint64(tid_position)])
            entries[np.uint64(cursors[owner])] = rank
            cursors[owner] += 1
    return starts[: n_ranks + 1], tidlists
