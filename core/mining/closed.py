"""Closed and maximal itemsets, found directly: the frequent ones are often too many to list.

An itemset is closed if no superset has the same count, and maximal if no superset is frequent. The search is that of
`depth_first`, with the changes of LCM (Uno, Kiyomi and Arimura, 2004):

- A node's perfect extensions, which are in all of its baskets, join its itemset at once. That gives its closure.
- A node also keeps its excluded items: those that earlier branches have covered, and that are still frequent with it.
  If one of them is in every basket of the node, no itemset below the node is closed, and the node is skipped.
- A closed itemset is maximal if it has neither candidates nor excluded items.

The search for maximal itemsets also looks ahead, as Max-Miner does (Bayardo, 1998). If a node is frequent with all of
its candidates together, only that one itemset below it can be maximal.
"""

from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.kernels import Array, int64, kernel
from core.kernels.bits import intersect
from core.kernels.candidates import CandidateStack, SlotBitsets, insert_candidate
from core.kernels.projection import VerticalIndex, Workspace, find_extensions, plan_bitsets, project, shell_sort
from core.mining.forest import FULL, Block, Forest, grow_forest
from core.mining.space import SearchLimits, SearchSpace

_TOO_DEEP = -2  # returned in place of a tree's end when the stack is too small
_STOPPED = -3  # returned in place of a tree's end when the search has been told to stop
_NOT_CLOSED = -1  # returned in place of the end of a child's candidates when the child is to be skipped
_FIRST_MAX_DEPTH = 8  # the stack has room for this depth at first, and is doubled when a tree needs more
_LOOKAHEAD_SLOTS = 2

# The columns of `frames`. A row saves the variables of these names in `_grow_tree` while a child is searched.
_FIRST_EXCLUDED = 0
_FIRST = 1
_STOP = 2
_FREE = 3
_LENGTH = 4
_FRAME_SIZE = 5


class _Root(NamedTuple):
    """The item at the top of a tree."""

    rank: int
    n_baskets: int
    n_excluded: int
    n_extensions: int  # its excluded items and its candidates together


class _Settings(NamedTuple):
    """What stays the same for every tree."""

    limits: SearchLimits
    maximal: bool
    stop_flag: Array  # bool (1,); another thread may set it, since one tree can take hours


def search(space: SearchSpace, maximal: bool, budget: Budget) -> Forest:
    """Return the closed itemsets in the space, or only the maximal ones."""
    settings = _Settings(space.limits, maximal, budget.stop_flag)

    def search_roots(start: int, stop: int, workspace: Workspace, out: Block) -> tuple[int, int, int]:
        return _search_roots(space.index, start, stop, settings, workspace, out)

    return grow_forest(space, search_roots, budget)


@kernel
def _search_roots(
    index: VerticalIndex, start: int, stop: int, settings: _Settings, workspace: Workspace, out: Block
) -> tuple[int, int, int]:
    """Write to `out` the trees of as many of the roots start:stop as fit.

    Return the next root, the number of nodes written, and how many of those are itemsets.
    """
    words = np.empty(0, np.uint64)
    first_rank = int64(0)  # the ranks below the root are needed too, as its excluded items
    max_depth = _FIRST_MAX_DEPTH
    end = 0
    root = start
    while root < stop:
        n_extensions = find_extensions(index, root, first_rank, settings.limits.min_count, workspace)
        shell_sort(workspace.extension_counts, workspace.extensions, 0, n_extensions)
        n_words, binary = plan_bitsets(index, root, workspace)
        n_slots = (n_extensions + 1) * (max_depth + 1) + _LOOKAHEAD_SLOTS
        if len(words) < n_slots * n_words:
            words = np.empty(2 * n_slots * n_words, np.uint64)
        project(index, root, first_rank, n_extensions, n_words, binary, workspace, words)
        bitsets = SlotBitsets(words, workspace.shifts, n_words)
        stack = CandidateStack(np.empty(n_slots, np.int64), np.empty(n_slots, np.int64), np.empty(n_slots, np.int64))
        n_excluded = _push_extensions(root, n_extensions, workspace, stack)

        count = int64(index.counts[root])
        # The last excluded item is the most frequent one.
        if n_excluded > 0 and stack.counts[n_excluded] == count:
            root += 1
            continue
        tree_root = _Root(root, count, n_excluded, n_extensions)
        tree_end = _grow_tree(tree_root, settings, bitsets, stack, out, end)
        if tree_end in (FULL, _STOPPED):
            break
        if tree_end == _TOO_DEEP:
            max_depth *= 2
        else:
            root += 1
            end = tree_end

    n_itemsets = 0
    for node in range(end):
        n_itemsets += out.counts[node] > 0
    return root, end, n_itemsets


@kernel
def _push_extensions(root: int, n_extensions: int, workspace: Workspace, stack: CandidateStack) -> int:
    """Write the root's excluded items to the stack and then its candidates. Return how many are excluded."""
    n_excluded = 0
    for i in range(n_extensions):
        n_excluded += workspace.extensions[i] < root
    next_excluded = 1
    next_candidate = 1 + n_excluded
    for i in range(n_extensions):
        rank = workspace.extensions[i]
        if rank < root:
            position = next_excluded
            next_excluded += 1
        else:
            position = next_candidate
            next_candidate += 1
        slot = i + 1
        stack.counts[position] = workspace.extension_counts[i]
        stack.slots[position] = slot
        stack.slot_ranks[slot] = rank
    return n_excluded


