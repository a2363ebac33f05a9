"""CBA (Liu, Hsu and Ma, 1998): confident rules, chosen by M1; the first that matches decides."""

from statistics import NormalDist

import numpy as np

from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence, confident_rules, why_stopped
from core.classifiers.covering import decision_list
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining.counting import count_generalisations
from core.rules.ruleset import Rules

CONFIDENCE_FACTOR = 0.25


class CbaOptions(SupportConfidenceOptions):
    pessimistic_pruning: bool = False
    """Drop a rule whose pessimistic error rate is above that of a rule with one condition less."""


def pessimistic_error(covers: Array, errors: Array) -> Array:
    """C4.5's upper bound of an error rate.

    >>> pessimistic_error(np.array([1, 6, 9, 16, 20]), np.array([0, 0, 0, 1, 2])).round(4).tolist()
    [0.75, 0.2063, 0.1428, 0.1547, 0.1834]
    """
    z, rate = NormalDist().inv_cdf(1 - CONFIDENCE_FACTOR), np.minimum((errors + 0.5) / covers, 1)
    spread = z * np.sqrt(rate * (1 - rate) / covers + (z / covers) ** 2 / 4)
    bound = (rate + z**2 / (2 * covers) + spread) / (1 + z**2 / covers)
    return np.where(errors == 0, 1 - CONFIDENCE_FACTOR ** (1 / covers), np.minimum(bound, 1))


def _prune(training: TrainingSet, rules: Rules) -> Rules:
    counts, owners = rules.counts(len(training.labels)), rules.antecedents.row_ids
    hits, covers = count_generalisations(rules, training.data.baskets, training.budget)
    worse = pessimistic_error(counts.antecedent, counts.antecedent_only)[owners] > pessimistic_error(
        covers, covers - hits
    )
    return rules.take(np.flatnonzero((np.bincount(owners, worse, len(rules)) == 0) | (rules.antecedents.lengths == 1)))


def train(training: TrainingSet, options: CbaOptions) -> FittedModel:
    # A pruned generalisation no longer stands in the way of its redundant rules, so then those are needed too.
    found = confident_rules(training, options, drop_redundant=not options.pessimistic_pruning)
    rules = _prune(training, found.rules) if options.pessimistic_pruning else found.rules
    rules, default = decision_list(training, by_precedence(rules))
    return FittedModel(
        training.data,
        rules,
        "first_match",
        default,
        found.n_candidates,
        len(found.rules),
        stopped_early=why_stopped(found),
    )


METHOD = Method("cba", CbaOptions, train)
