"""The baskets that hold one item, as bitsets: the first step of every itemset search.

Items are numbered by rank. A search takes each rank in turn as its root, looks only at the baskets that hold the root,
and so works on short bitsets however sparse the data are.
"""

from typing import NamedTuple

import numpy as np

from core.kernels import Array, kernel
from core.kernels.bits import padded


class Index(NamedTuple):
    """Distinct baskets of frequent items, by basket and by item."""

    offsets: Array
    ranks: Array  # ascending within a basket
    weights: Array  # how many baskets each stands for
    starts: Array
    holders: Array  # the baskets that hold rank r are holders[starts[r]:starts[r + 1]]
    counts: Array  # of each rank


class Scratch(NamedTuple):
    """A thread's working arrays, one entry a rank. `tally` and `slots` are zero between calls."""

    tally: Array
    slots: Array
    partners: Array
    partner_counts: Array
    shifts: Array
    cursors: Array


def scratch_for(index: Index) -> Scratch:
    n_ranks = len(index.counts) + 1
    most_words = 32 * (len(index.weights) // 64 + 2) + 8
    return Scratch(
        tally=np.zeros(n_ranks, np.int32),
        slots=np.zeros(n_ranks, np.int64),
        partners=np.zeros(n_ranks, np.int32),
        partner_counts=np.zeros(n_ranks, np.int32),
        shifts=np.empty(most_words, np.uint64),
        cursors=np.zeros(32, np.int64),
    )


@kernel
def find_partners(index: Index, root: int, first: int, min_count: int, scratch: Scratch) -> int:
    """List in `scratch` the ranks from `first` on that are frequent with the root, in no order; return how many."""
    offsets, ranks, weights, holders = index.offsets, index.ranks, index.weights, index.holders
    tally, partners, partner_counts = scratch.tally, scratch.partners, scratch.partner_counts
    n_touched = 0
    for holder in range(index.starts[root], index.starts[root + 1]):
        # Unsigned indices spare the check for negative ones.
        basket = np.uint32(holders[np.uint64(holder)])
        weight = weights[basket]
        for entry in range(offsets[basket + 1] - 1, offsets[basket] - 1, -1):
            rank = np.uint32(ranks[np.uint64(entry)])
            if rank < first:
                break
            partners[np.uint64(n_touched)] = rank
            n_touched += tally[rank] == 0
            tally[rank] += weight
    n_partners = 0
    for touched in range(n_touched):
        rank = np.uint32(partners[touched])
        partners[n_partners], partner_counts[n_partners] = rank, tally[rank]
        n_partners += tally[rank] >= min_count and rank != root
        tally[rank] = 0
    return n_partners


@kernel
def plan_words(index: Index, root: int, scratch: Scratch) -> tuple[int, bool]:
    """Lay out the root's baskets in words; return how many, and whether weights are written in binary.

    In binary, a basket has a bit in the section of each 1 of its weight. Otherwise it has as many bits as its weight.
    """
    cursors, shifts = scratch.cursors, scratch.shifts
    cursors[:] = 0
    unary_words = padded((index.counts[root] + 63) // 64)
    if index.counts[root] > max(64, index.starts[root + 1] - index.starts[root]):
        for holder in range(index.starts[root], index.starts[root + 1]):
            weight, power = index.weights[index.holders[holder]], 0
            while weight:
                cursors[power] += weight & 1
                weight >>= 1
                power += 1
        n_words = 0
        for power in range(32):
            size = (cursors[power] + 63) // 64
            cursors[power] = 64 * n_words
            shifts[n_words : n_words + size] = power
            n_words += size
        if padded(n_words) < unary_words:
            shifts[n_words : padded(n_words)] = 0
            return padded(n_words), True
        cursors[0] = 0
    shifts[:unary_words] = 0
    return unary_words, False


@kernel
def project(
    index: Index, root: int, first: int, n_partners: int, n_words: int, binary: bool, scratch: Scratch, words: Array
) -> None:
    """Write the bitset of partner p at words[(p + 1) * n_words]. Other items land in the first n_words, unread."""
    offsets, ranks, weights, holders = index.offsets, index.ranks, index.weights, index.holders
    slots, cursors = scratch.slots, scratch.cursors
    words[: (n_partners + 1) * n_words] = 0
    for partner in range(n_partners):
        slots[scratch.partners[partner]] = (partner + 1) * n_words
    for holder in range(index.starts[root], index.starts[root + 1]):
        basket = np.uint32(holders[np.uint64(holder)])
        weight, power = np.int64(weights[basket]), 0
        while weight:
            position = cursors[power]
            n_bits = weight & 1 if binary else min(weight, 64 - (position & 63))
            if n_bits:
                cursors[power] += n_bits
                mask = (~np.uint64(0) >> np.uint64(64 - n_bits)) << np.uint64(position & 63)
                for entry in range(offsets[basket + 1] - 1, offsets[basket] - 1, -1):
                    rank = np.uint32(ranks[np.uint64(entry)])
                    if rank < first:
                        break
                    words[np.uint64(slots[rank] + (position >> 6))] |= mask
            weight = weight >> 1 if binary else weight - n_bits
            power += binary
    for partner in range(n_partners):
        slots[scratch.partners[partner]] = 0


@kernel
def sort_by(keys: Array, carried: Array, start: int, stop: int) -> None:
    """Shell sort of keys[start:stop], ascending, moving `carried` alike. Quick on short or nearly sorted runs."""
    gap = 1
    while gap * 9 < stop - start:
        gap = gap * 3 + 1
    while gap:
        for i in range(start + gap, stop):
            key, value, j = keys[i], carried[i], i
            while j >= start + gap and keys[j - gap] > key:
                keys[j], carried[j] = keys[j - gap], carried[j - gap]
                j -= gap
            keys[j], carried[j] = key, value
        gap //= 3
