"""Counts of given itemsets, frequent or not."""

import numpy as np

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.bits import intersect
from core.kernels.projection import VerticalIndex, Workspace, new_workspace, plan_bitsets, project
from core.mining.space import make_space
from core.rules.ruleset import COUNTS, NEGATIONS, Rules


def count_itemsets(baskets: Baskets, itemsets: Ragged, budget: Budget) -> Array:
    """How many baskets hold each itemset."""
    item_counts = baskets.item_counts()
    counts = np.where(itemsets.lengths == 0, len(baskets), 0).astype(np.int32)
    single = itemsets.lengths == 1
    counts[single] = item_counts[itemsets.values[itemsets.offsets[:-1][single]]]
    longer = np.flatnonzero(itemsets.lengths > 1)
    if not len(longer):
        return counts
    used = np.bincount(itemsets.values, minlength=len(item_counts)) > 0
    space = make_space(baskets, 0, allowed=used)
    ranks = np.full(len(used), -1, np.int32)
    ranks[space.item_ids] = np.arange(len(space.item_ids))
    # Itemsets with the same rarest item are counted together, in that item's baskets.
    ranked = itemsets.take(longer).renumber(ranks)
    roots = ranked.values[ranked.offsets[:-1]]
    order = np.argsort(roots, kind="stable")
    ranked, root_rows = ranked.take(order), np.searchsorted(roots[order], np.arange(space.n_roots + 1))
    found = np.empty(len(longer), np.int32)

    def count(roots: tuple[int, int]) -> None:
        _count_roots(space.index, ranked, root_rows, *roots, new_workspace(space.index), found)

    budget.map(count, split_range(0, space.n_roots, max_ranges=16), "counting")
    counts[longer[order]] = found
    return counts


def count_rules(rules: Rules, baskets: Baskets, budget: Budget) -> Rules:
    """The same rules, with their counts in these baskets and no other column."""
    itemsets = Ragged.concat([rules.antecedents.union(rules.consequents), rules.antecedents, rules.consequents])
    counts = count_itemsets(baskets, itemsets, budget).reshape(3, -1)
    counted = Rules(rules.antecedents, rules.consequents, dict(zip(COUNTS, counts, strict=True)))
    if NEGATIONS[0] in rules.columns:
        return counted.negated(rules.columns[NEGATIONS[0]], rules.columns[NEGATIONS[1]], len(baskets))
    return counted


def count_generalisations(rules: Rules, baskets: Baskets, budget: Budget) -> tuple[Array, Array]:
    """For each item of each antecedent, the count and the antecedent's count of the rule without it."""
    owners = rules.antecedents.row_ids
    copies = rules.antecedents.take(owners)
    shorter = Ragged.from_lengths(
        copies.lengths - 1, copies.values[copies.values != rules.antecedents.values[copies.row_ids]]
    )
    counted = count_rules(Rules(shorter, rules.consequents.take(owners), {}), baskets, budget).counts(len(baskets))
    return counted.both, counted.antecedent


@kernel
def _count_roots(
    index: VerticalIndex, itemsets: Ragged, root_rows: Array, start: int, stop: int, workspace: Workspace, counts: Array
) -> None:
    offsets, ranks = itemsets
    slots = np.zeros(len(index.counts), np.int64)
    for root in range(start, stop):
        low, high = root_rows[root], root_rows[root + 1]
        if low == high:
            continue
        n_extensions = 0
        for entry in range(offsets[low], offsets[high]):
            if ranks[entry] != root and slots[ranks[entry]] == 0:
                workspace.extensions[n_extensions] = ranks[entry]
                n_extensions += 1
                slots[ranks[entry]] = n_extensions
        n_words, binary = plan_bitsets(index, root, workspace)
        words = np.empty((n_extensions + 1) * n_words, np.uint64)
        project(index, root, root + 1, n_extensions, n_words, binary, workspace, words)
        for row in range(low, high):
            so_far = slots[ranks[offsets[row] + 1]] * n_words
            for entry in range(min(offsets[row] + 2, offsets[row + 1] - 1), offsets[row + 1]):
                counts[row] = intersect(words, 0, so_far, slots[ranks[entry]] * n_words, workspace.shifts, n_words)
                so_far = 0
        for extension in range(n_extensions):
            slots[workspace.extensions[extension]] = 0
