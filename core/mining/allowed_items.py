"""Constraints on where an item may stand in a rule. arules calls this the appearance."""

from typing import NamedTuple

from core.kernels import Array


class AllowedItems(NamedTuple):
    """Masks of the items that may stand on each side of a rule."""

    antecedent: Array  # bool (n_items,)
    consequent: Array  # bool (n_items,)
