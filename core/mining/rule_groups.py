"""Rule groups: all the rules for a class whose antecedents hold for the same rows (Cong and others, 2004).

A group has one longest antecedent, its upper bound, and some minimal ones, its lower bounds. `find_groups` finds the
groups by row enumeration, which `row_kernel` explains. It makes several passes with a falling minimum support, so a
search that runs out of nodes has missed only the smallest groups.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from operator import and_

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array
from core.kernels.projection import WORD_BITS
from core.mining.bitsets import make_bitsets
from core.mining.row_kernel import (
    N_COUNT_COLUMNS,
    NEGATIVES,
    POSITIVES,
    REJECTED,
    GroupThresholds,
    TopGroups,
    TransposedTable,
    enumerate_rows,
)

PASS_SUPPORTS = (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0)  # As shares of the class's rows.
# A class is covered once this share of its rows has a group whose confidence is above COVERING_CONFIDENCE.
COVERED_SHARE = 0.9
COVERING_CONFIDENCE = 0.5
MAX_STEPS_PER_LENGTH = 5000  # Of the search for lower bounds, whose number can be exponential.


@dataclass(frozen=True)
class Groups:
    """The rule groups of one class. A group is known by its position in these arrays."""

    table: TransposedTable
    rows: Array  # uint64 (n_groups, n_words): a bitset of each group's rows, in the order of `table`
    positives: Array  # int64 (n_groups,): how many of its rows are of the class
    negatives: Array  # int64 (n_groups,): how many are not
    top_groups: Array  # int64 (n_distinct_rows, k): the best groups of each distinct row of the class; -1 is none
    n_nodes: int
    complete_from_count: int | None  # If the search ran out of nodes: the lowest count down to which it is complete.

    def upper_bound(self, group: int) -> list[int]:
        """Return the group's longest antecedent: the items that all its rows hold."""
        rows_by_item = self.table.words.reshape(-1, self.table.n_words)
        rows_without_item = self.rows[group] & ~rows_by_item
        return np.flatnonzero(~rows_without_item.any(axis=1)).tolist()


def find_groups(
    rows: Ragged,
    allowed: Array,
    in_class: Array,
    min_count: int,
    max_nodes: int,
    *,
    min_confidence: float = 0.0,
    k: int = 0,
    by_ccs: bool = False,
    stop_when_covered: float = 0.0,
) -> Groups:
    """Return every group that meets the thresholds; or with `k`, at least the best k groups of each row of the class.

    `allowed` is a mask over item ids, and `in_class` is a mask over rows. Groups are ranked by confidence, or with
    `by_ccs` by CCCS's score. With `k`, the search ends after any pass at or below the support `stop_when_covered`
    that leaves the class covered.
    """
    table = _transpose(rows, allowed, in_class)
    top = _empty_top_groups(table, k)
    pass_counts = {max(min_count, math.ceil(support * table.n_positives)) for support in PASS_SUPPORTS}
    count_to_stop_at = math.ceil(stop_when_covered * table.n_positives)
    groups_by_pass: list[Array] = []
    n_groups = 0
    n_nodes = 0
    known_count = table.n_positives + 1
    complete_from_count = None
    for pass_count in sorted(pass_counts, reverse=True):
        thresholds = GroupThresholds(pass_count, known_count, float(min_confidence), by_ccs)
        new_groups, n_visited = enumerate_rows(table, thresholds, top, n_groups, max_nodes - n_nodes)
        groups_by_pass.append(new_groups)
        n_groups += len(new_groups)
        n_nodes += n_visited
        if n_nodes > max_nodes:
            complete_from_count = known_count
            break
        known_count = pass_count
        if k and pass_count <= count_to_stop_at and _is_class_covered(table, top):
            break
    groups = np.concatenate(groups_by_pass)
    return Groups(
        table=table,
        rows=np.ascontiguousarray(groups[:, :-N_COUNT_COLUMNS]),
        positives=groups[:, POSITIVES].astype(np.int64),
        negatives=groups[:, NEGATIVES].astype(np.int64),
        top_groups=top.group_ids,
        n_nodes=n_nodes,
        complete_from_count=complete_from_count,
    )


def _empty_top_groups(table: TransposedTable, k: int) -> TopGroups:
    shape = (np.count_nonzero(table.weights), k)
    return TopGroups(
        scores=np.full(shape, REJECTED), counts=np.zeros(shape, np.int64), group_ids=np.full(shape, -1, np.int64)
    )


def _is_class_covered(table: TransposedTable, top: TopGroups) -> bool:
    has_confident_group = top.scores[:, 0] > COVERING_CONFIDENCE
    weights = table.weights[: len(has_confident_group)]
    return weights[has_confident_group].sum() >= COVERED_SHARE * table.n_positives


