"""The best k rules, by branch and bound.

Once k rules are known, the worst of them is a floor that any other must reach. Each batch of rules raises the floor,
and the search does not extend a rule whose specialisations cannot reach it.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.kernels import Array, rule_scores
from core.kernels.rule_scores import Thresholds
from core.mining.allowed_items import AllowedItems
from core.mining.rule_search import SearchResult, search_rules
from core.mining.search_strategy import SearchStrategy
from core.rules.ruleset import Rules

RankingMeasure = Literal["leverage", "fisher", "lift", "confidence"]

MIN_BATCH_SIZE = 2048  # Small batches raise the floor sooner, but each costs a sort.


class TopK(NamedTuple):
    """Which rules count as the best."""

    k: int
    by: RankingMeasure
    min_count: int = 1
    drop_redundant: bool = True


class _Score(NamedTuple):
    kernel_code: int
    baseline: Callable[[Array], Array]  # From consequents' supports to their scores with an empty antecedent.


_SCORES: dict[RankingMeasure, _Score] = {
    "leverage": _Score(rule_scores.LEVERAGE, baseline=np.zeros_like),
    "fisher": _Score(rule_scores.FISHER, baseline=np.zeros_like),
    "lift": _Score(rule_scores.LIFT, baseline=np.ones_like),
    "confidence": _Score(rule_scores.CONFIDENCE, baseline=np.copy),
}


class TopKStrategy(SearchStrategy):
    """Keeps the best k rules so far, in order, and raises the floor to the last of them."""

    def __init__(self, top: TopK) -> None:
        score = _SCORES[top.by]
        super().__init__(thresholds=lambda length: self._current_thresholds, baseline=score.baseline)
        self._current_thresholds = Thresholds(score.kernel_code, top.min_count, drop_redundant=top.drop_redundant)
        self.k = top.k
        self.batch_size = max(top.k, MIN_BATCH_SIZE)

    def collect(self, rules: Rules) -> None:
        merged = Rules.concat([*self.batches, rules])
        order = merged.order_by(-merged.columns["value"], -merged.columns["count"])
        best = merged.take(order[: self.k])
        self.batches = [best]
        if len(best) == self.k:
            self._current_thresholds = self._current_thresholds._replace(
                min_score=float(best.columns["value"][-1]),
                tie_count=int(best.columns["count"][-1]),
                tie_length=int(best.antecedents.lengths[-1]),
            )


def top_rules(
    baskets: Baskets,
    allowed_items: AllowedItems,
    top: TopK,
    max_length: int,
    budget: Budget,
    max_candidates: int | None = None,
) -> SearchResult:
    """Return the best k rules, with their scores in the column `value`.

    They are in order of falling score, then of falling count, then of length, then of the items' text.
    """
    strategy = TopKStrategy(top)
    return search_rules(baskets, allowed_items, strategy, max_length, budget, max_candidates=max_candidates)
