"""After CCCS (Arunasalam and Chawla, 2006): each row's best rule by complement class support.

A rule's complement class support (CCS) is the share of the other classes' rows that it matches. Unlike confidence, it
does not favour a large class, and it needs no threshold. Each training row gives its strongest positively correlated
rule. To predict, the strongest rule that matches decides.
"""

import numpy as np

from core.classifiers.covering import with_class_shares
from core.classifiers.row_methods import MAX_ROWS, ClassGroups, RowSearchOptions
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining.row_kernel import MIN_CCS
from core.rules.measures import Counts, measure


class CccsOptions(RowSearchOptions):
    pass


def train(training: TrainingSet, options: CccsOptions) -> FittedModel:
    # Search the rule groups of each class, and keep the best one for each training row.
    class_groups = ClassGroups(training, options, k=1, by_ccs=True)
    best_group_of_each_row = class_groups.ranked_at(0)
    rules = class_groups.as_rules(best_group_of_each_row)
    strengths = strength(rules.counts(training.n_rows))
    order = rules.order_by(-strengths, -rules.columns["count"])
    rules = rules.with_columns(strength=strengths).take(order)
    rules, matches_no_rule = with_class_shares(training, rules)
    return FittedModel(
        encoded=training.encoded,
        rules=rules,
        procedure="first_match",
        default=training.default_prediction(matches_no_rule),
        n_candidates=class_groups.n_nodes,
        n_mined=class_groups.n_groups,
        stopped_early=class_groups.why_stopped,
    )


def strength(counts: Counts) -> Array:
    """Return confidence x class support / complement class support.

    A CCS under MIN_CCS counts as MIN_CCS, or every rule with no negatives would tie at infinity.
    """
    confidence = counts.both / counts.antecedent
    class_support = counts.both / counts.consequent
    complement_class_support = np.maximum(measure("ccs", counts), MIN_CCS)
    return confidence * class_support / complement_class_support


METHOD = Method("cccs", CccsOptions, train, max_rows=MAX_ROWS)
