"""Apriori as published (Agrawal and Srikant, 1994), which finds the frequent itemsets of one length after another.

Each level is made from the one before in three steps. The join step pairs itemsets that differ only in their last item,
and their union is a candidate. The prune step drops a candidate if one of its subsets is not frequent. The candidates
that are left are then counted, here by intersecting bitsets over the baskets that hold their first item, the root.
"""

from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.kernels import Array, kernel
from core.kernels.bits import intersect
from core.kernels.buffers import doubled
from core.kernels.projection import (
    VerticalIndex,
    Workspace,
    find_extensions,
    plan_bitsets,
    project,
    shell_sort,
)
from core.mining.space import FEWER_ITEMSETS, Level, SearchLimits, SearchSpace
from core.mining.threads import PerThread, ResultCounter
from core.model import OutputModel

# The columns of the array of frequent candidates.
_PARENT_ROW = 0  # the row, in the level before, of the itemset without its last item
_LAST_ITEM = 1
_COUNT = 2
_N_COLUMNS = 3

_FIRST_CAPACITY = 1024


class LevelReport(OutputModel):
    length: int
    """The number of items in this level's itemsets."""
    candidates: int
    """Itemsets that were counted: those left after pruning by subsets."""
    survivors: int
    """Candidates that proved frequent."""


class _Parents(NamedTuple):
    """The frequent itemsets that the next level is made from."""

    items: Array  # int32, n_itemsets x length; ranks, with the rows in lexicographic order
    root_rows: Array  # int64, n_roots + 1; the rows that begin with a root are root_rows[root]:root_rows[root + 1]


def search(space: SearchSpace, n_items: int, budget: Budget) -> tuple[list[Level], list[LevelReport]]:
    """Return the frequent itemsets of ranks by length, each level in lexicographic order, and a report on each."""
    roots = np.arange(space.n_roots, dtype=np.int32)
    level = Level(items=roots.reshape(-1, 1), counts=space.index.counts[: space.n_roots])
    levels = []
    reports = [LevelReport(length=1, candidates=n_items, survivors=space.n_roots)]
    counter = ResultCounter(budget, "itemsets", FEWER_ITEMSETS)
    counter.add(space.n_roots)
    while len(level.counts):
        levels.append(level)
        if len(levels) == space.max_length:
            break
        level, n_candidates = _next_level(space, level, counter, budget)
        if n_candidates:
            reports.append(LevelReport(length=len(levels) + 1, candidates=n_candidates, survivors=len(level.counts)))
    return levels, reports


def _next_level(space: SearchSpace, level: Level, counter: ResultCounter, budget: Budget) -> tuple[Level, int]:
    """Return the frequent itemsets that are one item longer than the level's, and the number of candidates."""
    root_rows = np.searchsorted(level.items[:, 0], np.arange(space.n_roots + 1))
    parents = _Parents(level.items, root_rows)
    new_length = level.items.shape[1] + 1
    extend = _find_pairs if new_length == 2 else _join_and_count
    per_thread = PerThread(space.index)

    def extend_range(roots: tuple[int, int]) -> tuple[Array, int]:
        start, stop = roots
        max_rows = counter.n_allowed
        rows, n_candidates = extend(space.index, parents, start, stop, space.limits, max_rows, per_thread.workspace)
        counter.add(len(rows))
        return rows, n_candidates

    results = budget.map(extend_range, split_range(0, space.n_roots), f"counting itemsets of {new_length} items")
    frequent = np.concatenate([rows for rows, _ in results])
    prefixes = level.items[frequent[:, _PARENT_ROW]]
    next_level = Level(items=np.column_stack([prefixes, frequent[:, _LAST_ITEM]]), counts=frequent[:, _COUNT].copy())
    return next_level, sum(n_candidates for _, n_candidates in results)


def generate_candidates(itemsets: Array, n_roots: int, max_candidates: int) -> Array | None:
    """Return the candidates that the join and prune steps give, uncounted, or None if there are more than that many.

    `itemsets` is a level's `items`, of two or more ranks each. The candidates are in the same form and order.
    """
    root_rows = np.searchsorted(itemsets[:, 0], np.arange(n_roots + 1))
    joined = _join(_Parents(np.ascontiguousarray(itemsets), root_rows), max_candidates)
    if len(joined) > max_candidates:
        return None
    return np.column_stack([itemsets[joined[:, _PARENT_ROW]], joined[:, _LAST_ITEM]])


@kernel
def _join(parents: _Parents, max_rows: int) -> Array:
    """Return the candidates (int32, n x _N_COLUMNS) without their counts. It gives up once it has over `max_rows`."""
    items, root_rows = parents
    candidates = np.empty((_FIRST_CAPACITY, _N_COLUMNS), np.int32)
    n_candidates = 0
    for row in range(len(items)):
        if n_candidates > max_rows:
            break
        for other_row in range(row + 1, len(items)):
            if not _differ_only_in_last_item(items, row, other_row):
                break
            new_item = items[other_row, items.shape[1] - 1]
            if _subsets_are_frequent(items, root_rows, row, new_item):
                if n_candidates == len(candidates):
                    candidates = doubled(candidates)
                candidates[n_candidates, _PARENT_ROW] = row
                candidates[n_candidates, _LAST_ITEM] = new_item
                n_candidates += 1
    return candidates[:n_candidates]


