"""CBA (Liu, Hsu and Ma, 1998): a decision list of confident rules.

It mines the rules that reach a minimum support and confidence, and ranks them. The paper's procedure M1 then chooses
those that the training rows need. To predict, the first rule that matches decides.
"""

from statistics import NormalDist

import numpy as np

from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence, confident_rules, why_stopped
from core.classifiers.covering import decision_list
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining.counting import count_generalisations
from core.rules.ruleset import Rules

CONFIDENCE_FACTOR = 0.25  # C4.5's default: the probability that the true error rate is above its bound
CONTINUITY_CORRECTION = 0.5


class CbaOptions(SupportConfidenceOptions):
    pessimistic_pruning: bool = False
    """Drop a rule whose pessimistic error rate is above that of a rule with one condition less."""


def train(training: TrainingSet, options: CbaOptions) -> FittedModel:
    # Pruning may remove the generalisation that made a rule redundant, so it needs the redundant rules too.
    mined = confident_rules(training, options, drop_redundant=not options.pessimistic_pruning)
    rules = mined.rules
    if options.pessimistic_pruning:
        rules = _prune_pessimistically(training, rules)
    rules, default = decision_list(training, by_precedence(rules))
    return FittedModel(
        encoded=training.encoded,
        rules=rules,
        procedure="first_match",
        default=default,
        n_candidates=mined.n_candidates,
        n_mined=len(mined.rules),
        stopped_early=why_stopped(mined),
    )


def pessimistic_error(n_covered: Array, n_errors: Array) -> Array:
    """Return C4.5's upper bound of the error rate of a rule that covers `n_covered` rows and is wrong on `n_errors`.

    >>> pessimistic_error(np.array([1, 6, 9, 16, 20]), np.array([0, 0, 0, 1, 2])).round(4).tolist()
    [0.75, 0.2063, 0.1428, 0.1547, 0.1834]
    """
    # With no errors, the binomial distribution gives the bound exactly. Otherwise it is Wilson's score bound.
    exact_bound = 1 - CONFIDENCE_FACTOR ** (1 / n_covered)
    z = NormalDist().inv_cdf(1 - CONFIDENCE_FACTOR)
    rate = np.minimum((n_errors + CONTINUITY_CORRECTION) / n_covered, 1)
    spread = z * np.sqrt(rate * (1 - rate) / n_covered + (z / n_covered) ** 2 / 4)
    wilson_bound = (rate + z**2 / (2 * n_covered) + spread) / (1 + z**2 / n_covered)
    return np.where(n_errors == 0, exact_bound, np.minimum(wilson_bound, 1))


def _prune_pessimistically(training: TrainingSet, rules: Rules) -> Rules:
    """Drop each rule whose pessimistic error would fall without one of its conditions, unless it has only one."""
    counts = rules.counts(training.n_rows)
    rule_errors = pessimistic_error(counts.antecedent, counts.antecedent_only)

    # These have one entry for each condition of each rule, which stands for the rule without that condition.
    rule_ids = rules.antecedents.row_ids
    n_correct, n_covered = count_generalisations(rules, training.encoded.baskets, training.budget)
    shorter_is_better = pessimistic_error(n_covered, n_covered - n_correct) < rule_errors[rule_ids]

    is_kept = np.ones(len(rules), bool)
    is_kept[rule_ids[shorter_is_better]] = False
    is_kept[rules.antecedents.lengths == 1] = True
    return rules.take(np.flatnonzero(is_kept))


METHOD = Method("cba", CbaOptions, train)
