"""Counting given itemsets and rules, frequent or not, in a set of baskets."""

from functools import partial

import numpy as np

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.data.partitioned_baskets import AnyBaskets, partitions_of
from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.bits import intersect
from core.kernels.projection import VerticalIndex, Workspace, new_workspace, plan_bitsets, project
from core.mining.space import make_space, ranks_by_item
from core.rules.ruleset import COUNTS, NEGATIONS, Rules

_MAX_TASKS = 16  # each task allocates a workspace of its own


def count_itemsets(baskets: AnyBaskets, itemsets: Ragged, budget: Budget) -> Array:
    """Return how many baskets hold each itemset (int32, n_itemsets)."""
    lengths = itemsets.lengths
    counts = np.zeros(itemsets.size, np.int32)
    counts[lengths == 0] = len(baskets)

    singles = np.flatnonzero(lengths == 1)
    single_items = itemsets.values[itemsets.offsets[singles]]
    counts[singles] = baskets.item_counts()[single_items]

    longer = np.flatnonzero(lengths > 1)
    if len(longer):
        count_in = partial(_count_by_intersection, itemsets=itemsets.take(longer), budget=budget)
        counts[longer] = partitions_of(baskets).total("counting itemsets", count_in)
    return counts


def _count_by_intersection(baskets: Baskets, itemsets: Ragged, budget: Budget) -> Array:
    """Return the counts of itemsets that have two or more items."""
    n_items = len(baskets.names)
    is_used = np.bincount(itemsets.values, minlength=n_items) > 0
    space = make_space(baskets, min_count=0, allowed=is_used)

    # An itemset's root is its rarest item. Those with the same root are counted together, in that item's baskets.
    ranked = itemsets.renumber(ranks_by_item(space.item_ids, n_items))
    roots = ranked.values[ranked.offsets[:-1]]
    order = np.argsort(roots, kind="stable")
    sorted_itemsets = ranked.take(order)
    root_rows = np.searchsorted(roots[order], np.arange(space.n_roots + 1))
    sorted_counts = np.empty(itemsets.size, np.int32)

    def count_range(root_range: tuple[int, int]) -> None:
        start, stop = root_range
        _count_roots(space.index, sorted_itemsets, root_rows, start, stop, new_workspace(space.index), sorted_counts)

    budget.map(count_range, split_range(0, space.n_roots, max_ranges=_MAX_TASKS), "counting")
    counts = np.empty_like(sorted_counts)
    counts[order] = sorted_counts
    return counts


def count_rules(rules: Rules, baskets: AnyBaskets, budget: Budget) -> Rules:
    """Return the same rules with their counts in these baskets. Of their other columns, only negations are kept."""
    both_sides = rules.antecedents.union(rules.consequents)
    itemsets = Ragged.concat([both_sides, rules.antecedents, rules.consequents])  # in the order of COUNTS
    counts = count_itemsets(baskets, itemsets, budget).reshape(len(COUNTS), -1)
    counted = Rules(rules.antecedents, rules.consequents, dict(zip(COUNTS, counts, strict=True)))
    if rules.has_negations:
        antecedent_negated, consequent_negated = NEGATIONS
        return counted.negated(rules.columns[antecedent_negated], rules.columns[consequent_negated], len(baskets))
    return counted


def count_generalisations(rules: Rules, baskets: AnyBaskets, budget: Budget) -> tuple[Array, Array]:
    """Count each rule with one item of its antecedent left out, for every such item.

    Return the counts of these shorter rules and of their antecedents. Both line up with `rules.antecedents.values`.
    """
    rule_ids = rules.antecedents.row_ids
    copies = rules.antecedents.take(rule_ids)  # a copy of each antecedent for each of its items
    left_out = rules.antecedents.values[copies.row_ids]  # beside each item of a copy, the item which that copy loses
    antecedents = Ragged.from_lengths(copies.lengths - 1, copies.values[copies.values != left_out])
    generalisations = Rules(antecedents, rules.consequents.take(rule_ids), {})
    counts = count_rules(generalisations, baskets, budget).counts(len(baskets))
    return counts.both, counts.antecedent


@kernel
def _count_roots(
    index: VerticalIndex, itemsets: Ragged, root_rows: Array, start: int, stop: int, workspace: Workspace, counts: Array
) -> None:
    """Write to `counts` (int32, n_itemsets) the counts of the itemsets whose roots are start:stop.

    Each itemset is two or more ascending ranks. Those of a root are the rows root_rows[root]:root_rows[root + 1]
    (int64, n_roots + 1).
    """
    offsets, ranks = itemsets
    slots = np.zeros(len(index.counts), np.int64)  # by rank, the number of its bitset, or 0 if it has none
    for root in range(start, stop):
        first_row = root_rows[root]
        rows_end = root_rows[root + 1]
        if first_row == rows_end:
            continue

        # Make a bitset for each other item of the root's itemsets.
        n_extensions = 0
        for entry in range(offsets[first_row], offsets[rows_end]):
            rank = ranks[entry]
            if rank != root and slots[rank] == 0:
                workspace.extensions[n_extensions] = rank
                n_extensions += 1
                slots[rank] = n_extensions
        n_words, binary = plan_bitsets(index, root, workspace)
        words = np.empty((n_extensions + 1) * n_words, np.uint64)
        project(index, root, root + 1, n_extensions, n_words, binary, workspace, words)

        spare_offset = 0  # `project` leaves the first bitset free
        for row in range(first_row, rows_end):
            second_entry = offsets[row] + 1
            last_entry = offsets[row + 1] - 1
            common_offset = slots[ranks[second_entry]] * n_words  # of the baskets that hold all the items so far
            # A pair has only one bitset, which is counted by intersecting it with itself.
            for entry in range(min(second_entry + 1, last_entry), last_entry + 1):
                item_offset = slots[ranks[entry]] * n_words
                counts[row] = intersect(words, spare_offset, common_offset, item_offset, workspace.shifts, n_words)
                common_offset = spare_offset

        for i in range(n_extensions):
            slots[workspace.extensions[i]] = 0
