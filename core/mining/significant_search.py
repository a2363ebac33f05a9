"""The search for significant rules, in the whole data or within strata."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.partitioned_baskets import AnyBaskets, PartitionedBaskets
from core.kernels import Array
from core.kernels.rule_scores import CONFIDENCE, MAX_P, MIN_P, Thresholds
from core.mining import significance
from core.mining.allowed_items import AllowedItems
from core.mining.bounded_search import search_bounded
from core.mining.counting import count_rules
from core.mining.partitioned_pairs import search_pairs
from core.mining.rule_search import SearchResult, search_rules
from core.mining.search_strategy import RuleFilter, SearchStrategy, Shard
from core.mining.significance import LOG_P_TOLERANCE, Combine
from core.mining.stratified import Strata, StratifiedFilter, StratumCounts, exceeds_expected
from core.rules.ruleset import Rules


class SignificanceTest(NamedTuple):
    """What makes a rule significant."""

    alpha: float
    log_factors: Sequence[float]  # from `significance.log_factors`; there is one for each length of antecedent
    combine: Combine = "max"
    gated: bool = False  # whether only the rules that are themselves significant are extended
    stratum_by_basket: Array | None = None  # from `find_strata`

    @property
    def max_log_p_by_length(self) -> list[float]:
        return [math.log(self.alpha) - factor + LOG_P_TOLERANCE for factor in self.log_factors]


def search_significant(
    baskets: Baskets,
    allowed_items: AllowedItems,
    test: SignificanceTest,
    budget: Budget,
    *,
    shard: Shard = Shard(),  # noqa: B008 (it is immutable)
    max_candidates: int | None = None,
    exhaustive: bool = True,
    filters: Sequence[RuleFilter | None] = (),
) -> SearchResult:
    """Return the significant rules, with ln p as their `value`. Within strata, they have an `expected_count` too.

    A search that need not be `exhaustive` is limited by its work, as in `bounded_search`, and not by `max_candidates`.
    """
    baskets = baskets.expanded()
    levels = test.max_log_p_by_length
    if test.stratum_by_basket is None:
        strategy = fisher_strategy(test)
    else:
        strategy = _counting_strategy(test, len(baskets))
        min_count = strategy.thresholds(1).min_count
        is_tested = (allowed_items.antecedent | allowed_items.consequent) & (baskets.item_counts() >= min_count)
        strata = Strata(baskets, test.stratum_by_basket, is_tested)
        filters = [*filters, StratifiedFilter(strata, levels, test.combine == "max", test.gated)]
    budget = budget.for_interim_results()  # a low max_results is meant for what is left after the correction
    if not exhaustive:
        return search_bounded(baskets, allowed_items, strategy, len(levels), budget, shard=shard, filters=filters)
    return search_rules(
        baskets,
        allowed_items,
        strategy,
        len(levels),
        budget,
        shard=shard,
        max_candidates=max_candidates,
        filters=filters,
    )


def search_significant_pairs(
    baskets: PartitionedBaskets,
    allowed_items: AllowedItems,
    test: SignificanceTest,
    strata: StratumCounts | None,
    budget: Budget,
    filters: Sequence[RuleFilter | None] = (),
) -> SearchResult:
    """Like `search_significant`, for rules of one condition. `strata` takes the place of the test's own."""
    if strata:
        filters = [*filters, StratifiedFilter(strata, test.max_log_p_by_length, test.combine == "max", test.gated)]

    def search(pairs: Baskets, allowed: AllowedItems) -> SearchResult:
        strategy = _counting_strategy(test, len(baskets)) if strata else fisher_strategy(test)
        return search_rules(pairs, allowed, strategy, 1, budget.for_interim_results(), filters=filters)

    return search_pairs(baskets, allowed_items, search)


def _counting_strategy(test: SignificanceTest, n_rows: int) -> SearchStrategy:
    """Within strata the search only counts, since a rule can be significant there and not in the whole data."""
    min_count = _lowest_significant_count(max(test.max_log_p_by_length), n_rows)
    return SearchStrategy(lambda length: Thresholds(by=CONFIDENCE, min_count=min_count))


def retest(rules: Rules, baskets: AnyBaskets, combine: Combine, strata: StratumCounts | None, budget: Budget) -> Rules:
    """Return the same rules with their counts in other baskets, and their ln p there as `value`."""
    if strata is None:
        return significance.retest(rules, baskets, combine, budget)
    rules = count_rules(rules, baskets, budget)
    results = strata.test(rules, max_log_p=0.0, takes_largest=combine == "max")
    log_p = np.where(exceeds_expected(rules, results.expected_counts), results.log_p, 0.0)
    return rules.with_columns(value=log_p, expected_count=results.expected_counts)


def fisher_strategy(test: SignificanceTest) -> SearchStrategy:
    """Return the strategy that accepts the rules which are significant in the whole data, with ln p as `value`."""
    levels = test.max_log_p_by_length

    def thresholds(length: int) -> Thresholds:
        return Thresholds(
            by=MAX_P if test.combine == "max" else MIN_P,
            gated=test.gated,
            max_log_p=levels[length - 1],
            later_max_log_p=max(levels[length:], default=-math.inf),
        )

    return SearchStrategy(thresholds)


def _lowest_significant_count(max_log_p: float, n_rows: int) -> int:
    """A count of k has a p-value of at least n_rows ** -k, in any strata."""
    if max_log_p == -math.inf:
        return n_rows + 1
    return max(1, math.ceil(-max_log_p / math.log(max(2, n_rows))))
