"""Itemsets as prefix trees, one for each root item, written in preorder.

That takes ten bytes an itemset, and there are no pointers to fix when a subtree is copied. For example, the itemsets
{a}, {a, b}, {a, b, c} and {a, c} are four nodes with the lengths 1, 2, 3, 2 and the items a, b, c, c.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.data.ragged import Ragged
from core.errors import LimitExceeded
from core.kernels import Array, int64, kernel
from core.kernels.projection import VerticalIndex, Workspace
from core.mining.space import FEWER_ITEMSETS, MAX_LENGTH, Level, SearchSpace
from core.mining.threads import PerThread, ResultCounter

FULL = -1  # what a search returns in place of a tree's end when the tree does not fit

# Pages of memory cost nothing until they are written, so ample room is cheaper than growing by copying.
_FIRST_CAPACITY = 1 << 22
_GROWTH_FACTOR = 8
_MAX_NODES_PER_ITEMSET = 4  # nodes that only lead to closed itemsets take room too


class Block(NamedTuple):
    """Whole trees. A node's itemset is its own rank and those of the latest nodes of each smaller length."""

    lengths: Array  # uint16, n_nodes
    ranks: Array  # int32, n_nodes
    counts: Array  # int32, n_nodes; 0 marks a node that is no result itself, but only on the way to others

    @staticmethod
    def empty(capacity: int) -> "Block":
        """Return room for so many nodes, with nothing written yet."""
        return Block(np.empty(capacity, np.uint16), np.empty(capacity, np.int32), np.empty(capacity, np.int32))

    def slice(self, start: int, stop: int | None = None) -> "Block":
        """Return a view of a range of the nodes."""
        return Block(self.lengths[start:stop], self.ranks[start:stop], self.counts[start:stop])


@dataclass(frozen=True)
class Forest:
    """The result of a depth-first search: its trees, in the order of their roots."""

    blocks: list[Block]
    n_itemsets: int

    def flatten(self, item_ids: Array, budget: Budget) -> tuple[Ragged, Array]:
        """Return the itemsets in the trees' order, and their counts (int64). `item_ids` (int32) is indexed by rank."""
        sizes = np.array([_measure(block) for block in self.blocks], np.int64).reshape(-1, 2)
        first_rows, first_entries = (sizes.cumsum(axis=0) - sizes).T
        n_rows, n_entries = sizes.sum(axis=0)
        itemsets = Ragged(np.zeros(n_rows + 1, np.int64), np.empty(n_entries, np.int32))
        counts = np.empty(n_rows, np.int64)

        def write_block(i: int) -> None:
            _write_lists(self.blocks[i], item_ids, first_rows[i], first_entries[i], itemsets, counts)

        budget.map(write_block, range(len(self.blocks)), "listing itemsets")
        return itemsets, counts

    def levels(self, budget: Budget) -> list[Level]:
        """Return the itemsets by length, from 1 on. Each row holds ranks, and begins with its root."""
        longest = max((int(block.lengths.max()) for block in self.blocks), default=0)
        lengths = np.arange(longest + 1)
        # The number of itemsets of each length in each block.
        block_sizes = np.zeros((len(self.blocks), longest + 1), np.int64)
        for i, block in enumerate(self.blocks):
            block_sizes[i] = np.bincount(block.lengths[block.counts > 0], minlength=longest + 1)
        rows_in_earlier_blocks = block_sizes.cumsum(axis=0) - block_sizes

        # All levels share two flat arrays, in which each block has its own ranges to fill.
        level_rows = block_sizes.sum(axis=0)
        level_entries = level_rows * lengths
        row_ends = level_rows.cumsum()
        entry_ends = level_entries.cumsum()
        row_starts = row_ends - level_rows
        entry_starts = entry_ends - level_entries
        counts = np.empty(level_rows.sum(), np.int32)
        entries = np.empty(level_entries.sum(), np.int32)

        def write_block(i: int) -> None:
            next_row = row_starts + rows_in_earlier_blocks[i]
            next_entry = entry_starts + rows_in_earlier_blocks[i] * lengths
            _write_levels(self.blocks[i], next_row, next_entry, counts, entries)

        budget.map(write_block, range(len(self.blocks)), "listing itemsets")
        return [
            Level(
                items=entries[entry_starts[length] : entry_ends[length]].reshape(-1, length),
                counts=counts[row_starts[length] : row_ends[length]],
            )
            for length in range(1, longest + 1)
        ]


