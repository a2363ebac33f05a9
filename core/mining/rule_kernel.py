"""One step of the search over rules with one consequent: from the open rules of one length to those of the next.

A rule is a node, and is open if a longer rule below it could still be wanted. A candidate is counted only if all its
immediate generalisations are open. Their counts are then at hand, for Fisher's test or for redundancy.
"""

import math
from typing import NamedTuple

import numpy as np

from core.kernels import Array, int64, kernel
from core.kernels.bits import count_common
from core.kernels.buffers import doubled
from core.kernels.fisher import log_fisher, log_fisher_floor
from core.kernels.projection import VerticalIndex, Workspace, find_extensions, shell_sort
from core.kernels.trie import find_child
from core.mining.bitsets import Bitsets

# What a rule is judged by. The first two are tests against its generalisations; the rest are scores.
MAX_P, MIN_P, FISHER, LEVERAGE, LIFT, CONFIDENCE = range(6)
# A row of results. Links follow in a row of open nodes.
PARENT, ITEM, COUNT, COVER, VALUE, LINKS = range(6)


class Nodes(NamedTuple):
    """The open rules of one length, in lexicographic order."""

    ranks: Array  # a row a rule: the consequent, then the antecedent
    counts: Array
    covers: Array  # the rows of the antecedent
    best: Array  # the best score of the rule and its generalisations
    links: Array  # for each antecedent item, the node without it in the level above
    last: Array  # the last column of `ranks`
    siblings: Array  # the children of node v of the level above are siblings[v]:siblings[v + 1]


class Thresholds(NamedTuple):
    by: int
    min_count: int = 1
    gated: bool = False  # tests: only a significant rule is open
    cutoff: float = 0.0  # tests: ln of the largest p for this length,
    later_cutoff: float = 0.0  # and for any later length
    drop_redundant: bool = False  # scores: a rule must beat its generalisations
    floor: float = -math.inf  # scores: the score, count and length of the worst rule that is still wanted
    floor_count: int = 0
    floor_length: int = 0


class Data(NamedTuple):
    holdings: VerticalIndex
    bitsets: Bitsets  # by rank
    allowed: Array  # by rank: may be in an antecedent
    factorials: Array  # up to the number of rows


@kernel
def _best_possible(by: int, a: int, y: int, factorials: Array) -> float:
    """The score of a rule that keeps a hits and sheds every miss."""
    n = len(factorials) - 1
    if by == LEVERAGE:
        return a * (n - y) / n**2
    if by == LIFT:
        return n / y
    return 1.0 if by == CONFIDENCE else -log_fisher_floor(a, int64(0), y - a, n - y, factorials)


@kernel
def _makes_the_list(thresholds: Thresholds, score: float, a: int, length: int) -> bool:
    if score != thresholds.floor:
        return score > thresholds.floor
    return a > thresholds.floor_count or (a == thresholds.floor_count and length <= thresholds.floor_length)


@kernel
def _has_promise(
    thresholds: Thresholds, a: int, y: int, best: float, length: int, cutoff: float, factorials: Array
) -> bool:
    """Whether a rule of at most a hits, and at least this length, could be wanted."""
    if a < thresholds.min_count or thresholds.by == MIN_P:
        return a >= thresholds.min_count
    bound = _best_possible(thresholds.by, a, y, factorials)
    if thresholds.by == MAX_P:
        return -bound <= cutoff
    return _makes_the_list(thresholds, bound, a, length) and not (thresholds.drop_redundant and bound <= best)


@kernel
def _test(thresholds: Thresholds, a: int, b: int, parents: Array, length: int, factorials: Array) -> tuple[float, bool]:
    """ln p, or something above the cutoff; and whether a longer rule could be significant.

    `parents` has the hits and misses of each immediate generalisation, and after them those of the whole data.
    """
    n_tests = length + (thresholds.by == MAX_P and length > 1)
    log_p = -math.inf if thresholds.by == MAX_P else 0.0
    is_open, hopeless = thresholds.by == MIN_P or b > 0, False
    if thresholds.by == MAX_P:
        for test in range(n_tests):
            c, d = parents[test, 0] - a, parents[test, 1] - b
            hopeless |= log_fisher_floor(a, b, c, d, factorials) > thresholds.cutoff
            # In a longer rule this item sheds no more than d misses, and at best no hit.
            is_open &= log_fisher_floor(a, int64(0), int64(0), d, factorials) <= thresholds.later_cutoff
    if hopeless:
        return 1.0, is_open and not thresholds.gated
    for test in range(n_tests):
        c, d = parents[test, 0] - a, parents[test, 1] - b
        if thresholds.by == MAX_P:
            log_p = max(log_p, log_fisher(a, b, c, d))
        elif log_fisher_floor(a, b, c, d, factorials) <= min(log_p, thresholds.cutoff):
            log_p = min(log_p, log_fisher(a, b, c, d))
    return log_p, is_open and (log_p <= thresholds.cutoff or not thresholds.gated)


@kernel
def _score(thresholds: Thresholds, a: int, x: int, y: int, factorials: Array) -> float:
    n = len(factorials) - 1
    if thresholds.by == LEVERAGE:
        return (n * a - x * y) / n**2
    if thresholds.by != FISHER:
        return a / x if thresholds.by == CONFIDENCE else n * a / (x * y)
    if -log_fisher_floor(a, x - a, y - a, n - x - y + a, factorials) < thresholds.floor:
        return 0.0  # under the floor, where it can neither be listed nor make a listed rule redundant
    return -log_fisher(a, x - a, y - a, n - x - y + a)


