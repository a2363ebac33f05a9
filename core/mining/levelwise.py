"""Apriori as published (Agrawal and Srikant, 1994): join, prune by subsets, count, a length at a time."""

import threading

import numpy as np

from core.budget import Budget, split_range
from core.kernels import Array, int64, kernel
from core.kernels.bits import intersect
from core.kernels.buffers import doubled
from core.kernels.projection import (
    VerticalIndex,
    Workspace,
    find_extensions,
    new_workspace,
    plan_bitsets,
    project,
    shell_sort,
)
from core.mining.space import FEWER_ITEMSETS, Level, SearchSpace
from core.model import OutputModel


class LevelReport(OutputModel):
    length: int
    candidates: int
    """Itemsets that were counted: those left after pruning by subsets."""
    survivors: int
    """Candidates that proved frequent."""


def search(space: SearchSpace, n_items: int, budget: Budget) -> tuple[list[Level], list[LevelReport]]:
    """The frequent itemsets of ranks by length, each level in lexicographic order."""
    level = Level(np.arange(space.n_roots, dtype=np.int32).reshape(-1, 1), space.index.counts[: space.n_roots])
    levels, reports = [], [LevelReport(length=1, candidates=n_items, survivors=space.n_roots)]
    while len(level.counts):
        levels.append(level)
        if len(levels) == space.max_length:
            break
        level, n_candidates = _next_level(space, level, sum(report.survivors for report in reports), budget)
        if n_candidates:
            reports.append(LevelReport(length=len(levels) + 1, candidates=n_candidates, survivors=len(level.counts)))
    return levels, reports


def _next_level(space: SearchSpace, level: Level, n_found: int, budget: Budget) -> tuple[Level, int]:
    local = threading.local()
    found = [n_found]
    root_rows = np.searchsorted(level.items[:, 0], np.arange(space.n_roots + 1))

    def extend(roots: tuple[int, int]) -> tuple[Array, int]:
        if not hasattr(local, "workspace"):
            local.workspace = new_workspace(space.index)
        room = budget.max_results - sum(found)
        rows, n_candidates = _extend_roots(
            space.index, level.items, root_rows, *roots, space.first_extension, space.min_count, room, local.workspace
        )
        found.append(len(rows))
        budget.check(sum(found), "itemsets", FEWER_ITEMSETS)
        return rows, n_candidates

    parts = budget.map(extend, split_range(0, space.n_roots), f"counting itemsets of {level.items.shape[1] + 1} items")
    parents, last_items, counts = np.concatenate([rows for rows, _ in parts]).T
    return Level(np.column_stack([level.items[parents], last_items]), counts.copy()), sum(n for _, n in parts)


@kernel
def _extend_roots(
    index: VerticalIndex,
    level: Array,
    root_rows: Array,
    start: int,
    stop: int,
    first_extension: int,
    min_count: int,
    room: int,
    workspace: Workspace,
) -> tuple[Array, int]:
    """Rows of (parent's row, last item, count), ending soon after there are more than `room`; and the candidates."""
    length, n_roots = level.shape[1], len(root_rows) - 1
    out = np.empty((1024, 3), np.int32)
    slots = np.empty(len(index.counts), np.int64)
    n_out = n_candidates = 0
    for root in range(start, stop):
        low, high = root_rows[root], root_rows[root + 1]
        if low == high:
            continue
        first = max(root + 1, first_extension)
        n_extensions = find_extensions(index, root, first, min_count, workspace)
        shell_sort(workspace.extensions, workspace.extension_counts, 0, n_extensions)
        n_words, binary = plan_bitsets(index, root, workspace)
        words = np.empty((n_extensions + 3) * n_words if length > 1 else 0, np.uint64)
        if length > 1:
            project(index, root, first, n_extensions, n_words, binary, workspace, words)
        for extension in range(n_extensions):
            slots[workspace.extensions[extension]] = (extension + 1) * n_words
        for row in range(low, high):
            if n_out > room:
                return out[:n_out], n_candidates
            while n_out + n_extensions > len(out):
                out = doubled(out)
            if length == 1:
                # Every pair is a candidate, and finding the partners has counted them.
                n_candidates += len(index.counts) - first
                for extension in range(n_extensions):
                    out[n_out, 0], out[n_out, 1] = row, workspace.extensions[extension]
                    out[n_out, 2] = workspace.extension_counts[extension]
                    n_out += 1
                continue
            prefix, spare = slots[level[row, 1]], (n_extensions + 1) * n_words
            for position in range(2, length):
                intersect(words, spare, prefix, slots[level[row, position]], workspace.shifts, n_words)
                prefix = spare
            for other in range(row + 1, high):
                if not _same_prefix(level, row, other):
                    break
                item = level[other, length - 1]
                # A subset without the root is in the level only if its own first item can be a root.
                if _subsets_are_in(level, root_rows, row, item, int64(level[row, 1] >= n_roots)):
                    n_candidates += 1
                    count = intersect(words, spare + n_words, prefix, slots[item], workspace.shifts, n_words)
                    if count >= min_count:
                        out[n_out, 0], out[n_out, 1], out[n_out, 2] = row, item, count
                        n_out += 1
    return out[:n_out], n_candidates


@kernel
def _same_prefix(level: Array, row: int, other: int) -> bool:
    position = level.shape[1] - 2
    while position >= 0 and level[row, position] == level[other, position]:
        position -= 1
    return position < 0


@kernel
def _subsets_are_in(level: Array, root_rows: Array, row: int, item: int, first_dropped: int) -> bool:
    """Whether level[row] with `item` added is in the level after each drop. The join vouches for the last two."""
    length = level.shape[1]
    for dropped in range(first_dropped, length - 1):
        root = level[row, 1 if dropped == 0 else 0]
        low, high, difference = root_rows[root], root_rows[root + 1], 1
        while low < high and difference:
            middle = (low + high) // 2
            for position in range(1, length):
                wanted = item if position == length - 1 else level[row, position + (position >= dropped)]
                difference = level[middle, position] - wanted
                if difference:
                    break
            if difference < 0:
                low = middle + 1
            else:
                high = middle
        if difference:
            return False
    return True
