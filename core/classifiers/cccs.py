"""After CCCS (Arunasalam and Chawla, 2006): each row's best rule by complement class support, with no threshold."""

import numpy as np

from core.classifiers.covering import with_class_shares
from core.classifiers.row_methods import MAX_ROWS, ClassGroups, NodeBudget
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining.row_kernel import MIN_CCS
from core.rules.measures import Counts, measure


class CccsOptions(NodeBudget):
    pass


def score(counts: Counts) -> Array:
    """Confidence x class support / complement class support."""
    return (
        counts.both
        / counts.antecedent
        * (counts.both / counts.consequent)
        / np.maximum(measure("ccs", counts), MIN_CCS)
    )


def train(training: TrainingSet, options: CccsOptions) -> FittedModel:
    found = ClassGroups(training, options, k=1, by_ccs=True)
    rules = found.as_rules([groups.lists[:, 0] for groups in found.by_class])
    rules = rules.with_columns(strength=score(rules.counts(len(training.labels))))
    rules = rules.take(rules.order_by(-rules.columns["strength"], -rules.columns["count"]))
    rules, uncovered = with_class_shares(training, rules)
    sizes = found.n_nodes, sum(len(groups.hits) for groups in found.by_class)
    return FittedModel(
        training.data, rules, "first_match", training.default(uncovered), *sizes, None, found.why_stopped
    )


METHOD = Method("cccs", CccsOptions, train, max_rows=MAX_ROWS)