def _transpose(rows: Ragged, allowed: Array, in_class: Array) -> TransposedTable:
    """Return the table of the allowed items, with the rows of the class first."""
    n_items = len(allowed)
    kept_ids = np.where(allowed, np.arange(n_items), -1).astype(np.int32)
    rows = rows.renumber(kept_ids)

    # Sorting brings equal rows together. Empty rows pad the positives to a whole number of words.
    item_lists = rows.to_lists()
    positives = sorted(item_lists[row] for row in np.flatnonzero(in_class))
    negatives = sorted(item_lists[row] for row in np.flatnonzero(~in_class))
    n_class_words = math.ceil(len(positives) / WORD_BITS)
    first_negative = n_class_words * WORD_BITS
    padding: list[list[int]] = [[] for _ in range(first_negative - len(positives))]
    ordered = positives + padding + negatives

    bitsets = make_bitsets(Ragged.from_lists(ordered), np.ones(n_items, bool))
    words = bitsets.words[bitsets.n_words :]  # The first bitset belongs to no item.
    class_words = words.reshape(-1, bitsets.n_words)[:, :n_class_words]
    positives_by_word = np.bitwise_count(class_words).astype(np.int64)
    later_positives = positives_by_word.sum(axis=1, keepdims=True) - positives_by_word.cumsum(axis=1)

    starts_run = [row in (0, first_negative) or items != ordered[row - 1] for row, items in enumerate(ordered)]
    branch_rows = np.flatnonzero(starts_run)
    run_boundaries = np.append(branch_rows, len(ordered))
    positives_before_boundary = np.minimum(run_boundaries, len(positives))
    return TransposedTable(
        words=words,
        n_words=bitsets.n_words,
        n_class_words=n_class_words,
        later_positives=later_positives,
        branch_rows=branch_rows,
        weights=np.diff(positives_before_boundary),
        n_positives=len(positives),
        n_negatives=len(negatives),
        max_row_length=int(rows.lengths.max(initial=0)),
    )


def lower_bounds(item_rows: list[int], all_rows: int, max_bounds: int) -> list[tuple[int, ...]]:
    """Return up to `max_bounds` of a group's lower bounds, the shortest first, as tuples of positions in `item_rows`.

    `item_rows` has the rows of each item of the upper bound, and `all_rows` has all the rows, as the bits of integers.
    A lower bound is a minimal set of those items that covers no more rows than all of them do. Earlier items are
    preferred. The search at each length is limited, so a large group may have shorter bounds than those returned.

    >>> lower_bounds([0b0011, 0b0111, 0b1011], 0b1111, 5)
    [(0,), (1, 2)]
    """
    search = _LowerBoundSearch(item_rows, all_rows)
    if not search.outside_rows:
        return [(item,) for item in range(min(max_bounds, len(item_rows)))]
    greedy_bound = search.greedy_bound()  # So that there is one, however the search is cut short.
    bounds: list[tuple[int, ...]] = []
    for length in range(1, len(item_rows) + 1):
        steps = list(islice(search.steps((), search.outside_rows, length), MAX_STEPS_PER_LENGTH))
        bounds += [bound for bound in steps if bound is not None]
        was_cut_short = len(steps) == MAX_STEPS_PER_LENGTH
        if len(bounds) >= max_bounds or (was_cut_short and length >= len(greedy_bound)):
            break
    shortest_first = sorted({*bounds, greedy_bound}, key=lambda bound: (len(bound), bound))
    return shortest_first[:max_bounds]


class _LowerBoundSearch:
    """Finds minimal sets of items that exclude every row outside a group. Sets of rows are the bits of integers."""

    def __init__(self, item_rows: list[int], all_rows: int) -> None:
        self.item_rows = item_rows
        # Entry i has the rows that hold every item from i on, which none of those items can exclude.
        self.rows_with_all_from = list(accumulate(reversed(item_rows), and_))[::-1]
        group_rows = self.rows_with_all_from[0]
        self.outside_rows = all_rows & ~group_rows

    def still_covered(self, items: Iterable[int]) -> int:
        """Return the rows outside the group that hold all these items."""
        rows = self.outside_rows
        for item in items:
            rows &= self.item_rows[item]
        return rows

    def greedy_bound(self) -> tuple[int, ...]:
        """Return one lower bound: keep adding the item that excludes the most rows, then drop any needless item."""
        chosen: list[int] = []
        covered = self.outside_rows
        while covered:
            n_still_covered = [(covered & rows).bit_count() for rows in self.item_rows]
            best_item = n_still_covered.index(min(n_still_covered))
            chosen.append(best_item)
            covered &= self.item_rows[best_item]
        for item in chosen[::-1]:
            if not self.still_covered(set(chosen) - {item}):
                chosen.remove(item)
        return tuple(sorted(chosen))

    def steps(self, prefix: tuple[int, ...], covered: int, length: int) -> Iterator[tuple[int, ...] | None]:
        """Search depth first for the lower bounds of this length that start with `prefix`.

        `covered` is `still_covered(prefix)`. Each step yields a bound or None, so that the caller can limit the steps.
        """
        first_item = prefix[-1] + 1 if prefix else 0
        for item in range(first_item, len(self.item_rows)):
            if covered & self.rows_with_all_from[item]:
                return
            extended = (*prefix, item)
            remaining = covered & self.item_rows[item]
            if len(extended) == length:
                yield extended if not remaining and self._is_minimal(extended) else None
            else:
                yield None
                if remaining and remaining != covered:
                    yield from self.steps(extended, remaining, length)

    def _is_minimal(self, items: tuple[int, ...]) -> bool:
        """Return whether each item is needed. The last one is, or the search would not have added it."""
        return all(self.still_covered(set(items) - {item}) for item in items[:-1])