@kernel
def _narrow(bitsets: Bitsets, ranks: Array, node: int, cover: Array, hits: Array, filled: Array) -> int:
    """Write the rows of a node's antecedent and of its whole rule; list the words that have hits."""
    words, starts, n_words = bitsets
    first = starts[ranks[node, 1]]
    for word in range(n_words):
        cover[word] = words[np.uint64(first + word)]
    for position in range(2, ranks.shape[1]):
        first = starts[ranks[node, position]]
        for word in range(n_words):
            cover[word] &= words[np.uint64(first + word)]
    first, n_filled = starts[ranks[node, 0]], 0
    for word in range(n_words):
        hits[word] = cover[word] & words[np.uint64(first + word)]
        filled[n_filled] = word
        n_filled += hits[word] != 0
    return n_filled


@kernel
def extend(
    data: Data,
    nodes: Nodes,
    start: int,
    stop: int,
    thresholds: Thresholds,
    is_last: bool,
    room: int,
    workspace: Workspace,
) -> tuple[Array, Array, int, int]:
    """Rows of wanted rules, rows of open nodes, the candidates counted, and the node reached.

    It returns early once it holds more than `room` rules or open nodes. Rows are floats, which hold the integers
    exactly.
    """
    index, bitsets, allowed, factorials = data
    ranks, counts, covers, best, links, last, siblings = nodes
    words, starts, n_words = bitsets
    n, length = len(factorials) - 1, ranks.shape[1]
    wanted, opened = np.empty((256, LINKS)), np.empty((256, LINKS + length))
    cover, hits, filled = np.empty(n_words, np.uint64), np.empty(n_words, np.uint64), np.empty(n_words + 1, np.int64)
    above, parents = np.empty(length, np.int64), np.empty((length + 1, 2), np.int64)
    n_wanted = n_opened = n_candidates = 0
    widest = max(thresholds.cutoff, thresholds.later_cutoff)
    for node in range(start, stop):
        if max(n_wanted, n_opened) > room:
            return wanted[:n_wanted], opened[:n_opened], n_candidates, node
        consequent = int64(ranks[node, 0])
        y, n_filled = int64(index.counts[consequent]), -1
        if not _has_promise(thresholds, int64(counts[node]), y, best[node], length, widest, factorials):
            continue
        parents[length, 0], parents[length, 1] = y, n - y
        above[length - 1] = node
        if length == 1:
            first, end = 0, find_extensions(index, consequent, int64(0), thresholds.min_count, workspace)
            shell_sort(workspace.extensions, workspace.extension_counts, 0, end)
        else:
            first, end = node + 1, int64(siblings[links[node, length - 2] + 1])
            for position in range(length - 2):
                above[position] = find_child(int64(links[node, position]), last[node], siblings, last)
        for candidate in range(first, end):
            item = int64(workspace.extensions[candidate] if length == 1 else last[candidate])
            if length > 1:
                above[length - 2] = candidate
            present = allowed[item]
            for position in range(length - 2):
                other, others_end = above[position], siblings[links[node, position] + 1]
                while other < others_end and last[other] < item:
                    other += 1
                above[position] = other
                present &= other < others_end and last[other] == item
            if not present:
                continue
            a, best_above = y, -math.inf
            for position in range(length):
                other = above[position]
                parents[position, 0], parents[position, 1] = counts[other], covers[other] - counts[other]
                a, best_above = min(a, int64(counts[other])), max(best_above, best[other])
            if not _has_promise(thresholds, a, y, best_above, length, widest, factorials):
                continue
            n_candidates += 1
            if length == 1:
                a = int64(workspace.extension_counts[candidate])
            else:
                if n_filled < 0:
                    n_filled = _narrow(bitsets, ranks, node, cover, hits, filled)
                low, span, a = filled[0], filled[n_filled - 1] + 1 - filled[0], 0
                if 16 * n_filled > span:
                    a = count_common(hits, low, words, starts[item] + low, span)
                else:
                    for i in range(n_filled):
                        a += count_common(hits, filled[i], words, starts[item] + filled[i], 1)
            if not _has_promise(thresholds, a, y, best_above, length, widest, factorials):
                continue
            x = int64(index.counts[item]) if length == 1 else count_common(cover, 0, words, starts[item], n_words)
            if thresholds.by <= MIN_P:
                value, is_open = _test(thresholds, a, x - a, parents, length, factorials)
                is_wanted = value <= thresholds.cutoff and n * a > x * y
            else:
                value = _score(thresholds, a, x, y, factorials)
                beats = value > best_above + (1e-12 * best_above if thresholds.by == FISHER else 0.0)
                is_wanted = _makes_the_list(thresholds, value, a, length) and (beats or not thresholds.drop_redundant)
                is_open, best_above = a < x or not thresholds.drop_redundant, max(best_above, value)
            if is_wanted:
                if n_wanted == len(wanted):
                    wanted = doubled(wanted)
                wanted[n_wanted, PARENT], wanted[n_wanted, ITEM], wanted[n_wanted, VALUE] = node, item, value
                wanted[n_wanted, COUNT], wanted[n_wanted, COVER] = a, x
                n_wanted += 1
            if (
                is_open
                and not is_last
                and _has_promise(thresholds, a, y, best_above, length + 1, thresholds.later_cutoff, factorials)
            ):
                if n_opened == len(opened):
                    opened = doubled(opened)
                opened[n_opened, PARENT], opened[n_opened, ITEM], opened[n_opened, VALUE] = node, item, best_above
                opened[n_opened, COUNT], opened[n_opened, COVER] = a, x
                for position in range(length):
                    opened[n_opened, LINKS + position] = above[position]
                n_opened += 1
    return wanted[:n_wanted], opened[:n_opened], n_candidates, stop
