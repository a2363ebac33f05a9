"""The baskets that hold one item, as bitsets: the first step of every itemset search.

Items are numbered by rank. A search takes each rank in turn as its root, looks only at the baskets that hold the root,
and so works on short bitsets however sparse the data are.
"""

from typing import NamedTuple

import numpy as np

from core.kernels import Array, kernel
from core.kernels.bits import round_up_words


class VerticalIndex(NamedTuple):
    """Distinct baskets of frequent items, by basket and by item."""

    offsets: Array
    ranks: Array  # ascending within a basket
    weights: Array  # how many baskets each stands for
    starts: Array
    tidlists: Array  # the baskets that hold rank r are holders[starts[r]:starts[r + 1]]
    counts: Array  # of each rank


class Workspace(NamedTuple):
    """A thread's working arrays, one entry a rank. `tally` and `slots` are zero between calls."""

    tally: Array
    slots: Array
    extensions: Array
    extension_counts: Array
    shifts: Array
    cursors: Array


def new_workspace(index: VerticalIndex) -> Workspace:
    n_ranks = len(index.counts) + 1
    most_words = 32 * (len(index.weights) // 64 + 2) + 8
    return Workspace(
        tally=np.zeros(n_ranks, np.int32),
        slots=np.zeros(n_ranks, np.int64),
        extensions=np.zeros(n_ranks, np.int32),
        extension_counts=np.zeros(n_ranks, np.int32),
        shifts=np.empty(most_words, np.uint64),
        cursors=np.zeros(32, np.int64),
    )


@kernel
def find_extensions(index: VerticalIndex, root: int, first: int, min_count: int, workspace: Workspace) -> int:
    """List in `workspace` the ranks from `first` on that are frequent with the root, in no order; return how many."""
    offsets, ranks, weights, tidlists = index.offsets, index.ranks, index.weights, index.tidlists
    tally, extensions, extension_counts = workspace.tally, workspace.extensions, workspace.extension_counts
    n_touched = 0
    for tid_position in range(index.starts[root], index.starts[root + 1]):
        # Unsigned indices spare the check for negative ones.
        basket = np.uint32(tidlists[np.uint64(tid_position)])
        weight = weights[basket]
        for entry in range(offsets[basket + 1] - 1, offsets[basket] - 1, -1):
            rank = np.uint32(ranks[np.uint64(entry)])
            if rank < first:
                break
            extensions[np.uint64(n_touched)] = rank
            n_touched += tally[rank] == 0
            tally[rank] += weight
    n_extensions = 0
    for touched in range(n_touched):
        rank = np.uint32(extensions[touched])
        extensions[n_extensions], extension_counts[n_extensions] = rank, tally[rank]
        n_extensions += tally[rank] >= min_count and rank != root
        tally[rank] = 0
    return n_extensions


@kernel
def plan_bitsets(index: VerticalIndex, root: int, workspace: Workspace) -> tuple[int, bool]:
    """Lay out the root's baskets in words; return how many, and whether weights are written in binary.

    In binary, a basket has a bit in the section of each 1 of its weight. Otherwise it has as many bits as its weight.
    """
    cursors, shifts = workspace.cursors, workspace.shifts
    cursors[:] = 0
    unary_words = round_up_words((index.counts[root] + 63) // 64)
    if index.counts[root] > max(64, index.starts[root + 1] - index.starts[root]):
        for tid_position in range(index.starts[root], index.starts[root + 1]):
            weight, power = index.weights[index.tidlists[tid_position]], 0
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
        if round_up_words(n_words) < unary_words:
            shifts[n_words : round_up_words(n_words)] = 0
            return round_up_words(n_words), True
        cursors[0] = 0
    shifts[:unary_words] = 0
    return unary_words, False


@kernel
def project(
    index: VerticalIndex,
    root: int,
    first: int,
    n_extensions: int,
    n_words: int,
    binary: bool,
    workspace: Workspace,
    words: Array,
) -> None:
    """Write the bitset of partner p at words[(p + 1) * n_words]. Other items land in the first n_words, unread."""
    offsets, ranks, weights, tidlists = index.offsets, index.ranks, index.weights, index.tidlists
    slots, cursors = workspace.slots, workspace.cursors
    words[: (n_extensions + 1) * n_words] = 0
    for extension in range(n_extensions):
        slots[workspace.extensions[extension]] = (extension + 1) * n_words
    for tid_position in range(index.starts[root], index.starts[root + 1]):
        basket = np.uint32(tidlists[np.uint64(tid_position)])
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
    for extension in range(n_extensions):
        slots[workspace.extensions[extension]] = 0


@kernel
def shell_sort(keys: Array, carried: Array, start: int, stop: int) -> None:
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
