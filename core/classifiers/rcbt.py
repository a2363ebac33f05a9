"""After RCBT (Cong and others, 2005): each row's best k rule groups make a classifier and k - 1 that stand by."""

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import by_precedence
from core.classifiers.covering import cover
from core.classifiers.row_methods import MAX_ROWS, ClassGroups, Grouped
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.rules.ruleset import Rules

USUAL_SUPPORT = 0.7


class RcbtOptions(Grouped):
    k: int = Field(10, ge=1, le=100)
    min_support: float | None = Field(None, gt=0, le=1)
    """A share of the class's rows. By default 0.7, lowered for a class that then has few good groups."""


def train(training: TrainingSet, options: RcbtOptions) -> FittedModel:
    enough = 0 if options.min_support else USUAL_SUPPORT
    found = ClassGroups(training, options, options.min_support or 0, k=options.k, stop_when_covered=enough)
    tiers = []
    for place in range(options.k):
        groups = by_precedence(found.as_rules([groups.lists[:, place] for groups in found.by_class]))
        groups = groups.take(cover(training, groups)[0])
        tiers.append(groups.with_columns(tier=np.full(len(groups), place + 1, np.int32)))
    rules, details = found.by_lower_bounds(Rules.concat(tiers), options.max_lower_bounds)

    counts, classes = rules.counts(len(training.labels)), training.classes_of(rules)
    scores, pools = (
        counts.both / counts.antecedent * counts.both / counts.consequent,
        rules.columns["tier"] * len(training.classes) + classes,
    )
    rules = training.voting(rules, scores / np.bincount(pools, scores)[pools])
    default = training.default(training.fired(rules).lengths == 0)
    sizes = found.n_nodes, sum(len(np.unique(groups.lists[groups.lists >= 0])) for groups in found.by_class)
    return FittedModel(
        training.data, rules, "stand_by", default, *sizes, stopped_early=found.why_stopped, details=details
    )


METHOD = Method("rcbt", RcbtOptions, train, max_rows=MAX_ROWS)
