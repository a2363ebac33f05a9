"""Whether a rule is significant, and whether one of its specialisations could be.

Fisher's test compares the rows that a rule covers with the rows that a generalisation covers and the rule excludes
(Webb, 2007). `log_fisher_lower_bound` is quick, and spares most exact tests.

`general_counts` is always int64 (length + 1, 2). It holds the POSITIVES and NEGATIVES of each immediate generalisation,
and then those of the whole data.
"""

import math

from core.kernels import Array, inline_kernel, int64
from core.kernels.fisher import log_fisher, log_fisher_lower_bound
from core.kernels.rule_scores import MAX_P, RuleCounts, Thresholds

POSITIVES, NEGATIVES = range(2)  # The columns of `general_counts`.
NOT_SIGNIFICANT = 1.0  # A ln p that is above every threshold.


@inline_kernel
def judge_by_test(
    thresholds: Thresholds, rule: RuleCounts, general_counts: Array, log_factorials: Array
) -> tuple[float, bool, bool]:
    """Return the rule's ln p, whether it is accepted, and whether it may be open."""
    if thresholds.by == MAX_P:
        log_p, is_open = _largest_log_p(thresholds, rule, general_counts, log_factorials)
    else:
        log_p, is_open = _smallest_log_p(thresholds, rule, general_counts, log_factorials)
    is_positively_correlated = rule.total * rule.both > rule.antecedent * rule.consequent
    return log_p, log_p <= thresholds.max_log_p and is_positively_correlated, is_open


@inline_kernel
def _largest_log_p(
    thresholds: Thresholds, rule: RuleCounts, general_counts: Array, log_factorials: Array
) -> tuple[float, bool]:
    """Return the largest ln p, or any value above the threshold if it is above it; and whether the rule is open."""
    positives = rule.both
    negatives = rule.antecedent - rule.both
    length = len(general_counts) - 1
    n_tests = length + 1 if length > 1 else 1  # At length 1, the only generalisation is the whole data.
    is_open = negatives > 0
    fails_by_bound = False
    for test in range(n_tests):
        excluded_positives = general_counts[test, POSITIVES] - positives
        excluded_negatives = general_counts[test, NEGATIVES] - negatives
        lower_bound = log_fisher_lower_bound(
            positives, negatives, excluded_positives, excluded_negatives, log_factorials
        )
        fails_by_bound |= lower_bound > thresholds.max_log_p
        # This test is of the item that the generalisation lacks. In a longer rule that item excludes no more negatives
        # than here. So the best table that it can have there is [positives, 0; 0, excluded_negatives].
        later_bound = log_fisher_lower_bound(positives, int64(0), int64(0), excluded_negatives, log_factorials)
        is_open &= later_bound <= thresholds.later_max_log_p
    if fails_by_bound:
        return NOT_SIGNIFICANT, is_open and not thresholds.gated

    log_p = -math.inf
    for test in range(n_tests):
        excluded_positives = general_counts[test, POSITIVES] - positives
        excluded_negatives = general_counts[test, NEGATIVES] - negatives
        log_p = max(log_p, log_fisher(positives, negatives, excluded_positives, excluded_negatives))
    return log_p, is_open and _passes_gate(thresholds, log_p)


@inline_kernel
def _smallest_log_p(
    thresholds: Thresholds, rule: RuleCounts, general_counts: Array, log_factorials: Array
) -> tuple[float, bool]:
    """Return the smallest ln p, or any value above the threshold if it is above it; and whether the rule is open."""
    positives = rule.both
    negatives = rule.antecedent - rule.both
    length = len(general_counts) - 1
    log_p = 0.0
    for test in range(length):
        excluded_positives = general_counts[test, POSITIVES] - positives
        excluded_negatives = general_counts[test, NEGATIVES] - negatives
        lower_bound = log_fisher_lower_bound(
            positives, negatives, excluded_positives, excluded_negatives, log_factorials
        )
        if lower_bound <= min(log_p, thresholds.max_log_p):
            log_p = min(log_p, log_fisher(positives, negatives, excluded_positives, excluded_negatives))
    return log_p, _passes_gate(thresholds, log_p)


@inline_kernel
def _passes_gate(thresholds: Thresholds, log_p: float) -> bool:
    """Return whether a rule with this ln p may be extended. A gated search extends only significant rules."""
    return not thresholds.gated or log_p <= thresholds.max_log_p
