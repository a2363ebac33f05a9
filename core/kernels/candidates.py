"""What a depth-first search keeps about its candidates: the items that may extend the itemsets on its path.

A candidate has a slot, which holds its rank and the bitset of the baskets that hold both it and the itemset. A node's
candidates are a range of the stack, and its child's come after them. They are sorted by moving their slot numbers, so
that no bitset is ever moved. Slot 0 and position 0 are not used, since `project` puts the first bitset in slot 1.
"""

from typing import NamedTuple

from core.kernels import Array, inline_kernel


class CandidateStack(NamedTuple):
    """The candidates of every node on the path from the root."""

    counts: Array  # int64, n_slots; by position, the count of the node's itemset with the candidate added
    slots: Array  # int64, n_slots; by position, the candidate's slot
    slot_ranks: Array  # int64, n_slots; by slot, the candidate's rank


class SlotBitsets(NamedTuple):
    """The bitset of each slot, over the baskets of one root."""

    words: Array  # uint64, at least n_slots * n_words; a slot's bitset starts at slot * n_words
    shifts: Array  # uint64, at least n_words; a bit in word i counts 2 ** shifts[i]
    n_words: int


@inline_kernel
def insert_candidate(counts: Array, slots: Array, first: int, top: int, count: int) -> None:
    """Insert the candidate in slot `top` among those at first:top, which are sorted by count and stay so.

    `counts` and `slots` are those of a `CandidateStack`.
    """
    position = top
    while position > first and counts[position - 1] > count:
        counts[position] = counts[position - 1]
        slots[position] = slots[position - 1]
        position -= 1
    counts[position] = count
    slots[position] = top
