"""The best k rules, by branch and bound: each batch of rules raises the floor that the rest must reach."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.kernels import Array
from core.mining import rule_kernel
from core.mining.association import AllowedItems
from core.mining.rule_kernel import Thresholds
from core.mining.rule_search import SearchResult, SearchStrategy, search_rules
from core.rules.ruleset import Rules

By = Literal["leverage", "fisher", "lift", "confidence"]

# Each score's code, and what it gives to a rule with an empty antecedent, from the consequent's support.
_SCORES: dict[By, tuple[int, Callable[[Array], Array]]] = {
    "leverage": (rule_kernel.LEVERAGE, np.zeros_like),
    "fisher": (rule_kernel.FISHER, np.zeros_like),
    "lift": (rule_kernel.LIFT, np.ones_like),
    "confidence": (rule_kernel.CONFIDENCE, np.copy),
}


class _Best(SearchStrategy):
    def __init__(self, k: int, by: By, min_count: int, drop_redundant: bool) -> None:
        code, baseline = _SCORES[by]
        self._thresholds = Thresholds(code, min_count, drop_redundant=drop_redundant)
        super().__init__(lambda length: self._thresholds, baseline)
        self.k, self.batch = k, max(k, 2048)

    def take(self, rules: Rules) -> None:
        rules = Rules.concat([*self.parts, rules])
        rules = rules.take(rules.order_by(-rules.columns["value"], -rules.columns["count"])[: self.k])
        self.parts = [rules]
        if len(rules) == self.k:
            self._thresholds = self._thresholds._replace(
                floor=float(rules.columns["value"][-1]),
                floor_count=int(rules.columns["count"][-1]),
                floor_length=int(rules.antecedents.lengths[-1]),
            )


def top_rules(
    baskets: Baskets,
    sides: AllowedItems,
    k: int,
    by: By,
    max_length: int,
    min_count: int,
    drop_redundant: bool,
    budget: Budget,
    max_candidates: int | None = None,
) -> SearchResult:
    """In order: by the score, then by count, then the shorter, then by the items' text."""
    strategy = _Best(k, by, min_count, drop_redundant)
    return search_rules(baskets, sides, strategy, max_length, budget, max_candidates=max_candidates)
