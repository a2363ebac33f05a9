"""Itemsets that know their subsets, so that a rule's counts are found by following links."""

from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.kernels import Array, int64, kernel
from core.kernels.trie import find_child
from core.mining.counting import count_itemsets
from core.mining.space import Level


class Lattice(NamedTuple):
    """Itemsets by length, then by their items, from the empty one. Every subset of a member is a member."""

    offsets: Array
    items: Array
    counts: Array
    links: Array  # beside each of an itemset's items: the itemset without it
    last_items: Array
    first_child: Array  # an itemset's children add one later item

    @property
    def itemsets(self) -> Ragged:
        return Ragged(self.offsets, self.items)


def sort_level(level: Level) -> Level:
    """Each row's items in order, and the rows in order."""
    level.items.sort(axis=1)
    order = _lexicographic_order(level.items, int(level.items.max(initial=0)) + 1)
    return Level(level.items.take(order, axis=0), level.counts[order])


def add_unanchored(levels: list[Level], anchors: Array, baskets: Baskets, budget: Budget) -> None:
    """Add the subsets that an anchored search left out: what is left of an itemset without its only anchor."""
    rests = []
    for level in levels[1:]:
        rest = level.items[~anchors[level.items[:, 1:]].any(axis=1), 1:]
        rest = sort_level(Level(np.ascontiguousarray(rest), np.zeros(len(rest), np.int32))).items
        rests.append(rest[(np.diff(rest, axis=0, prepend=-1) != 0).any(axis=1)])
    counts = count_itemsets(baskets, Ragged.concat([Ragged.from_matrix(rest) for rest in rests]), budget)
    for position, rest in enumerate(rests):
        level = levels[position]
        levels[position] = Level(np.vstack([level.items, rest]), np.append(level.counts, counts[: len(rest)]))
        counts = counts[len(rest) :]


def build_lattice(levels: list[Level], n_rows: int, budget: Budget) -> Lattice:
    """Empties `levels`, so that the itemsets are not held twice."""
    levels[:] = budget.map(sort_level, levels, "sorting itemsets")
    lengths = np.repeat(np.arange(len(levels) + 1), [1, *(len(level.counts) for level in levels)])
    items = np.concatenate([np.empty(0, np.int32), *(level.items.ravel() for level in levels)])
    counts = np.concatenate([np.array([n_rows], np.int32), *(level.counts for level in levels)])
    levels.clear()
    offsets = Ragged.from_lengths(lengths, items).offsets
    return Lattice(offsets, items, counts, *_link(offsets, items))


@kernel
def _lexicographic_order(rows: Array, n_values: int) -> Array:
    """A counting sort by each column, from the last."""
    order, spare = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        order[row] = row
    keys = np.empty(len(rows), np.uint32)
    for column in range(rows.shape[1] - 1, -1, -1):
        starts = np.zeros(n_values + 1, np.int64)
        for row in range(len(rows)):
            keys[row] = rows[row, column]
            starts[keys[row] + 1] += 1
        for value in range(n_values):
            starts[value + 1] += starts[value]
        for moved in order:
            key = keys[np.uint32(moved)]
            spare[np.uint64(starts[key])] = moved
            starts[key] += 1
        order, spare = spare, order
    return order


@kernel
def _link(offsets: Array, items: Array) -> tuple[Array, Array, Array]:
    size = len(offsets) - 1
    links, last_items = np.empty(len(items), np.int32), np.zeros(size, np.int32)
    first_child = np.empty(size + 1, np.int32)
    first_child[0], parent = 1, 0
    for node in range(1, size):
        start, length = offsets[node], offsets[node + 1] - offsets[node]
        # Parents come in their children's order, so one pass finds them all.
        while True:
            position = length - 2 if offsets[parent + 1] - offsets[parent] == length - 1 else length
            while 0 <= position < length and items[offsets[parent] + position] == items[start + position]:
                position -= 1
            if position < 0:
                break
            parent += 1
            first_child[parent] = node
        last_items[node] = items[start + length - 1]
        links[start + length - 1] = parent
        for position in range(length - 1):
            links[start + position] = find_child(
                int64(links[offsets[parent] + position]), last_items[node], first_child, last_items
            )
    first_child[parent + 1 :] = size
    return links, last_items, first_child
