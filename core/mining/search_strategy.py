"""What a caller tells the search for rules: which rules to accept, and which share of the search to do."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from core.kernels import Array
from core.kernels.rule_scores import Thresholds
from core.rules.ruleset import Rules


class Shard(NamedTuple):
    """One of several shares of a search, which together find each rule once. `number` counts from 0."""

    number: int = 0
    n_shards: int = 1


class SearchStrategy:
    """Tells the search which rules to accept, and collects them. This one keeps them all.

    `thresholds` gives the thresholds for a length of antecedent. `baseline` gives the score of each consequent's rule
    with an empty antecedent, from the consequents' supports.
    """

    batch_size = 1 << 18  # How many rules the kernel may hold before it hands them to `collect`.

    def __init__(
        self, thresholds: Callable[[int], Thresholds], baseline: Callable[[Array], Array] = np.zeros_like
    ) -> None:
        self.thresholds = thresholds
        self.baseline = baseline
        self.batches: list[Rules] = []

    def collect(self, rules: Rules) -> None:
        """Take a batch of accepted rules, whose column `value` is their ln p or score. Calls never overlap."""
        self.batches.append(rules)


class RuleFilter(Protocol):
    """A further test of the rules that meet the strategy's thresholds. Several threads may call it at once."""

    def accept(self, rules: Rules) -> Rules:
        """Return the rules of a batch that pass, with any columns that the test adds. The batch may be empty."""

    def may_extend(self, rules: Rules) -> Array:
        """Return a mask of the rules that could have a specialisation which passes."""


class Shortlist(NamedTuple):
    """Narrows a search to some items for each consequent, and to the rules that an earlier search has left out."""

    items_by_consequent: dict[int, list[int]]  # item ids
    min_length: int
