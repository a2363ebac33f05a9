"""Rules that pass Fisher's exact test, and the corrections for multiple testing (Webb, 2007 and 2008).

A rule is tested against each rule that has one condition less. With `combine` "max" its p-value is the largest of
these and of the test against the whole data, so every condition must add something. With "min" it is the smallest.

The corrections "bonferroni" and "layered" lower the significance level before the search, by the number of rules that
could have been tested. "bh" and "holdout" search at the plain level, and adjust the p-values afterwards. All p-values
here are natural logarithms, since on large data they lie below the smallest float.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from core.budget import Budget
from core.data.items import Item
from core.data.partitioned_baskets import AnyBaskets
from core.kernels import Array
from core.kernels.fisher import log_fishers
from core.mining.allowed_items import AllowedItems
from core.mining.counting import count_generalisations, count_rules
from core.rules.ruleset import Rules

Combine = Literal["max", "min"]
Correction = Literal["layered", "bonferroni", "bh", "holdout", "none"]

LOG_P_TOLERANCE = 1e-10  # A tolerance in ln p, so that rounding cannot fail a p that is exactly at the level.


def count_hypotheses(items: Sequence[Item], allowed_items: AllowedItems, max_length: int) -> list[int]:
    """Return how many rules are possible with 1, 2, ... `max_length` conditions.

    A rule takes at most one item from a column. An item of a basket counts as a column of its own.
    """
    column_of = {item_id: item.column or item_id for item_id, item in enumerate(items) if item.n_rows}
    # A column's size is the number of its items that may be in an antecedent.
    column_sizes = Counter(column for item_id, column in column_of.items() if allowed_items.antecedent[item_id])
    n_antecedents = _count_antecedents(column_sizes.values(), max_length)
    consequents_by_column_size = Counter(
        column_sizes[column] for item_id, column in column_of.items() if allowed_items.consequent[item_id]
    )
    n_rules = [0] * max_length
    for column_size, n_consequents in consequents_by_column_size.items():
        # An antecedent must avoid the consequent's column. Those that do not are one of the column's items added to
        # a shorter antecedent that does.
        n_avoiding = 1
        for length in range(1, max_length + 1):
            n_avoiding = n_antecedents[length] - column_size * n_avoiding
            n_rules[length - 1] += n_consequents * n_avoiding
    return n_rules


def _count_antecedents(column_sizes: Iterable[int], max_length: int) -> list[int]:
    """Return the number of ways to take 0, 1, ... `max_length` items, each from a different column.

    >>> _count_antecedents([2, 2, 3], max_length=3)
    [1, 7, 16, 12]
    """
    lengths = range(max_length + 1)
    n_ways = [1] + [0] * max_length
    for size, n_columns in Counter(column_sizes).items():
        # Take i items from the columns so far, and the rest from the columns of this size.
        n_new_ways = [math.comb(n_columns, length) * size**length for length in lengths]
        n_ways = [sum(n_ways[i] * n_new_ways[length - i] for i in range(length + 1)) for length in lengths]
    return n_ways


def log_factors(correction: Correction, n_hypotheses: list[int]) -> list[float]:
    """Return, for each length of antecedent, the logarithm of what alpha is divided by during the search."""
    n_lengths = len(n_hypotheses)
    if correction == "layered":
        # Each length has an equal share of alpha, which is divided among its own hypotheses.
        return [math.log(n_lengths * count) if count else math.inf for count in n_hypotheses]
    if correction == "bonferroni":
        return [math.log(max(1, sum(n_hypotheses)))] * n_lengths
    return [0.0] * n_lengths


def benjamini_hochberg(log_p: Array, n_hypotheses: int) -> Array:
    """Return ln p adjusted for the false discovery rate. Hypotheses that are not listed count as p = 1.

    >>> np.exp(benjamini_hochberg(np.log([0.001, 0.012, 0.02, 0.035, 0.3]), 5)).round(5).tolist()
    [0.005, 0.03, 0.03333, 0.04375, 0.3]
    """
    order = np.argsort(log_p)
    ranks = np.arange(1, len(order) + 1)
    scaled = log_p[order] + math.log(max(1, n_hypotheses)) - np.log(ranks)
    smallest_from_here_on = np.minimum.accumulate(scaled[::-1])[::-1]
    return smallest_from_here_on[np.argsort(order)]


def holm(log_p: Array) -> Array:
    """Return ln p adjusted for the family-wise error rate, by Holm's step-down procedure.

    >>> np.exp(holm(np.log([0.001, 0.012, 0.02, 0.035, 0.3]))).round(5).tolist()
    [0.005, 0.048, 0.06, 0.07, 0.3]
    """
    order = np.argsort(log_p)
    n_remaining = np.arange(len(order), 0, -1)
    scaled = log_p[order] + np.log(n_remaining)
    largest_so_far = np.maximum.accumulate(scaled)
    return largest_so_far[np.argsort(order)]


def retest(rules: Rules, baskets: AnyBaskets, combine: Combine, budget: Budget) -> Rules:
    """Return the same rules with their counts in other baskets, and their ln p there as `value`.

    A rule whose sides are not positively correlated there has p = 1.
    """
    rules = count_rules(rules, baskets, budget)
    counts = rules.counts(len(baskets))

    # These arrays have one entry for each condition of each rule, and compare the rule with the rule without it.
    rule_ids = rules.antecedents.row_ids
    positives = counts.both[rule_ids]
    negatives = counts.antecedent_only[rule_ids]
    general_positives, general_covered = count_generalisations(rules, baskets, budget)
    excluded_positives = general_positives - positives
    excluded_negatives = general_covered - general_positives - negatives
    log_p_by_condition = log_fishers(positives, negatives, excluded_positives, excluded_negatives)

    if combine == "max":
        log_p = log_fishers(counts.both, counts.antecedent_only, counts.consequent_only, counts.neither)
        np.maximum.at(log_p, rule_ids, log_p_by_condition)
    else:
        log_p = np.zeros(len(rules))
        np.minimum.at(log_p, rule_ids, log_p_by_condition)
    return rules.with_columns(value=np.where(counts.excess > 0, log_p, 0.0))


def with_p_values(rules: Rules, log_adjusted: Array) -> Rules:
    """Replace the column `value`, which is ln p, by the stored columns. An adjusted p is at most 1."""
    return rules.without("value").with_columns(
        log10_p=rules.columns["value"] / math.log(10),
        log10_adjusted_p=np.minimum(log_adjusted, 0.0) / math.log(10),
    )


def with_corrected_p_values(rules: Rules, factors: Sequence[float]) -> Rules:
    """Like `with_p_values`, for a correction by the `log_factors` of each length."""
    return with_p_values(rules, rules.columns["value"] + np.array(factors)[rules.antecedents.lengths - 1])
