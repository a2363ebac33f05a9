"""Rules that pass Fisher's test, and the corrections for how many could have been tested."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.items import Item
from core.kernels import Array
from core.kernels.fisher import log_fishers
from core.mining.association import AllowedItems
from core.mining.counting import count_generalisations, count_rules
from core.mining.rule_kernel import MAX_P, MIN_P, Thresholds
from core.mining.rule_search import SearchStrategy
from core.rules.ruleset import Rules

Combine = Literal["max", "min"]
Correction = Literal["layered", "bonferroni", "bh", "holdout", "none"]

SLACK = 1e-10  # in ln p: rounding must not fail a p that is exactly at the level


def count_hypotheses(items: Sequence[Item], sides: AllowedItems, max_length: int) -> list[int]:
    """How many rules are possible with 1, 2, ... conditions. A rule takes at most one item from a column."""
    groups = {item_id: item.column or item_id for item_id, item in enumerate(items) if item.n_rows}
    sizes = Counter(group for item_id, group in groups.items() if sides.antecedent[item_id])
    # The coefficients of the product of (1 + size * t) count the antecedents by length.
    every = [1] + [0] * max_length
    for size, n_groups in Counter(sizes.values()).items():
        factor = [math.comb(n_groups, length) * size**length for length in range(max_length + 1)]
        every = [sum(every[i] * factor[length - i] for i in range(length + 1)) for length in range(max_length + 1)]
    totals = [0] * max_length
    own_sizes = Counter(sizes[group] for item_id, group in groups.items() if sides.consequent[item_id])
    for size, n_consequents in own_sizes.items():
        others = 1
        for length in range(1, max_length + 1):
            others = every[length] - size * others  # dividing by the consequent's own factor
            totals[length - 1] += n_consequents * others
    return totals


def log_factors(correction: Correction, n_hypotheses: list[int]) -> list[float]:
    """For each length, ln of what alpha is divided by during the search."""
    if correction == "layered":
        return [math.log(len(n_hypotheses) * count) if count else math.inf for count in n_hypotheses]
    return [math.log(max(1, sum(n_hypotheses))) if correction == "bonferroni" else 0.0] * len(n_hypotheses)


def significance_strategy(alpha: float, factors: list[float], combine: Combine, gated: bool) -> SearchStrategy:
    """The rules' `value` is ln p."""
    cutoffs = [math.log(alpha) - factor + SLACK for factor in factors]

    def thresholds(length: int) -> Thresholds:
        later = max(cutoffs[length:], default=-math.inf)
        return Thresholds(
            MAX_P if combine == "max" else MIN_P, gated=gated, cutoff=cutoffs[length - 1], later_cutoff=later
        )

    return SearchStrategy(thresholds)


def benjamini_hochberg(log_p: Array, n_hypotheses: int) -> Array:
    """ln of the adjusted p. Hypotheses that are not listed count as p = 1.

    >>> np.exp(benjamini_hochberg(np.log([0.001, 0.012, 0.02, 0.035, 0.3]), 5)).round(5).tolist()
    [0.005, 0.03, 0.03333, 0.04375, 0.3]
    """
    order = np.argsort(log_p)
    scaled = log_p[order] + math.log(max(1, n_hypotheses)) - np.log(np.arange(1, len(order) + 1))
    return np.minimum.accumulate(scaled[::-1])[::-1][np.argsort(order)]


def holm(log_p: Array) -> Array:
    """
    >>> np.exp(holm(np.log([0.001, 0.012, 0.02, 0.035, 0.3]))).round(5).tolist()
    [0.005, 0.048, 0.06, 0.07, 0.3]
    """
    order = np.argsort(log_p)
    return np.maximum.accumulate(log_p[order] + np.log(np.arange(len(order), 0, -1)))[np.argsort(order)]


def retest(rules: Rules, baskets: Baskets, combine: Combine, budget: Budget) -> Rules:
    """The same rules with their counts in other data, and ln p there as `value`."""
    rules = count_rules(rules, baskets, budget)
    counts, owners = rules.counts(len(baskets)), rules.antecedents.row_ids
    hits, covers = count_generalisations(rules, baskets, budget)
    a, b = counts.both[owners], counts.antecedent_only[owners]
    by_item = log_fishers(a, b, hits - a, covers - hits - b)
    if combine == "max":
        log_p = log_fishers(counts.both, counts.antecedent_only, counts.consequent_only, counts.neither)
        np.maximum.at(log_p, owners, by_item)
    else:
        log_p = np.zeros(len(rules))
        np.minimum.at(log_p, owners, by_item)
    return rules.with_columns(value=np.where(counts.excess > 0, log_p, 0.0))


def with_p_values(rules: Rules, log_adjusted: Array) -> Rules:
    """Turn `value` into the stored columns."""
    logs = {"log10_p": rules.columns["value"], "log10_adjusted_p": np.minimum(log_adjusted, 0.0)}
    return rules.without("value").with_columns(**{name: values / math.log(10) for name, values in logs.items()})
