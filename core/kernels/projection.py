"""The projected database of one item, as bitsets: the first step of every itemset search.

Items are numbered by rank, which as a rule is by rising count. A search takes each rank in turn as its root, and looks
only at the baskets that hold the root. So its bitsets are short however sparse the data are. For each root it calls:

1. `find_extensions`, which lists the items that are frequent together with the root.
2. `plan_bitsets`, which decides which bits stand for which of the root's baskets.
3. `project`, which writes a bitset for each extension.

Equal baskets are merged into one with a weight, and a bitset holds weights in one of two ways. In unary, a basket of
weight 5 has five bits. In binary, the words are split into sections whose bits count 1, 2, 4 and so on, and that
basket has one bit in the section of 1 and one in the section of 4.
"""

from typing import NamedTuple

import numpy as np

from core.kernels import Array, kernel
from core.kernels.bits import LANES, round_up_words

WORD_BITS = 64
_WEIGHT_BITS = 32  # weights are int32, so the binary layout has at most this many sections


class VerticalIndex(NamedTuple):
    """The distinct baskets of frequent items, both by basket and by item.

    Basket i holds the ranks ranks[offsets[i]:offsets[i + 1]]. The tidlist of a rank, which is the list of the baskets
    that hold it, is tidlists[starts[rank]:starts[rank + 1]].
    """

    offsets: Array  # int64, n_baskets + 1
    ranks: Array  # int32, n_entries; ascending within a basket
    weights: Array  # int32, n_baskets; how many of the original baskets each stands for
    starts: Array  # int64, n_ranks + 1
    tidlists: Array  # int32, n_entries
    counts: Array  # int32, n_ranks; in all the original baskets, even those that hold no other frequent item


class Workspace(NamedTuple):
    """One thread's working arrays. `tally` and `slots` are all zero between calls."""

    tally: Array  # int32, n_ranks + 1; by rank, its count so far in the root's baskets
    slots: Array  # int64, n_ranks + 1; by rank, the offset of its bitset
    extensions: Array  # int32, n_ranks + 1; the ranks that are frequent with the root
    extension_counts: Array  # int32, n_ranks + 1; beside each extension, its count with the root
    shifts: Array  # uint64, max_words; a bit in word i of a bitset counts 2 ** shifts[i]
    cursors: Array  # int64, 32; the next free bit in each section. The unary layout has only section 0.


def new_workspace(index: VerticalIndex) -> Workspace:
    """Return a workspace that is large enough for any root of the index."""
    size = len(index.counts) + 1
    max_section_words = len(index.weights) // WORD_BITS + 2
    max_words = _WEIGHT_BITS * max_section_words + LANES
    return Workspace(
        tally=np.zeros(size, np.int32),
        slots=np.zeros(size, np.int64),
        extensions=np.zeros(size, np.int32),
        extension_counts=np.zeros(size, np.int32),
        shifts=np.empty(max_words, np.uint64),
        cursors=np.zeros(_WEIGHT_BITS, np.int64),
    )


@kernel
def find_extensions(index: VerticalIndex, root: int, first: int, min_count: int, workspace: Workspace) -> int:
    """Find the ranks from `first` on that are frequent together with the root, and return how many there are.

    This writes them to `workspace.extensions`, in no order, and their counts to `workspace.extension_counts`.
    """
    offsets = index.offsets
    ranks = index.ranks
    weights = index.weights
    tidlists = index.tidlists
    tally = workspace.tally
    extensions = workspace.extensions
    extension_counts = workspace.extension_counts

    # Count every rank in the root's baskets, and list each when it is first seen.
    n_seen = 0
    for tid_position in range(index.starts[root], index.starts[root + 1]):
        basket = np.uint32(tidlists[np.uint64(tid_position)])
        weight = weights[basket]
        for entry in range(offsets[basket + 1] - 1, offsets[basket] - 1, -1):
            rank = np.uint32(ranks[np.uint64(entry)])
            if rank < first:
                break
            extensions[np.uint64(n_seen)] = rank
            n_seen += tally[rank] == 0
            tally[rank] += weight

    # Keep the frequent ones, and clear the tally for the next call.
    n_extensions = 0
    for i in range(n_seen):
        rank = np.uint32(extensions[i])
        extensions[n_extensions] = rank
        extension_counts[n_extensions] = tally[rank]
        n_extensions += tally[rank] >= min_count and rank != root
        tally[rank] = 0
    return n_extensions


