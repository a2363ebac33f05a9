"""The lattice of frequent itemsets, in which each itemset is linked to its immediate subsets.

A rule needs the counts of an itemset and of two of its subsets. In the lattice these are found by following links,
with no hash table. An itemset is known by its number there, and is also called a node.
"""

from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.data.partitioned_baskets import AnyBaskets
from core.data.ragged import Ragged
from core.kernels import Array, int64, kernel
from core.kernels.trie import find_child
from core.mining.counting import count_itemsets
from core.mining.space import Level

EMPTY_ITEMSET = 0  # The first node. Its count is the number of baskets.


class Lattice(NamedTuple):
    """Itemsets in order of length and then of their items. Every subset of a member is a member.

    The itemsets also form a prefix tree: a node's parent is the itemset without its last item.
    """

    offsets: Array  # int64 (n_nodes + 1,): node v has the entries offsets[v]:offsets[v + 1]
    items: Array  # int32 (n_entries,): item ids, ascending within a node
    counts: Array  # int32 (n_nodes,)
    links: Array  # int32 (n_entries,): the node that is left when the entry's item is removed
    last_items: Array  # int32 (n_nodes,)
    first_child: Array  # int32 (n_nodes + 1,): the children of node v are first_child[v]:first_child[v + 1]

    @property
    def itemsets(self) -> Ragged:
        return Ragged(self.offsets, self.items)


def sort_level(level: Level) -> Level:
    """Return the level in lexicographic order. The items within each itemset are first sorted in place."""
    level.items.sort(axis=1)
    n_items = int(level.items.max(initial=0)) + 1
    order = _lexicographic_order(level.items, n_items)
    return Level(level.items.take(order, axis=0), level.counts[order])


def add_unanchored(levels: list[Level], anchors: Array, baskets: AnyBaskets, budget: Budget) -> None:
    """Count the subsets that an anchored search left out, and add them to `levels`.

    An anchored search finds only the itemsets that hold one of the `anchors`, a mask over item ids. The lattice also
    needs what is left of such an itemset without its only anchor.
    """
    subsets_by_level = [_subsets_without_anchor(level, anchors) for level in levels[1:]]
    all_subsets = Ragged.concat([Ragged.from_matrix(subsets) for subsets in subsets_by_level])
    counts = count_itemsets(baskets, all_subsets, budget)
    start = 0
    for i, subsets in enumerate(subsets_by_level):
        stop = start + len(subsets)
        levels[i] = Level(np.vstack([levels[i].items, subsets]), np.append(levels[i].counts, counts[start:stop]))
        start = stop


def _subsets_without_anchor(level: Level, anchors: Array) -> Array:
    """Return the distinct itemsets, one to a row, that are left when the level's itemsets lose their only anchor."""
    other_items = level.items[:, 1:]  # The search puts an anchor first.
    has_second_anchor = anchors[other_items].any(axis=1)
    subsets = np.ascontiguousarray(other_items[~has_second_anchor])
    no_counts = np.zeros(len(subsets), np.int32)
    subsets = sort_level(Level(subsets, no_counts)).items
    differs_from_previous = (np.diff(subsets, axis=0, prepend=-1) != 0).any(axis=1)
    return subsets[differs_from_previous]


def build_lattice(levels: list[Level], n_rows: int, budget: Budget) -> Lattice:
    """Return the lattice of the levels' itemsets. It empties `levels`, so that the itemsets are not held twice."""
    levels[:] = budget.map(sort_level, levels, "sorting itemsets")
    levels.insert(0, Level(items=np.empty((1, 0), np.int32), counts=np.array([n_rows], np.int32)))  # The empty itemset.
    level_sizes = [len(level.counts) for level in levels]
    lengths = np.repeat(np.arange(len(levels)), level_sizes)
    items = np.concatenate([level.items.ravel() for level in levels])
    counts = np.concatenate([level.counts for level in levels])
    levels.clear()
    offsets = Ragged.from_lengths(lengths, items).offsets
    links, last_items, first_child = _link_subsets(offsets, items)
    return Lattice(offsets, items, counts, links, last_items, first_child)


@kernel
def _lexicographic_order(rows: Array, n_values: int) -> Array:
    """Return the positions (int32, (n_rows,)) that sort `rows` (int32, (n_rows, length)), of values below `n_values`.

    This is a radix sort: a stable counting sort by each column, from the last to the first.
    """
    n_rows, length = rows.shape
    order = np.empty(n_rows, np.int32)
    for row in range(n_rows):
        order[row] = row
    next_order = np.empty(n_rows, np.int32)
    keys = np.empty(n_rows, np.uint32)
    for column in range(length - 1, -1, -1):
        bucket_starts = np.zeros(n_values + 1, np.int64)
        for row in range(n_rows):
            keys[row] = rows[row, column]
            bucket_starts[keys[row] + 1] += 1
        for value in range(n_values):
            bucket_starts[value + 1] += bucket_starts[value]
        for sorted_row in order:
            key = keys[np.uint32(sorted_row)]
            next_order[np.uint64(bucket_starts[key])] = sorted_row
            bucket_starts[key] += 1
        order, next_order = next_order, order
    return order


@kernel
def _link_subsets(offsets: Array, items: Array) -> tuple[Array, Array, Array]:
    """Return a lattice's `links`, `last_items` and `first_child`. `Lattice` gives the shapes of all five arrays."""
    n_nodes = len(offsets) - 1
    links = np.empty(len(items), np.int32)
    last_items = np.zeros(n_nodes, np.int32)
    first_child = np.empty(n_nodes + 1, np.int32)
    first_child[EMPTY_ITEMSET] = 1
    parent = EMPTY_ITEMSET
    for node in range(1, n_nodes):
        # Parents come in the same order as their children, so one pass finds them all.
        while not _is_parent(offsets, items, int64(parent), node):
            parent += 1
            first_child[parent] = node
        start = offsets[node]
        last_position = offsets[node + 1] - start - 1
        last_items[node] = items[start + last_position]
        links[start + last_position] = parent
        # To remove any other item, remove it from the parent and then add the last item again.
        for position in range(last_position):
            parent_subset = int64(links[offsets[parent] + position])
            links[start + position] = find_child(parent_subset, last_items[node], first_child, last_items)
    first_child[parent + 1 :] = n_nodes
    return links, last_items, first_child


@kernel
def _is_parent(offsets: Array, items: Array, parent: int, node: int) -> bool:
    """Return whether `parent` is `node` without its last item. The arrays are those of a `Lattice`."""
    parent_start = offsets[parent]
    node_start = offsets[node]
    parent_length = offsets[parent + 1] - parent_start
    is_prefix = parent_length == offsets[node + 1] - node_start - 1
    position = parent_length - 1  # Neighbours most often differ at the end.
    while is_prefix and position >= 0:
        is_prefix = items[parent_start + position] == items[node_start + position]
        position -= 1
    return is_prefix
