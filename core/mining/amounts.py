"""What itemsets are worth: the sum of their own items' amounts, over the baskets that hold all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.data.partitioned_baskets import AnyBaskets
from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.projection import WORD_BITS
from core.rules.ruleset import NEGATIONS, Rules

_BLOCK_WORDS = 4
_BLOCK_BASKETS = _BLOCK_WORDS * WORD_BITS  # these are summed at a time, so that memory does not grow with the baskets
_MAX_TASKS = 32


@dataclass(frozen=True, eq=False)
class BasketAmounts:
    """What each basket paid for each of its items.

    An amount is held as a whole number of small units, such as cents, so that a sum has no rounding error.
    """

    baskets: Baskets
    units: Array  # float64, beside `baskets.items.values`; a weighted basket's are those of all its copies

    def units_by_item(self) -> Array:
        return np.bincount(self.baskets.items.values, self.units, minlength=len(self.baskets.names))

    def units_of_itemsets(self, itemsets: Ragged, budget: Budget) -> Array:
        n_items = len(self.baskets.names)
        # An itemset's root is its rarest item. Those with the same root are summed together, in that item's baskets.
        roots = _rarest_items(itemsets, self.baskets.item_counts())
        by_root = Ragged.from_pairs(roots, np.arange(itemsets.size), n_items)
        data = _Data(self.baskets.items, self.units, self.baskets.tidlists)
        sums = np.zeros(itemsets.size)

        def sum_range(root_range: tuple[int, int]) -> None:
            start, stop = root_range
            _sum_roots(data, itemsets, by_root, start, stop, sums)

        budget.map(sum_range, split_range(0, n_items, max_ranges=_MAX_TASKS), "adding up amounts")
        return sums

    def units_paid(self, positions: Array, items: Sequence[int]) -> Array:
        """Return what each of the baskets at these positions paid for any of these items."""
        entries = self.baskets.items.find(np.repeat(positions, len(items)), np.tile(items, len(positions)))
        return np.where(entries >= 0, self.units[entries], 0).reshape(-1, len(items)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Amounts:
    """The amounts of all the baskets, which may be in several partitions."""

    partitions: Partitions[BasketAmounts]
    units_per_amount: int
    n_rows: int
    mean_by_item: Array  # float64, n_items: what a basket that holds the item pays for it on average

    @staticmethod
    def of(partitions: Partitions[BasketAmounts], units_per_amount: int, baskets: AnyBaskets) -> "Amounts":
        totals = partitions.total("adding up amounts", BasketAmounts.units_by_item)
        mean_by_item = totals / np.maximum(1, baskets.item_counts()) / units_per_amount
        return Amounts(partitions, units_per_amount, len(baskets), mean_by_item)

    def of_itemsets(self, itemsets: Ragged, budget: Budget) -> Array:
        """Return the amount of each itemset (float64, n_itemsets). None may be empty, and an item may be in it once."""
        units = self.partitions.total("adding up amounts", lambda part: part.units_of_itemsets(itemsets, budget))
        return units / self.units_per_amount

    def add_to(self, rules: Rules, is_class: Array, budget: Budget) -> Rules:
        """Return the rules with the columns `amount` and `opportunity`."""
        amounts = self.of_itemsets(rules.antecedents.union(rules.consequents), budget)
        for name in NEGATIONS:
            if name in rules.columns:
                amounts[rules.columns[name]] = np.nan  # the rule is about items that were not bought
        return self.with_amounts(rules, amounts, is_class)

    def with_amounts(self, rules: Rules, amounts: Array, is_class: Array) -> Rules:
        """Return the rules with these amounts, and with their `opportunity`, which is undefined for a class."""
        counts = rules.counts(self.n_rows)
        mean_by_item = np.where(is_class, np.nan, self.mean_by_item)
        consequents = rules.consequents
        mean_amounts = np.bincount(consequents.row_ids, mean_by_item[consequents.values], minlength=len(rules))
        confidence = counts.both / np.maximum(1, counts.antecedent)
        opportunity = np.round(counts.antecedent_only * confidence * mean_amounts, 2)
        return rules.with_columns(amount=amounts, opportunity=opportunity)


class _Data(NamedTuple):
    baskets: Ragged
    units: Array  # float64, beside `baskets.values`
    tidlists: Ragged  # for each item, the baskets that hold it


@kernel
def _rarest_items(itemsets: Ragged, item_counts: Array) -> Array:
    """Return each itemset's item with the lowest count (int32, n_itemsets)."""
    offsets, items = itemsets
    rarest = np.empty(len(offsets) - 1, np.int32)
    for row in range(len(rarest)):
        rarest[row] = items[offsets[row]]
        for entry in range(offsets[row] + 1, offsets[row + 1]):
            if item_counts[items[entry]] < item_counts[rarest[row]]:
                rarest[row] = items[entry]
    return rarest


