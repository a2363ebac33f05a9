"""Every frequent itemset, depth first over bitsets (Eclat, with perfect extensions)."""

import numpy as np

from core.budget import Budget
from core.kernels import Array, kernel
from core.kernels.bits import intersect
from core.kernels.projection import VerticalIndex, Workspace, find_extensions, plan_bitsets, project, shell_sort
from core.mining.forest import FULL, Block, Forest, grow_forest
from core.mining.space import SearchSpace

# An itemset of this many items has more subsets than any memory holds, so no search needs to go deeper.
MAX_DEPTH = 40


def search(space: SearchSpace, budget: Budget) -> Forest:
    def search_roots(start: int, stop: int, workspace: Workspace, out: Block) -> tuple[int, int, int]:
        return _search_roots(
            space.index, start, stop, space.first_extension, space.min_count, space.max_length, workspace, out
        )

    return grow_forest(space, search_roots, budget)


@kernel
def _search_roots(
    index: VerticalIndex,
    start: int,
    stop: int,
    first_extension: int,
    min_count: int,
    max_length: int,
    workspace: Workspace,
    out: Block,
) -> tuple[int, int, int]:
    words = np.empty(0, np.uint64)
    stack = np.empty((3, 0), np.int64)
    frames = np.empty((MAX_DEPTH + 1, 4), np.int64)
    end = 0
    for root in range(start, stop):
        first = max(root + 1, first_extension)
        n_extensions = find_extensions(index, root, first, min_count, workspace) if max_length > 1 else 0
        shell_sort(workspace.extension_counts, workspace.extensions, 0, n_extensions)
        n_words = 0
        n_slots = (n_extensions + 1) * min(n_extensions + 1, max_length, MAX_DEPTH + 1) + 1
        if n_extensions > 1 and max_length > 2:
            n_words, binary = plan_bitsets(index, root, workspace)
            if len(words) < n_slots * n_words:
                words = np.empty(2 * n_slots * n_words, np.uint64)
            project(index, root, first, n_extensions, n_words, binary, workspace, words)
        if stack.shape[1] < n_slots:
            stack = np.empty((3, 2 * n_slots), np.int64)
        for slot in range(1, n_extensions + 1):
            stack[0, slot], stack[1, slot] = workspace.extensions[slot - 1], workspace.extension_counts[slot - 1]
            stack[2, slot] = slot
        if end == len(out.ranks):
            return root, end, end
        out.lengths[end], out.ranks[end], out.counts[end] = 1, root, index.counts[root]
        new_end = _grow_tree(
            n_extensions, n_words, min_count, max_length, words, workspace.shifts, stack, frames, out, end
        )
        if new_end == FULL:
            return root, end, end
        end = new_end
    return stop, end, end


@kernel
def _grow_tree(
    n_extensions: int,
    n_words: int,
    min_count: int,
    max_length: int,
    words: Array,
    shifts: Array,
    stack: Array,
    frames: Array,
    out: Block,
    node: int,
) -> int:
    """Write the descendants of `node` after it, and return their end.

    A node's candidates are stack[first:stop], rarest first. Each names a slot, which holds its rank and its bitset.
    Those from `perfect` on are in every basket of the node: they need no search, since they change no count.
    """
    slot_ranks, counts, slots = stack[0], stack[1], stack[2]
    out_lengths, out_ranks, out_counts = out
    end, length = node + 1, 1
    first, perfect, stop = 1, n_extensions + 1, n_extensions + 1
    while perfect > first and counts[perfect - 1] == out_counts[node]:
        perfect -= 1
    while True:
        if first < perfect:
            if end == len(out_ranks) or length == MAX_DEPTH:
                return FULL
            count, slot = counts[first], slots[first]
            out_lengths[end], out_ranks[end], out_counts[end] = length + 1, slot_ranks[slot], count
            first += 1
            end += 1
            if length + 1 == max_length:
                continue
            top, n_perfect = stop, 0
            for other in range(first, perfect):
                both = intersect(words, top * n_words, slot * n_words, slots[other] * n_words, shifts, n_words)
                if both >= min_count:
                    slot_ranks[top] = slot_ranks[slots[other]]
                    place = top
                    while place > stop and counts[place - 1] > both:
                        counts[place], slots[place] = counts[place - 1], slots[place - 1]
                        place -= 1
                    counts[place], slots[place] = both, top
                    n_perfect += both == count
                    top += 1
            if top > stop:
                frames[length, 0], frames[length, 1], frames[length, 2], frames[length, 3] = node, first, perfect, stop
                node, first, perfect, stop = end - 1, stop, top - n_perfect, top
                length += 1
            continue
        # Each perfect extension doubles the tree: under it comes a copy of all that is there so far.
        for extension in range(perfect, stop):
            size = end - node if length + 1 < max_length else 1
            if end + size > len(out_ranks):
                return FULL
            copy = end
            if max_length > MAX_DEPTH:
                for i in range(size):
                    out_lengths[np.uint64(copy + i)] = out_lengths[np.uint64(node + i)] + 1
                for i in range(size):
                    out_ranks[np.uint64(copy + i)] = out_ranks[np.uint64(node + i)]
                for i in range(size):
                    out_counts[np.uint64(copy + i)] = out_counts[np.uint64(node + i)]
                end += size
            else:
                for source in range(node, node + size):
                    old, new = np.uint64(source), np.uint64(end)
                    out_lengths[new], out_ranks[new] = out_lengths[old] + 1, out_ranks[old]
                    out_counts[new] = out_counts[old]
                    end += out_lengths[old] < max_length
            out_ranks[copy] = slot_ranks[slots[extension]]
        length -= 1
        if length == 0:
            return end
        node, first, perfect, stop = frames[length, 0], frames[length, 1], frames[length, 2], frames[length, 3]
