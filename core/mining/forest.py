"""Itemsets as prefix trees written in preorder: ten bytes an itemset, and no pointers to fix when a block is moved."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.errors import LimitExceeded
from core.kernels import Array, kernel
from core.kernels.projection import Workspace, new_workspace
from core.mining.space import FEWER_ITEMSETS, Level, SearchSpace

FULL = -1  # what a search returns for its end when the root's tree does not fit


class Block(NamedTuple):
    """Whole trees. A node's itemset is its own rank and those of the latest nodes of each smaller length."""

    lengths: Array  # uint16
    ranks: Array  # int32
    counts: Array  # int32; 0 marks a node that is only on the way to others

    def cut(self, start: int, stop: int | None = None) -> "Block":
        return Block(self.lengths[start:stop], self.ranks[start:stop], self.counts[start:stop])


@dataclass(frozen=True)
class Forest:
    blocks: list[Block]
    n_itemsets: int

    def levels(self, budget: Budget) -> list[Level]:
        """The itemsets by length, from 1 on. Each row begins with its root."""
        longest = max((int(block.lengths.max()) for block in self.blocks), default=0)
        sizes = np.zeros((len(self.blocks) + 1, longest + 1), np.int64)
        for row, block in enumerate(self.blocks, 1):
            sizes[row] = np.bincount(block.lengths[block.counts > 0], minlength=longest + 1)
        before, totals, lengths = sizes.cumsum(axis=0), sizes.sum(axis=0), np.arange(longest + 1)
        row_starts, entry_starts = totals.cumsum() - totals, (totals * lengths).cumsum() - totals * lengths
        entries, counts = np.empty((totals * lengths).sum(), np.int32), np.empty(totals.sum(), np.int32)

        def unfold(number: int) -> None:
            cursors = row_starts + before[number], entry_starts + before[number] * lengths
            _unfold(self.blocks[number], *cursors, counts, entries)

        budget.map(unfold, range(len(self.blocks)), "listing itemsets")
        return [
            Level(
                entries[entry_starts[k] : entry_starts[k] + totals[k] * k].reshape(-1, k),
                counts[row_starts[k] : row_starts[k] + totals[k]],
            )
            for k in range(1, longest + 1)
        ]


# search(first root, end of roots, scratch, out) writes the trees of as many roots as fit, and returns the first root
# that it left, the nodes that it wrote, and how many of them are itemsets.
Search = Callable[[int, int, Workspace, Block], tuple[int, int, int]]


def grow_forest(space: SearchSpace, search: Search, budget: Budget) -> Forest:
    """Run a search over every root, on threads."""
    local = threading.local()
    found: list[int] = []
    # Nodes that only lead to closed itemsets take room too.
    most_nodes = 4 * budget.max_results + len(space.item_ids)

    def grow(roots: tuple[int, int]) -> list[Block]:
        if not hasattr(local, "out"):
            local.workspace, local.room = new_workspace(space.index), min(1 << 22, most_nodes)
            local.out = _empty_block(local.room)
        root, stop = roots
        blocks = []
        while True:
            root, n_nodes, n_itemsets = search(root, stop, local.workspace, local.out)
            if n_nodes:
                blocks.append(local.out.cut(0, n_nodes))
                local.out = local.out.cut(n_nodes)
            found.append(n_itemsets)
            budget.check(sum(found), "itemsets", FEWER_ITEMSETS)
            if root == stop:
                return blocks
            if len(local.out.ranks) >= most_nodes:
                raise LimitExceeded(
                    f"There are more than {budget.max_results:,} itemsets (max_results). {FEWER_ITEMSETS}."
                )
            # Pages cost nothing until they are written, so ample room is cheaper than growing by copying.
            local.room = min(8 * local.room, most_nodes)
            local.out = _empty_block(local.room)

    parts = budget.map(grow, split_range(0, space.n_roots), "searching itemsets")
    return Forest([block for part in parts for block in part], sum(found))


def _empty_block(size: int) -> Block:
    return Block(np.empty(size, np.uint16), np.empty(size, np.int32), np.empty(size, np.int32))


@kernel
def _unfold(block: Block, next_row: Array, next_entry: Array, counts: Array, entries: Array) -> None:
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