@kernel
def _find_pairs(
    index: VerticalIndex,
    parents: _Parents,
    start: int,
    stop: int,
    limits: SearchLimits,
    max_rows: int,
    workspace: Workspace,
) -> tuple[Array, int]:
    """Do the work of `_join_and_count` for the second level, where every pair is a candidate and none is pruned."""
    frequent = np.empty((_FIRST_CAPACITY, _N_COLUMNS), np.int32)
    n_frequent = 0
    n_candidates = 0
    for root in range(start, stop):
        if n_frequent > max_rows:
            break
        first_rank = max(root + 1, limits.first_extension)
        n_candidates += len(index.counts) - first_rank
        n_extensions = find_extensions(index, root, first_rank, limits.min_count, workspace)
        shell_sort(workspace.extensions, workspace.extension_counts, 0, n_extensions)
        while n_frequent + n_extensions > len(frequent):
            frequent = doubled(frequent)
        for i in range(n_extensions):
            frequent[n_frequent, _PARENT_ROW] = parents.root_rows[root]
            frequent[n_frequent, _LAST_ITEM] = workspace.extensions[i]
            frequent[n_frequent, _COUNT] = workspace.extension_counts[i]
            n_frequent += 1
    return frequent[:n_frequent], n_candidates


@kernel
def _join_and_count(
    index: VerticalIndex,
    parents: _Parents,
    start: int,
    stop: int,
    limits: SearchLimits,
    max_rows: int,
    workspace: Workspace,
) -> tuple[Array, int]:
    """Return the frequent candidates of the roots start:stop (int32, n x _N_COLUMNS), and how many were counted.

    It gives up soon after it has found more than `max_rows`. It writes only the workspace.
    """
    items, root_rows = parents
    length = items.shape[1]
    shifts = workspace.shifts
    bitset_offsets = np.empty(len(index.counts), np.int64)  # by rank
    frequent = np.empty((_FIRST_CAPACITY, _N_COLUMNS), np.int32)
    n_frequent = 0
    n_candidates = 0
    for root in range(start, stop):
        first_row = root_rows[root]
        rows_end = root_rows[root + 1]
        if first_row == rows_end:
            continue

        # After the bitsets that `project` writes come one for a parent and one for a candidate.
        first_rank = max(root + 1, limits.first_extension)
        n_extensions = find_extensions(index, root, first_rank, limits.min_count, workspace)
        n_words, binary = plan_bitsets(index, root, workspace)
        parent_offset = (n_extensions + 1) * n_words
        candidate_offset = parent_offset + n_words
        words = np.empty(candidate_offset + n_words, np.uint64)
        project(index, root, first_rank, n_extensions, n_words, binary, workspace, words)
        for i in range(n_extensions):
            bitset_offsets[workspace.extensions[i]] = (i + 1) * n_words

        for row in range(first_row, rows_end):
            if n_frequent > max_rows:
                return frequent[:n_frequent], n_candidates
            while n_frequent + n_extensions > len(frequent):
                frequent = doubled(frequent)

            common_offset = bitset_offsets[items[row, 1]]  # of the baskets that hold all the parent's items so far
            for position in range(2, length):
                intersect(words, parent_offset, common_offset, bitset_offsets[items[row, position]], shifts, n_words)
                common_offset = parent_offset

            for other_row in range(row + 1, rows_end):
                if not _differ_only_in_last_item(items, row, other_row):
                    break
                new_item = items[other_row, length - 1]
                if not _subsets_are_frequent(items, root_rows, row, new_item):
                    continue
                n_candidates += 1
                count = intersect(words, candidate_offset, common_offset, bitset_offsets[new_item], shifts, n_words)
                if count >= limits.min_count:
                    frequent[n_frequent, _PARENT_ROW] = row
                    frequent[n_frequent, _LAST_ITEM] = new_item
                    frequent[n_frequent, _COUNT] = count
                    n_frequent += 1
    return frequent[:n_frequent], n_candidates


@kernel
def _differ_only_in_last_item(items: Array, row: int, other_row: int) -> bool:
    """Return whether two rows of `_Parents.items` can be joined."""
    position = items.shape[1] - 2
    while position >= 0 and items[row, position] == items[other_row, position]:
        position -= 1
    return position < 0


@kernel
def _subsets_are_frequent(items: Array, root_rows: Array, row: int, new_item: int) -> bool:
    """Return whether the candidate of items[row] and `new_item` passes the prune step. The arrays are `_Parents`'.

    Each subset that lacks one item must be a row of `items`. The two that were joined need no check.
    """
    length = items.shape[1]
    n_roots = len(root_rows) - 1
    # The subset without the root is in the search space only if its own first item can be a root.
    first_dropped = 0 if items[row, 1] < n_roots else 1
    for dropped in range(first_dropped, length - 1):
        subset_root = items[row, 1] if dropped == 0 else items[row, 0]
        # A binary search among the rows of that root, which compares the subset without building it.
        low = root_rows[subset_root]
        high = root_rows[subset_root + 1]
        difference = 1
        while low < high and difference:
            middle = (low + high) // 2
            for position in range(1, length):
                position_in_parent = position + (position >= dropped)
                subset_item = new_item if position == length - 1 else items[row, position_in_parent]
                difference = items[middle, position] - subset_item
                if difference:
                    break
            if difference < 0:
                low = middle + 1
            else:
                high = middle
        if difference:
            return False
    return True
