"""Keeping related items, such as a product and its own category, out of each other's rules.

A basket holds such items together because of a single line, so a rule between them says nothing.
"""

from itertools import combinations

import numpy as np

from core.data.itemise_partitions import Encoded
from core.kernels import Array
from core.mining.space import Level
from core.rules.ruleset import Rules


class RelatedItems:
    """Finds the itemsets that hold two related items. It is also a `RuleFilter` for the search."""

    def __init__(self, pairs: Array) -> None:
        self._keys = np.unique(_pair_keys(pairs[:, 0], pairs[:, 1]))

    @staticmethod
    def of(data: Encoded) -> "RelatedItems | None":
        """Return None if no two items are related, which is so unless several levels are mined."""
        return RelatedItems(data.related_pairs) if len(data.related_pairs) else None

    def are_unrelated(self, itemsets: Array) -> Array:
        """Return a mask of the rows of a matrix of item ids, padded with -1, that hold no two related items."""
        is_unrelated = np.ones(len(itemsets), bool)
        for first, second in combinations(itemsets.T, 2):
            keys = _pair_keys(first, second)
            is_unrelated &= self._keys.take(np.searchsorted(self._keys, keys), mode="clip") != keys
        return is_unrelated

    def without_related(self, levels: list[Level]) -> list[Level]:
        """Return the itemsets that hold no two related items. Every subset of one that is kept is kept too."""
        kept_levels = []
        for level in levels:
            is_kept = self.are_unrelated(level.items)
            if is_kept.any():
                kept_levels.append(Level(level.items[is_kept], level.counts[is_kept]))
        return kept_levels

    def accept(self, rules: Rules) -> Rules:
        return rules.take(np.flatnonzero(self.may_extend(rules)))

    def may_extend(self, rules: Rules) -> Array:
        return self.are_unrelated(np.hstack([rules.antecedents.to_matrix(), rules.consequents.to_matrix()]))


def _pair_keys(first: Array, second: Array) -> Array:
    """Return an int64 for each pair of ids, which is the same in either order, and negative if one id is -1."""
    return (np.minimum(first, second).astype(np.int64) << 32) | np.maximum(first, second)
