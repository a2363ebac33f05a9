"""After FARMER (Cong and others, 2004): interesting rule groups, by enumerating rows, in a list as CBA's."""

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import by_precedence
from core.classifiers.covering import decision_list
from core.classifiers.row_methods import MAX_ROWS, ClassGroups, Grouped
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining.rule_groups import Groups
from core.rules.measures import Counts, measure


class FarmerOptions(Grouped):
    min_support: float = Field(0.1, gt=0, le=1)
    """A share of the class's rows."""
    min_confidence: float = Field(0.7, ge=0, le=1)
    min_chi_square: float = Field(0, ge=0)


def best_for_some_row(groups: Groups, min_chi_square: float) -> Array:
    """By confidence and then support. Covering can take no other group.

    These are all interesting in FARMER's sense: a more general group that was as confident would come first, and have
    all their rows. So no group need be compared with every other.
    """
    data, covers = groups.data, groups.hits + groups.misses
    counts = Counts(groups.hits, covers, np.full_like(covers, data.n_class), data.n_class + data.n_others)
    ranked = np.lexsort((-groups.hits, -groups.hits / covers))
    ranked = ranked[np.nan_to_num(measure("chi_square", counts))[ranked] >= min_chi_square]
    covered = np.bitwise_or.accumulate(groups.rows[ranked, : data.n_class_words], axis=0)
    return ranked[np.diff(np.bitwise_count(covered).sum(axis=1, dtype=np.int64), prepend=0) > 0]


def train(training: TrainingSet, options: FarmerOptions) -> FittedModel:
    found = ClassGroups(training, options, options.min_support, min_confidence=options.min_confidence)
    firsts = found.as_rules([best_for_some_row(groups, options.min_chi_square) for groups in found.by_class])
    groups, default = decision_list(training, by_precedence(firsts))
    rules, details = found.by_lower_bounds(groups, options.max_lower_bounds)
    sizes = found.n_nodes, sum(len(each.hits) for each in found.by_class)
    return FittedModel(
        training.data, rules, "first_match", default, *sizes, stopped_early=found.why_stopped, details=details
    )


METHOD = Method("farmer", FarmerOptions, train, max_rows=MAX_ROWS)
