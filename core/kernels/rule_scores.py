"""What a rule must meet in the search of `core.mining.rule_kernel`: its scores, and bounds on its specialisations'.

The rows that a rule's antecedent covers are its *positives* if they hold the consequent, and its *negatives* if not.
`log_factorials` is always float64 (n_rows + 1,).
"""

import math
from typing import NamedTuple

from core.kernels import Array, inline_kernel, int64
from core.kernels.fisher import log_fisher, log_fisher_lower_bound

# What a rule is judged by. MIN_P tests it against each of its immediate generalisations, and takes the smallest p.
# MAX_P also tests it against the whole data, and takes the largest p. The others are scores, of which FISHER is -ln p
# against the whole data.
MAX_P, MIN_P, FISHER, LEVERAGE, LIFT, CONFIDENCE = range(6)

FISHER_TOLERANCE = 1e-12  # Relative. Equal p-values of different tables may round apart.


class Thresholds(NamedTuple):
    """What a rule must meet to be accepted."""

    by: int  # MAX_P, MIN_P, or one of the scores
    min_count: int = 1
    # For MAX_P and MIN_P:
    gated: bool = False  # whether only significant rules are extended, as with the parameter search=gated
    max_log_p: float = 0.0  # for rules of this length
    later_max_log_p: float = 0.0  # the most lenient for any longer rule
    # For scores:
    drop_redundant: bool = False  # whether a rule must score above all its generalisations
    min_score: float = -math.inf  # the lowest score that is accepted
    tie_count: int = 0  # a rule with exactly that score needs this count,
    tie_length: int = 0  # and with exactly this count too, it may be no longer than this


class RuleCounts(NamedTuple):
    """The counts of one rule."""

    both: int
    antecedent: int
    consequent: int
    total: int


@inline_kernel
def upper_bound(by: int, count: int, consequent_count: int, log_factorials: Array) -> float:
    """Return the best score of a rule with at most `count` positives: that of one with all those and no negatives.

    For MAX_P this bounds -ln p. MIN_P has no bound.
    """
    n_rows = len(log_factorials) - 1
    n_others = n_rows - consequent_count
    if by == LEVERAGE:
        return count * n_others / n_rows**2
    if by == LIFT:
        return n_rows / consequent_count
    if by == CONFIDENCE:
        return 1.0
    if by == MIN_P:
        return math.inf
    return -log_fisher_lower_bound(count, int64(0), consequent_count - count, n_others, log_factorials)


@inline_kernel
def is_promising(
    thresholds: Thresholds, bound: float, max_count: int, best_score: float, min_length: int, max_log_p: float
) -> bool:
    """Return whether a rule with this `upper_bound` could be accepted. `best_score` is its generalisations' best."""
    if max_count < thresholds.min_count:
        return False
    if thresholds.by == MIN_P:
        return True
    if thresholds.by == MAX_P:
        return -bound <= max_log_p
    if thresholds.drop_redundant and bound <= best_score:
        return False
    return _meets_min_score(thresholds, bound, max_count, min_length)


@inline_kernel
def _meets_min_score(thresholds: Thresholds, score: float, count: int, length: int) -> bool:
    """Return whether a rule scores above `min_score`, or ties with it and wins by its count or its length."""
    if score != thresholds.min_score:
        return score > thresholds.min_score
    if count != thresholds.tie_count:
        return count > thresholds.tie_count
    return length <= thresholds.tie_length


@inline_kernel
def _score_without_test(by: int, rule: RuleCounts) -> float:
    """Return the rule's leverage, lift or confidence."""
    if by == LEVERAGE:
        return (rule.total * rule.both - rule.antecedent * rule.consequent) / rule.total**2
    if by == LIFT:
        return rule.total * rule.both / (rule.antecedent * rule.consequent)
    return rule.both / rule.antecedent


@inline_kernel
def _score(thresholds: Thresholds, rule: RuleCounts, log_factorials: Array) -> float:
    """Return the rule's leverage, lift, confidence or -ln p."""
    if thresholds.by != FISHER:
        return _score_without_test(thresholds.by, rule)
    antecedent_only = rule.antecedent - rule.both
    consequent_only = rule.consequent - rule.both
    neither = rule.total - rule.antecedent - consequent_only
    max_score = -log_fisher_lower_bound(rule.both, antecedent_only, consequent_only, neither, log_factorials)
    if max_score < thresholds.min_score:
        # The exact test is slow. This rule cannot be accepted, and cannot make an accepted one redundant.
        return 0.0
    return -log_fisher(rule.both, antecedent_only, consequent_only, neither)


@inline_kernel
def judge_by_score(
    thresholds: Thresholds, rule: RuleCounts, best_score: float, length: int, log_factorials: Array
) -> tuple[float, bool, bool]:
    """Return the rule's score, whether it is accepted, and whether it may be open.

    `best_score` is the best among its generalisations.
    """
    score = _score(thresholds, rule, log_factorials)
    is_accepted = _meets_min_score(thresholds, score, rule.both, length)
    if not thresholds.drop_redundant:
        return score, is_accepted, True
    tolerance = FISHER_TOLERANCE * best_score if thresholds.by == FISHER else 0.0
    is_improvement = score > best_score + tolerance
    has_negatives = rule.both < rule.antecedent  # Without any, all the rule's specialisations are redundant.
    return score, is_accepted and is_improvement, has_negatives


@inline_kernel
def lowest_promising_count(
    thresholds: Thresholds, consequent_count: int, best_score: float, log_factorials: Array
) -> int:
    """Return the fewest positives with which a rule of length 1 is promising. More never lower its bound."""
    lenient_log_p = max(thresholds.max_log_p, thresholds.later_max_log_p)
    low = int64(1)
    high = consequent_count
    while low < high:
        count = (low + high) // 2
        bound = upper_bound(thresholds.by, count, consequent_count, log_factorials)
        if is_promising(thresholds, bound, count, best_score, int64(1), lenient_log_p):
            high = count
        else:
            low = count + 1
    return low


@inline_kernel
def may_be_accepted(thresholds: Thresholds, rule: RuleCounts, log_factorials: Array) -> bool:
    """Return False if a rule of length 1 plainly misses the thresholds."""
    if thresholds.by in (LEVERAGE, LIFT, CONFIDENCE):
        return _score_without_test(thresholds.by, rule) >= thresholds.min_score
    antecedent_only = rule.antecedent - rule.both
    consequent_only = rule.consequent - rule.both
    neither = rule.total - rule.antecedent - consequent_only
    lower_bound = log_fisher_lower_bound(rule.both, antecedent_only, consequent_only, neither, log_factorials)
    max_log_p = -thresholds.min_score if thresholds.by == FISHER else thresholds.max_log_p
    return lower_bound <= max_log_p
