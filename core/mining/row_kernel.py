"""Row enumeration: a depth-first search over sets of rows, each standing for the items that its rows share.

The class's rows come first, in words of their own. A node absorbs every row that holds its items, and is abandoned if
one of those is an earlier row that its parent lacked, since that group is reached by another way.
"""

from typing import NamedTuple

import numpy as np

from core.kernels import Array, int64, kernel
from core.kernels.bits import count_common
from core.kernels.buffers import doubled

MIN_CCS = 0.01  # keeps CCCS's score finite
_FROM_BIT = np.array([(2**64 - 1) >> bit << bit for bit in range(64)], np.uint64)


class Transposed(NamedTuple):
    words: Array  # a bitset of rows for each item, one after another
    n_words: int
    n_class_words: int
    later: Array  # for each item and word, the item's rows of the class in the words after it
    positions: Array  # of the rows to branch on: the first of each run of equal ones
    weights: Array  # how many rows of the class each stands for
    n_class: int
    n_others: int
    longest: int  # the most items in a row


class Wanted(NamedTuple):
    min_count: int
    below_count: int  # groups of this count and more are known already
    min_confidence: float
    by_ccs: bool  # rank by CCCS's score, and want only positive correlation; otherwise rank by confidence


class Lists(NamedTuple):
    """For each of the class's distinct rows, its best k groups. With k = 0, every group is wanted."""

    merits: Array
    counts: Array
    groups: Array


@kernel
def _merit(data: Transposed, wanted: Wanted, a: int, b: int) -> float:
    """Below zero for a group that is not wanted. It rises with a and falls with b, so it gives bounds too."""
    if not wanted.by_ccs:
        return a / (a + b) if a / (a + b) >= wanted.min_confidence else -1.0
    class_support, ccs = a / data.n_class, b / data.n_others
    return a / (a + b) * class_support / max(ccs, MIN_CCS) if a * data.n_others > b * data.n_class else -1.0


@kernel
def _has(words: Array, start: int, position: int) -> bool:
    return bool(words[np.uint64(start + (position >> 6))] >> np.uint64(position & 63) & np.uint64(1))


@kernel
def _offer(lists: Lists, positions: Array, rows: Array, start: int, merit: float, a: int, group: int) -> bool:
    """Whether such a group makes the list of one of these rows. It is entered unless `group` is negative."""
    merits, counts, groups = lists
    k, taken = merits.shape[1], merits.shape[1] == 0
    for row in range(len(merits) * (k > 0)):
        if not _has(rows, start, positions[row]):
            continue
        for place in range(k - 1, -1, -1):
            if merit < merits[row, place] or (merit == merits[row, place] and a <= counts[row, place]):
                break
            if group < 0:
                return True
            if place + 1 < k:
                merits[row, place + 1], counts[row, place + 1] = merits[row, place], counts[row, place]
                groups[row, place + 1] = groups[row, place]
            merits[row, place], counts[row, place], groups[row, place], taken = merit, a, group, True
    return taken


@kernel
def enumerate_rows(
    data: Transposed, wanted: Wanted, lists: Lists, first_group: int, max_nodes: int
) -> tuple[Array, int]:
    """A row for each group found: its bitset, then its hits and misses. Also the nodes tried."""
    words, n_words, n_class_words, later, positions, weights = data[:6]
    n_items, deepest = len(later), min(len(positions), data.longest) + 2
    items = np.empty(n_items + deepest * data.longest, np.int32)
    for item in range(n_items):
        items[item] = item
    rows, reach = np.zeros(deepest * n_words, np.uint64), np.empty(n_words, np.uint64)
    # For each depth: where its items start and stop, the next row to add, and the hits before that row.
    frames = np.zeros((deepest, 4), np.int64)
    frames[0, 1] = n_items
    found, n_found, n_nodes, depth = np.empty((64, n_words + 2), np.uint64), 0, 0, 0
    while depth >= 0 and n_nodes <= max_nodes:
        start, stop, branch, before = frames[depth, 0], frames[depth, 1], frames[depth, 2], frames[depth, 3]
        if branch == len(positions) or before + max(0, data.n_class - positions[branch]) < wanted.min_count:
            depth -= 1
            continue
        position, parent, child = int64(positions[branch]), depth * n_words, (depth + 1) * n_words
        frames[depth, 2] += 1
        if _has(rows, parent, position):
            frames[depth, 3] += weights[branch]
            continue
        if wanted.by_ccs and not weights[branch]:  # CCCS adds only rows of the class
            depth -= 1
            continue
        n_nodes += 1
        # An item that can no longer reach the minimum count is in no wanted group below, so it is dropped now.
        word, end, most = position >> 6, stop, 0
        for entry in range(start, stop):
            item = int64(items[entry])
            if _has(words, item * n_words, position):
                reachable = before
                if weights[branch]:
                    reachable += later[item, word] + count_common(
                        words, item * n_words + word, _FROM_BIT, position & 63, 1
                    )
                if reachable >= wanted.min_count:
                    items[end], end, most = item, end + 1, max(most, reachable)
        is_new = end > stop
        for each in range(n_words * is_new):
            shared, any_of = ~np.uint64(0), np.uint64(0)
            for entry in range(stop, end):
                shared &= words[np.uint64(items[entry] * n_words + each)]
                any_of |= words[np.uint64(items[entry] * n_words + each)]
            open_rows = _FROM_BIT[position & 63] if each == word else _FROM_BIT[0] * np.uint64(each > word)
            if shared & ~rows[parent + each] & ~open_rows:
                is_new = False
                break
            rows[child + each], reach[each] = shared, shared | (any_of & open_rows)
        if not is_new:
            continue
        a = count_common(rows, child, rows, child, n_class_words)
        b = count_common(rows, child, rows, child, n_words) - a
        bound = _merit(data, wanted, int64(most), b)
        if bound < 0 or not _offer(lists, positions, reach, int64(0), bound, int64(most), int64(-1)):
            continue
        merit = _merit(data, wanted, a, b) if wanted.min_count <= a < wanted.below_count else -1.0
        if merit >= 0 and _offer(lists, positions, rows, child, merit, a, first_group + n_found):
            if n_found == len(found):
                found = doubled(found)
            for each in range(n_words):
                found[n_found, each] = rows[child + each]
            found[n_found, n_words], found[n_found, n_words + 1] = a, b
            n_found += 1
        depth += 1
        frames[depth, 0], frames[depth, 1], frames[depth, 2] = stop, end, branch + 1
        frames[depth, 3] = before + weights[branch]
    return found[:n_found], n_nodes
