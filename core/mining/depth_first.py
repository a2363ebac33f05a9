"""Every frequent itemset, by Eclat (Zaki, 2000) over bitsets, with perfect extension pruning (Borgelt, 2012).

The search walks the prefix tree of itemsets depth first. Each node has candidates, which are the items that are
frequent together with its itemset, each with a bitset of the baskets that hold both. The node has a child for each
candidate. The child's own candidates are found by intersecting that candidate's bitset with those of the later ones.

A perfect extension is a candidate that is in every basket of the node. Adding it to an itemset below the node changes
no count. So it is left out of the search, and the finished subtree is copied with that item added.
"""

import numpy as np

from core.budget import Budget
from core.kernels import Array, kernel
from core.kernels.bits import intersect
from core.kernels.candidates import CandidateStack, SlotBitsets, insert_candidate
from core.kernels.projection import VerticalIndex, Workspace, find_extensions, plan_bitsets, project, shell_sort
from core.mining.forest import FULL, Block, Forest, grow_forest
from core.mining.space import SearchLimits, SearchSpace

# An itemset of this many items has more subsets than any memory holds, so no search needs to go deeper.
MAX_DEPTH = 40

# The columns of `frames`. A row saves the variables of these names in `_grow_tree` while a child is searched.
_NODE = 0
_FIRST = 1
_FIRST_PERFECT = 2
_STOP = 3
_FRAME_SIZE = 4


def search(space: SearchSpace, budget: Budget) -> Forest:
    """Return every frequent itemset in the space."""

    def search_roots(start: int, stop: int, workspace: Workspace, out: Block) -> tuple[int, int, int]:
        next_root, n_nodes = _search_roots(space.index, start, stop, space.limits, workspace, out)
        n_itemsets = n_nodes
        return next_root, n_nodes, n_itemsets

    return grow_forest(space, search_roots, budget)


@kernel
def _search_roots(
    index: VerticalIndex, start: int, stop: int, limits: SearchLimits, workspace: Workspace, out: Block
) -> tuple[int, int]:
    """Write to `out` the trees of as many of the roots start:stop as fit. Return the next root and the trees' end."""
    # These arrays serve one root after another, and are replaced when they are too small.
    words = np.empty(0, np.uint64)
    stack = CandidateStack(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int64))
    frames = np.empty((MAX_DEPTH + 1, _FRAME_SIZE), np.int64)
    end = 0
    for root in range(start, stop):
        first_rank = max(root + 1, limits.first_extension)
        n_extensions = 0
        if limits.max_length > 1:
            n_extensions = find_extensions(index, root, first_rank, limits.min_count, workspace)
        shell_sort(workspace.extension_counts, workspace.extensions, 0, n_extensions)
        max_depth = min(n_extensions + 1, limits.max_length, MAX_DEPTH + 1)
        n_slots = (n_extensions + 1) * max_depth + 1

        # Pairs have been counted already, so bitsets are needed only for longer itemsets.
        n_words = 0
        if n_extensions > 1 and limits.max_length > 2:
            n_words, binary = plan_bitsets(index, root, workspace)
            if len(words) < n_slots * n_words:
                words = np.empty(2 * n_slots * n_words, np.uint64)
            project(index, root, first_rank, n_extensions, n_words, binary, workspace, words)

        if len(stack.slots) < n_slots:
            size = 2 * n_slots
            stack = CandidateStack(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64))
        for slot in range(1, n_extensions + 1):
            stack.counts[slot] = workspace.extension_counts[slot - 1]
            stack.slots[slot] = slot
            stack.slot_ranks[slot] = workspace.extensions[slot - 1]

        if end == len(out.ranks):
            return root, end
        out.lengths[end] = 1
        out.ranks[end] = root
        out.counts[end] = index.counts[root]
        bitsets = SlotBitsets(words, workspace.shifts, n_words)
        tree_end = _grow_tree(end, n_extensions, limits, bitsets, stack, frames, out)
        if tree_end == FULL:
            return root, end
        end = tree_end
    return stop, end