@kernel
def plan_bitsets(index: VerticalIndex, root: int, workspace: Workspace) -> tuple[int, bool]:
    """Choose the shorter layout for the root's baskets. Return the words in a bitset, and whether it is binary.

    This writes `workspace.shifts`, which `intersect` reads, and `workspace.cursors`, which `project` uses up.
    """
    cursors = workspace.cursors
    shifts = workspace.shifts
    cursors[:] = 0
    n_unary_words = round_up_words((index.counts[root] + WORD_BITS - 1) // WORD_BITS)
    n_distinct_baskets = index.starts[root + 1] - index.starts[root]
    binary_may_be_shorter = index.counts[root] > max(WORD_BITS, n_distinct_baskets)
    if binary_may_be_shorter:
        # At first, each cursor counts the bits that its section needs.
        for tid_position in range(index.starts[root], index.starts[root + 1]):
            weight = index.weights[index.tidlists[tid_position]]
            section = 0
            while weight:
                cursors[section] += weight & 1
                weight >>= 1
                section += 1
        n_used_words = 0
        for section in range(_WEIGHT_BITS):
            n_section_words = (cursors[section] + WORD_BITS - 1) // WORD_BITS
            cursors[section] = WORD_BITS * n_used_words
            shifts[n_used_words : n_used_words + n_section_words] = section
            n_used_words += n_section_words
        n_binary_words = round_up_words(n_used_words)
        if n_binary_words < n_unary_words:
            shifts[n_used_words:n_binary_words] = 0
            return n_binary_words, True
        cursors[0] = 0
    shifts[:n_unary_words] = 0
    return n_unary_words, False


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
    """Write a bitset of the root's baskets for each of `workspace.extensions`, none of which is below `first`.

    `n_words` and `binary` come from `plan_bitsets`. This writes n_extensions + 1 bitsets to `words` (uint64). That of
    extension i starts at (i + 1) * n_words. The bits of all other items land in the first bitset, which spares a test
    for each item. The caller may use that one as it likes afterwards.
    """
    offsets = index.offsets
    ranks = index.ranks
    weights = index.weights
    tidlists = index.tidlists
    slots = workspace.slots
    cursors = workspace.cursors

    words[: (n_extensions + 1) * n_words] = 0
    for i in range(n_extensions):
        slots[workspace.extensions[i]] = (i + 1) * n_words

    for tid_position in range(index.starts[root], index.starts[root + 1]):
        basket = np.uint32(tidlists[np.uint64(tid_position)])
        weight_left = np.int64(weights[basket])
        section = 0
        # Each turn places one binary digit of the weight, or as many unary bits as fit in the current word.
        while weight_left:
            word_index = cursors[section] >> 6  # divided by WORD_BITS
            first_bit = cursors[section] & (WORD_BITS - 1)
            n_bits = weight_left & 1 if binary else min(weight_left, WORD_BITS - first_bit)
            if n_bits:
                cursors[section] += n_bits
                low_bits = ~np.uint64(0) >> np.uint64(WORD_BITS - n_bits)
                mask = low_bits << np.uint64(first_bit)
                for entry in range(offsets[basket + 1] - 1, offsets[basket] - 1, -1):
                    rank = np.uint32(ranks[np.uint64(entry)])
                    if rank < first:
                        break
                    words[np.uint64(slots[rank] + word_index)] |= mask
            if binary:
                weight_left >>= 1
                section += 1
            else:
                weight_left -= n_bits

    for i in range(n_extensions):
        slots[workspace.extensions[i]] = 0


@kernel
def shell_sort(keys: Array, carried: Array, start: int, stop: int) -> None:
    """Sort keys[start:stop] in place, ascending, and move the entries of `carried` with their keys.

    Both arrays have one dimension. Shell sort allocates nothing, and is quick on short or nearly sorted runs.
    """
    # Knuth's gaps: 1, 4, 13, 40 and so on.
    gap = 1
    while gap * 9 < stop - start:
        gap = gap * 3 + 1
    while gap:
        for i in range(start + gap, stop):
            key = keys[i]
            value = carried[i]
            j = i
            while j >= start + gap and keys[j - gap] > key:
                keys[j] = keys[j - gap]
                carried[j] = carried[j - gap]
                j -= gap
            keys[j] = key
            carried[j] = value
        gap //= 3