# search(first root, end of roots, workspace, out) writes the trees of as many roots as fit in `out`. It returns the
# first root that it left undone, the number of nodes that it wrote, and how many of those are itemsets.
Search = Callable[[int, int, Workspace, Block], tuple[int, int, int]]


class _PerThreadBlock(PerThread):
    """A thread's workspace, and the room that is left in the block of `capacity` nodes that it is writing."""

    def __init__(self, index: VerticalIndex, capacity: int) -> None:
        super().__init__(index)
        self.start_block(capacity)

    def start_block(self, capacity: int) -> None:
        self.capacity = capacity
        self.unused = Block.empty(capacity)


def grow_forest(space: SearchSpace, search: Search, budget: Budget) -> Forest:
    """Run a search over every root, on threads. A root whose tree does not fit is searched again with more room."""
    max_nodes = _MAX_NODES_PER_ITEMSET * budget.max_results + len(space.item_ids)
    per_thread = _PerThreadBlock(space.index, capacity=min(_FIRST_CAPACITY, max_nodes))
    counter = ResultCounter(budget, "itemsets", FEWER_ITEMSETS)

    def search_range(roots: tuple[int, int]) -> list[Block]:
        root, stop = roots
        blocks = []
        while True:
            root, n_nodes, n_itemsets = search(root, stop, per_thread.workspace, per_thread.unused)
            if n_nodes:
                blocks.append(per_thread.unused.slice(0, n_nodes))
                per_thread.unused = per_thread.unused.slice(n_nodes)
            counter.add(n_itemsets)
            if root == stop:
                return blocks
            if len(per_thread.unused.ranks) >= max_nodes:
                raise LimitExceeded(
                    f"There are more than {budget.max_results:,} itemsets (max_results). {FEWER_ITEMSETS}."
                )
            per_thread.start_block(min(_GROWTH_FACTOR * per_thread.capacity, max_nodes))

    blocks_by_range = budget.map(search_range, split_range(0, space.n_roots), "searching itemsets")
    return Forest([block for blocks in blocks_by_range for block in blocks], counter.total)


@kernel
def _measure(block: Block) -> tuple[int, int]:
    """Return the number of itemsets in the block, and the sum of their lengths."""
    n_itemsets = 0
    n_entries = 0
    for node in range(len(block.counts)):
        is_itemset = block.counts[node] > 0
        n_itemsets += is_itemset
        n_entries += is_itemset * int64(block.lengths[node])
    return n_itemsets, n_entries


@kernel
def _write_lists(block: Block, item_ids: Array, row: int, entry: int, itemsets: Ragged, counts: Array) -> None:
    """Write the block's itemsets to `itemsets` and `counts` (int64), from this row and this entry on."""
    offsets, values = itemsets
    path = np.empty(MAX_LENGTH, np.int32)
    for node in range(len(block.ranks)):
        length = int64(block.lengths[node])
        path[length - 1] = item_ids[block.ranks[node]]
        if block.counts[node]:
            for position in range(length):
                values[np.uint64(entry + position)] = path[position]
            entry += length
            counts[row] = block.counts[node]
            row += 1
            offsets[row] = entry


@kernel
def _write_levels(block: Block, next_row: Array, next_entry: Array, counts: Array, entries: Array) -> None:
    """Write the count of each of the block's itemsets to `counts` (int32), and its ranks to `entries` (int32).

    `next_row` and `next_entry` (int64, longest + 1) say where the next itemset of each length goes, and are advanced.
    """
    path = np.empty(len(next_row), np.int32)
    for node in range(len(block.ranks)):
        length = np.int64(block.lengths[node])
        path[length - 1] = block.ranks[node]
        if block.counts[node]:
            counts[next_row[length]] = block.counts[node]
            for position in range(length):
                entries[next_entry[length] + position] = path[position]
            next_row[length] += 1
            next_entry[length] += length