@kernel
def _sum_roots(data: _Data, itemsets: Ragged, by_root: Ragged, start: int, stop: int, sums: Array) -> None:
    """Write to `sums` (float64, n_itemsets) the units of the itemsets whose roots are the items start:stop."""
    offsets, items = itemsets
    slots = np.zeros(len(by_root.offsets) - 1, np.int64)  # by item; slot 0 takes the items that no itemset needs
    for root in range(start, stop):
        rows = by_root.values[by_root.offsets[root] : by_root.offsets[root + 1]]
        if not len(rows):
            continue
        n_slots = 1
        for row in rows:
            for entry in range(offsets[row], offsets[row + 1]):
                if not slots[items[entry]]:
                    slots[items[entry]] = n_slots
                    n_slots += 1

        bitsets = np.empty((n_slots, _BLOCK_WORDS), np.uint64)
        units = np.empty((n_slots, _BLOCK_BASKETS))
        tidlist = data.tidlists.values[data.tidlists.offsets[root] : data.tidlists.offsets[root + 1]]
        for block_start in range(0, len(tidlist), _BLOCK_BASKETS):
            _fill_block(data, tidlist[block_start : block_start + _BLOCK_BASKETS], slots, bitsets, units)
            _sum_block(itemsets, rows, slots, bitsets, units, sums)

        for row in rows:
            for entry in range(offsets[row], offsets[row + 1]):
                slots[items[entry]] = 0


@kernel
def _fill_block(data: _Data, block: Array, slots: Array, bitsets: Array, units: Array) -> None:
    """For each slot, write which of the `block`'s baskets hold its item, and what they paid for it.

    `bitsets` is uint64 (n_slots, _BLOCK_WORDS), and `units` is float64 (n_slots, _BLOCK_BASKETS).
    """
    offsets, items = data.baskets
    bitsets[:] = 0
    for position in range(len(block)):
        bit = np.uint64(1) << np.uint64(position % WORD_BITS)
        for entry in range(offsets[block[position]], offsets[block[position] + 1]):
            slot = np.uint64(slots[np.uint32(items[np.uint64(entry)])])
            bitsets[slot, position // WORD_BITS] |= bit
            units[slot, position] = data.units[np.uint64(entry)]


@kernel
def _sum_block(itemsets: Ragged, rows: Array, slots: Array, bitsets: Array, units: Array, sums: Array) -> None:
    """Add to `sums` the units of the itemsets `rows` in one block. The last three arrays are as in the callers."""
    offsets, items = itemsets
    for row in rows:
        total = 0.0
        for word in range(_BLOCK_WORDS):
            common = ~np.uint64(0)
            for entry in range(offsets[row], offsets[row + 1]):
                common &= bitsets[slots[items[entry]], word]
            for entry in range(offsets[row], offsets[row + 1]):
                slot = np.uint64(slots[items[entry]])
                remaining = common
                while remaining:
                    total += units[slot, np.uint64(word * WORD_BITS) + trailing_zeros(remaining)]
                    remaining &= remaining - np.uint64(1)
        sums[row] += total
