"""Rule groups: all the rules for a class whose antecedents hold for the same rows (Cong and others, 2004).

A group has one longest antecedent, its upper bound, and some shortest ones, its lower bounds.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, islice
from operator import and_

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array
from core.mining.bitsets import make_bitsets
from core.mining.row_kernel import Lists, Transposed, Wanted, enumerate_rows

# The shares of a class that the search goes down by, so that a budget cuts off only the smallest groups.
SUPPORTS = (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0)
STEPS_FOR_A_LENGTH = 5000  # of the search for lower bounds, whose number can be exponential


@dataclass(frozen=True)
class Groups:
    """One class's groups. Their rows are bitsets in the order of `data`."""

    data: Transposed
    rows: Array
    hits: Array
    misses: Array
    lists: Array  # for each distinct row of the class, its best groups in order; -1 is none
    n_nodes: int
    whole_from: int | None  # if the budget ran out: the least count that was searched in full

    def upper_bound(self, group: int) -> list[int]:
        by_item = self.data.words.reshape(-1, self.data.n_words)
        return np.flatnonzero(~(self.rows[group] & ~by_item).any(axis=1)).tolist()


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
    """Every group that meets the thresholds; or with `k`, at least each row's best k.

    From the support `stop_when_covered` down, it ends once nine rows in ten have a group that is mostly right.
    """
    data = _transpose(rows, allowed, in_class)
    shape = np.count_nonzero(data.weights), k
    lists = Lists(np.full(shape, -1.0), np.zeros(shape, np.int64), np.full(shape, -1, np.int64))
    parts: list[Array] = []
    n_nodes, known, whole_from = 0, data.n_class + 1, None
    for count in sorted({max(min_count, math.ceil(share * data.n_class)) for share in SUPPORTS}, reverse=True):
        wanted = Wanted(count, known, float(min_confidence), by_ccs)
        found, n_tried = enumerate_rows(data, wanted, lists, sum(map(len, parts)), max_nodes - n_nodes)
        parts.append(found)
        if (n_nodes := n_nodes + n_tried) > max_nodes:
            whole_from = known
            break
        known = count
        may_stop = k and count <= math.ceil(stop_when_covered * data.n_class)
        if may_stop and data.weights[: shape[0]] @ (lists.merits[:, 0] > 0.5) >= 0.9 * data.n_class:
            break
    found = np.concatenate(parts)
    hits, misses = found[:, -2:].T.astype(np.int64)
    return Groups(data, np.ascontiguousarray(found[:, :-2]), hits, misses, lists.groups, n_nodes, whole_from)


def _transpose(rows: Ragged, allowed: Array, in_class: Array) -> Transposed:
    rows = rows.renumber(np.where(allowed, np.arange(len(allowed)), -1).astype(np.int32))
    lists, n_class = rows.to_lists(), int(in_class.sum())
    inside, outside = (sorted(lists[row] for row in np.flatnonzero(mask)) for mask in (in_class, ~in_class))
    ordered = inside + [[]] * (-n_class % 64) + outside
    n_class_words = (n_class + 63) // 64
    words, _, n_words = make_bitsets(Ragged.from_lists(ordered), np.ones(len(allowed), bool))
    words = words[n_words:]
    counts = np.bitwise_count(words.reshape(-1, n_words)[:, :n_class_words]).astype(np.int64)
    later = counts.sum(axis=1, keepdims=True) - counts.cumsum(axis=1)
    is_first = [row in (0, 64 * n_class_words) or items != ordered[row - 1] for row, items in enumerate(ordered)]
    positions = np.flatnonzero(is_first)
    weights = np.diff(np.minimum(np.append(positions, len(ordered)), n_class))
    longest = int(rows.lengths.max(initial=0))
    return Transposed(words, n_words, n_class_words, later, positions, weights, n_class, len(outside), longest)


def lower_bounds(holders: list[int], everyone: int, most: int) -> list[tuple[int, ...]]:
    """The shortest minimal sets of positions in `holders` that have no more rows in common than all of them have.

    Rows are the bits of an integer. Earlier positions are preferred.

    >>> lower_bounds([0b0011, 0b0111, 0b1011], 0b1111, 5)
    [(0,), (1, 2)]
    """
    outside = everyone & ~reduce(and_, holders)
    if not outside:
        return [(position,) for position in range(min(most, len(holders)))]
    unshakable = list(accumulate(reversed(holders), and_))[::-1]  # the rows that all from here on hold for

    def left_by(positions: Iterable[int]) -> int:
        return reduce(and_, (holders[position] for position in positions), outside)

    def extend(chosen: tuple[int, ...], left: int, length: int) -> Iterator[tuple[int, ...] | None]:
        """Yields None for each step that finds nothing."""
        for position in range(chosen[-1] + 1 if chosen else 0, len(holders)):
            if left & unshakable[position]:
                return
            longer, rest = (*chosen, position), left & holders[position]
            is_bound = len(longer) == length and not rest and all(left_by(set(longer) - {p}) for p in chosen)
            yield longer if is_bound else None
            if rest and rest != left and len(longer) < length:
                yield from extend(longer, rest, length)

    greedy: list[int] = []
    while left := left_by(greedy):
        greedy.append(min(range(len(holders)), key=lambda position: (left & holders[position]).bit_count()))
    for position in greedy[::-1]:
        if not left_by(set(greedy) - {position}):
            greedy.remove(position)
    found: list[tuple[int, ...]] = []
    for length in range(1, len(holders) + 1):
        steps = list(islice(extend((), outside, length), STEPS_FOR_A_LENGTH))
        found += [bound for bound in steps if bound]
        if len(found) >= most or (len(steps) == STEPS_FOR_A_LENGTH and length >= len(greedy)):
            break
    return sorted({*found, tuple(sorted(greedy))}, key=lambda bound: (len(bound), bound))[:most]