@kernel
def _grow_tree(
    node: int,
    n_extensions: int,
    limits: SearchLimits,
    bitsets: SlotBitsets,
    stack: CandidateStack,
    frames: Array,
    out: Block,
) -> int:
    """Write the descendants of the root at position `node` of `out` after it. Return their end, or FULL.

    The root's candidates are on the stack. This also writes `bitsets`, `stack` and `frames` (int64, MAX_DEPTH + 1 x
    _FRAME_SIZE), which takes the place of recursion.
    """
    end = node + 1
    length = 1  # of the current node's itemset
    # The candidates that the node has yet to try are at first:stop, rarest first. So its perfect extensions are last.
    first = 1
    stop = n_extensions + 1
    first_perfect = stop
    while first_perfect > first and stack.counts[first_perfect - 1] == out.counts[node]:
        first_perfect -= 1

    while True:
        if first < first_perfect:
            # Write the child that adds the next candidate.
            if end == len(out.ranks) or length == MAX_DEPTH:
                return FULL
            chosen = first
            child = end
            out.lengths[child] = length + 1
            out.ranks[child] = stack.slot_ranks[stack.slots[chosen]]
            out.counts[child] = stack.counts[chosen]
            first += 1
            end += 1
            if length + 1 == limits.max_length or first == first_perfect:
                continue

            # Descend to the child, if it has candidates of its own.
            child_stop, n_perfect = _push_candidates(chosen, first_perfect, stop, limits.min_count, bitsets, stack)
            if child_stop > stop:
                frames[length, _NODE] = node
                frames[length, _FIRST] = first
                frames[length, _FIRST_PERFECT] = first_perfect
                frames[length, _STOP] = stop
                node = child
                first = stop
                first_perfect = child_stop - n_perfect
                stop = child_stop
                length += 1
        else:
            # Each perfect extension doubles the subtree: it is a new child, with a copy of all that is there so far.
            for position in range(first_perfect, stop):
                n_to_copy = end - node if length + 1 < limits.max_length else 1
                if end + n_to_copy > len(out.ranks):
                    return FULL
                child = end
                end = _copy_one_deeper(out, node, n_to_copy, end, limits.max_length)
                out.ranks[child] = stack.slot_ranks[stack.slots[position]]

            # Go back to the parent.
            length -= 1
            if length == 0:
                return end
            node = frames[length, _NODE]
            first = frames[length, _FIRST]
            first_perfect = frames[length, _FIRST_PERFECT]
            stop = frames[length, _STOP]


@kernel
def _push_candidates(
    chosen: int, siblings_end: int, child_first: int, min_count: int, bitsets: SlotBitsets, stack: CandidateStack
) -> tuple[int, int]:
    """Find the candidates of the child that adds the candidate at `chosen`, among those after it up to `siblings_end`.

    This writes them to `stack` and `bitsets` from `child_first` on, rarest first. It returns their end, and how many
    of them are perfect extensions.
    """
    words, shifts, n_words = bitsets
    counts, slots, slot_ranks = stack
    chosen_offset = slots[chosen] * n_words
    chosen_count = counts[chosen]
    top = child_first
    n_perfect = 0
    for sibling in range(chosen + 1, siblings_end):
        count = intersect(words, top * n_words, chosen_offset, slots[sibling] * n_words, shifts, n_words)
        if count >= min_count:
            slot_ranks[top] = slot_ranks[slots[sibling]]
            insert_candidate(counts, slots, child_first, top, count)
            n_perfect += count == chosen_count
            top += 1
    return top, n_perfect


@kernel
def _copy_one_deeper(out: Block, start: int, n_nodes: int, end: int, max_length: int) -> int:
    """Copy `n_nodes` nodes of `out` from `start` to `end`, each one item longer, and return the new end.

    Nodes that would be longer than `max_length` are left out.
    """
    lengths, ranks, counts = out
    if max_length > MAX_DEPTH:
        # No node can be too long. A separate loop for each array is vectorised.
        for i in range(n_nodes):
            lengths[np.uint64(end + i)] = lengths[np.uint64(start + i)] + 1
        for i in range(n_nodes):
            ranks[np.uint64(end + i)] = ranks[np.uint64(start + i)]
        for i in range(n_nodes):
            counts[np.uint64(end + i)] = counts[np.uint64(start + i)]
        return end + n_nodes
    for node in range(start, start + n_nodes):
        source = np.uint64(node)
        target = np.uint64(end)
        lengths[target] = lengths[source] + 1
        ranks[target] = ranks[source]
        counts[target] = counts[source]
        end += lengths[source] < max_length
    return end