@kernel
def _grow_tree(
    root: _Root, settings: _Settings, bitsets: SlotBitsets, stack: CandidateStack, out: Block, end: int
) -> int:
    """Write the root's itemsets to `out` at `end`. Return the new end, FULL, _TOO_DEEP or _STOPPED.

    The root's excluded items and candidates are on the stack. This also writes `bitsets` and `stack`.
    """
    limits, maximal, stop_flag = settings
    counts, slots, slot_ranks = stack
    frames = np.empty((root.n_extensions + 2, _FRAME_SIZE), np.int64)  # takes the place of recursion
    depth = 0

    # The current node's itemset is path[:length]. Its first `n_written` items have their nodes in `out` already.
    path = np.empty(root.n_extensions + 2, np.int32)
    path[0] = root.rank
    length = 1
    n_written = 0
    count = root.n_baskets

    # On the stack, the node's excluded items are at first_excluded:first, and its candidates at first:stop, rarest
    # first. A candidate that has been tried becomes an excluded item. Nothing is in use from `free` on.
    first_excluded = 1
    first = 1 + root.n_excluded
    stop = 1 + root.n_extensions
    free = stop

    is_new_node = True
    while True:
        if is_new_node:
            is_new_node = False
            if stop_flag[0]:
                return _STOPPED
            # Take the closure, by adding the perfect extensions.
            while stop > first and counts[stop - 1] == count:
                stop -= 1
                path[length] = slot_ranks[slots[stop]]
                length += 1
            if free + (stop - first_excluded) + _LOOKAHEAD_SLOTS > len(slots):
                return _TOO_DEEP

            is_result = not maximal or stop == first_excluded
            if maximal and stop > first:
                count, is_result = _look_ahead(first_excluded, first, stop, free, limits.min_count, bitsets, stack)
                if count >= limits.min_count:
                    for position in range(first, stop):
                        path[length] = slot_ranks[slots[position]]
                        length += 1
                    stop = first

            if is_result and length <= limits.max_length:
                if end + length - n_written > len(out.ranks):
                    return FULL
                for i in range(n_written, length):
                    out.lengths[end] = i + 1
                    out.ranks[end] = path[i]
                    out.counts[end] = 0
                    end += 1
                out.counts[end - 1] = count
                n_written = length

        if first < stop and length < limits.max_length:
            # Descend to the child that adds the next candidate, unless it is to be skipped.
            chosen = first
            first += 1
            child_first, child_stop = _push_child(first_excluded, chosen, stop, free, limits.min_count, bitsets, stack)
            if child_stop == _NOT_CLOSED:
                continue
            frames[depth, _FIRST_EXCLUDED] = first_excluded
            frames[depth, _FIRST] = first
            frames[depth, _STOP] = stop
            frames[depth, _FREE] = free
            frames[depth, _LENGTH] = length
            depth += 1
            path[length] = slot_ranks[slots[chosen]]
            length += 1
            count = counts[chosen]
            first_excluded = free
            first = child_first
            stop = child_stop
            free = child_stop
            is_new_node = True
        else:
            # Go back to the parent.
            if depth == 0:
                return end
            depth -= 1
            first_excluded = frames[depth, _FIRST_EXCLUDED]
            first = frames[depth, _FIRST]
            stop = frames[depth, _STOP]
            free = frames[depth, _FREE]
            length = frames[depth, _LENGTH]
            n_written = min(n_written, length)


@kernel
def _push_child(
    first_excluded: int, chosen: int, stop: int, free: int, min_count: int, bitsets: SlotBitsets, stack: CandidateStack
) -> tuple[int, int]:
    """Find the excluded items and then the candidates of the child that adds the candidate at `chosen`.

    This writes them to `stack` and `bitsets` from `free` on, and returns where the candidates start and stop. The
    stop is _NOT_CLOSED if an excluded item is in every basket of the child.
    """
    words, shifts, n_words = bitsets
    counts, slots, slot_ranks = stack
    chosen_offset = slots[chosen] * n_words
    chosen_count = counts[chosen]
    top = free
    for excluded in range(first_excluded, chosen):
        count = intersect(words, top * n_words, chosen_offset, slots[excluded] * n_words, shifts, n_words)
        if count == chosen_count:
            return top, _NOT_CLOSED
        if count >= min_count:
            slot_ranks[top] = slot_ranks[slots[excluded]]
            counts[top] = count
            slots[top] = top
            top += 1

    child_first = top
    for sibling in range(chosen + 1, stop):
        count = intersect(words, top * n_words, chosen_offset, slots[sibling] * n_words, shifts, n_words)
        if count >= min_count:
            slot_ranks[top] = slot_ranks[slots[sibling]]
            insert_candidate(counts, slots, child_first, top, count)
            top += 1
    return child_first, top


@kernel
def _look_ahead(
    first_excluded: int, first: int, stop: int, free: int, min_count: int, bitsets: SlotBitsets, stack: CandidateStack
) -> tuple[int, bool]:
    """Return the count of a node's itemset with all its candidates added, and whether that itemset is maximal.

    A count below `min_count` is only an upper bound. This writes the bitsets of two slots from `free` on.
    """
    words, shifts, n_words = bitsets
    slots = stack.slots
    common_offset = slots[first] * n_words  # of the baskets that hold all the candidates so far
    count = stack.counts[first]
    for candidate in range(first + 1, stop):
        count = intersect(words, free * n_words, common_offset, slots[candidate] * n_words, shifts, n_words)
        common_offset = free * n_words
        if count < min_count:
            return count, False

    spare_offset = (free + 1) * n_words
    for excluded in range(first_excluded, first):
        if intersect(words, spare_offset, common_offset, slots[excluded] * n_words, shifts, n_words) >= min_count:
            return count, False
    return count, True
