"""Closed and maximal itemsets, found directly: the frequent ones are often too many to list.

The search is that of `depth_first`, but a node also carries the items that it has passed over and that are still
frequent with it. If one of those is in every basket of the node, no itemset below it is closed.
"""

import numpy as np

from core.budget import Budget
from core.kernels import Array, int64, kernel
from core.kernels.bits import intersect
from core.kernels.projection import VerticalIndex, Workspace, find_extensions, plan_bitsets, project, shell_sort
from core.mining.forest import FULL, Block, Forest, grow_forest
from core.mining.space import SearchSpace

TOO_DEEP = -2


def search(space: SearchSpace, maximal: bool, budget: Budget) -> Forest:
    def search_roots(start: int, stop: int, workspace: Workspace, out: Block) -> tuple[int, int, int]:
        return _search_roots(space.index, start, stop, space.min_count, space.max_length, maximal, workspace, out)

    return grow_forest(space, search_roots, budget)


@kernel
def _search_roots(
    index: VerticalIndex,
    start: int,
    stop: int,
    min_count: int,
    max_length: int,
    maximal: bool,
    workspace: Workspace,
    out: Block,
) -> tuple[int, int, int]:
    words = np.empty(0, np.uint64)
    end, depth = 0, 8
    root = start
    while root < stop:
        n_extensions = find_extensions(index, root, int64(0), min_count, workspace)
        shell_sort(workspace.extension_counts, workspace.extensions, 0, n_extensions)
        n_words, binary = plan_bitsets(index, root, workspace)
        n_slots = (n_extensions + 1) * (depth + 1) + 2
        if len(words) < n_slots * n_words:
            words = np.empty(2 * n_slots * n_words, np.uint64)
        project(index, root, int64(0), n_extensions, n_words, binary, workspace, words)
        stack = np.empty((3, n_slots), np.int64)
        top, n_passed = 1, 0
        for passed in (True, False):
            for extension in range(n_extensions):
                if (workspace.extensions[extension] < root) == passed:
                    stack[0, extension + 1], stack[1, top] = (
                        workspace.extensions[extension],
                        workspace.extension_counts[extension],
                    )
                    stack[2, top] = extension + 1
                    top += 1
                    n_passed += passed
        count = int64(index.counts[root])
        new_end = end
        if n_passed == 0 or stack[1, n_passed] < count:
            new_end = _grow_tree(
                root,
                count,
                n_passed,
                top,
                n_words,
                min_count,
                max_length,
                maximal,
                words,
                workspace.shifts,
                stack,
                out,
                end,
            )
        if new_end == FULL:
            break
        if new_end == TOO_DEEP:
            depth *= 2
        else:
            root, end = root + 1, new_end
    n_itemsets = 0
    for node in range(end):
        n_itemsets += out.counts[node] > 0
    return root, end, n_itemsets


@kernel
def _grow_tree(
    root: int,
    count: int,
    n_passed: int,
    stop: int,
    n_words: int,
    min_count: int,
    max_length: int,
    maximal: bool,
    words: Array,
    shifts: Array,
    stack: Array,
    out: Block,
    end: int,
) -> int:
    """Write the root's itemsets at `end`, and return the new end.

    A node has passed over stack[base:first], and its candidates are stack[first:stop], rarest first.
    """
    slot_ranks, counts, slots = stack[0], stack[1], stack[2]
    out_lengths, out_ranks, out_counts = out
    path = np.empty(stop + 1, np.int32)
    frames = np.empty((stop + 1, 5), np.int64)
    path[0] = root
    depth, length, n_written = 0, 1, 0
    base, first, free = 1, 1 + n_passed, stop
    entering = True
    while True:
        if entering:
            entering = False
            while stop > first and counts[stop - 1] == count:
                stop -= 1
                path[length] = slot_ranks[slots[stop]]
                length += 1
            if free + (stop - base) + 2 > len(slots):
                return TOO_DEEP
            wanted = not maximal or stop == base
            if maximal and stop > first:
                # If the node is frequent with all its candidates, only that itemset can be maximal.
                whole, both = slots[first] * n_words, counts[first]
                for other in range(first + 1, stop):
                    both = intersect(words, free * n_words, whole, slots[other] * n_words, shifts, n_words)
                    whole = free * n_words
                    if both < min_count:
                        break
                if both >= min_count:
                    for other in range(first, stop):
                        path[length] = slot_ranks[slots[other]]
                        length += 1
                    wanted, count, stop = True, both, first
                    for other in range(base, first):
                        spare = (free + 1) * n_words
                        if intersect(words, spare, whole, slots[other] * n_words, shifts, n_words) >= min_count:
                            wanted = False
                            break
            if wanted and length <= max_length:
                if end + length - n_written > len(out_ranks):
                    return FULL
                for position in range(n_written, length):
                    out_lengths[end], out_ranks[end], out_counts[end] = position + 1, path[position], 0
                    end += 1
                out_counts[end - 1], n_written = count, length
        if first >= stop or length >= max_length:
            depth -= 1
            if depth < 0:
                return end
            base, first, stop = frames[depth, 0], frames[depth, 1], frames[depth, 2]
            free, length = frames[depth, 3], frames[depth, 4]
            n_written = min(n_written, length)
            continue
        count, slot = counts[first], slots[first]
        top = new_first = free
        entering = True
        for other in range(base, stop):
            if other == first:
                new_first = top
                continue
            both = intersect(words, top * n_words, slot * n_words, slots[other] * n_words, shifts, n_words)
            if both == count and other < first:
                entering = False
                break
            if both >= min_count:
                slot_ranks[top] = slot_ranks[slots[other]]
                place = top
                while other > first and place > new_first and counts[place - 1] > both:
                    counts[place], slots[place] = counts[place - 1], slots[place - 1]
                    place -= 1
                counts[place], slots[place] = both, top
                top += 1
        first += 1
        if entering:
            frames[depth, 0], frames[depth, 1], frames[depth, 2] = base, first, stop
            frames[depth, 3], frames[depth, 4] = free, length
            path[length] = slot_ranks[slot]
            depth, length = depth + 1, length + 1
            base, first, stop, free = free, new_first, top, top
