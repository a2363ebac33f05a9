"""After FARMER (Cong and others, 2004): a decision list of interesting rule groups.

A rule group is all the rules for a class that hold for the same rows. It is interesting if it is more confident than
every more general group. Groups are found by enumerating rows, chosen as CBA chooses rules, and stored as their
shortest antecedents. To predict, the first rule that matches decides.
"""

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import by_precedence
from core.classifiers.covering import decision_list
from core.classifiers.row_methods import MAX_ROWS, ClassGroups, RuleGroupOptions
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining.rule_groups import Groups
from core.rules.measures import Counts, measure


class FarmerOptions(RuleGroupOptions):
    min_support: float = Field(0.1, gt=0, le=1)
    """The least share of its class's rows that a rule must hold for."""
    min_confidence: float = Field(0.7, ge=0, le=1)
    """The least share of the rows that meet a rule's conditions which must have its class."""
    min_chi_square: float = Field(0, ge=0)
    """The least chi-square statistic of a rule's conditions against its class."""


def train(training: TrainingSet, options: FarmerOptions) -> FittedModel:
    class_groups = ClassGroups(
        training, options, min_support=options.min_support, min_confidence=options.min_confidence
    )
    best_by_class = [best_for_some_row(groups, options.min_chi_square) for groups in class_groups.by_class]
    upper_bounds = by_precedence(class_groups.as_rules(best_by_class))
    upper_bounds, default = decision_list(training, upper_bounds)
    rules, details = class_groups.to_lower_bounds(upper_bounds, options.max_lower_bounds)
    return FittedModel(
        encoded=training.encoded,
        rules=rules,
        procedure="first_match",
        default=default,
        n_candidates=class_groups.n_nodes,
        n_mined=class_groups.n_groups,
        stopped_early=class_groups.why_stopped,
        details=details,
    )


def best_for_some_row(groups: Groups, min_chi_square: float) -> Array:
    """Return the ids of the groups that rank first for some row of their class, by confidence and then support.

    Covering can select no other group. These are all interesting in FARMER's sense, because a more general group that
    was as confident would rank higher and have all their rows. So no group need be compared with every other.
    """
    n_class_rows = groups.table.n_positives
    n_covered = groups.positives + groups.negatives
    counts = Counts(
        both=groups.positives,
        antecedent=n_covered,
        consequent=np.full_like(n_covered, n_class_rows),
        total=n_class_rows + groups.table.n_negatives,
    )
    confidence = groups.positives / n_covered
    chi_square = np.nan_to_num(measure("chi_square", counts))
    ranked = np.lexsort((-groups.positives, -confidence))  # the last key is the first to count
    ranked = ranked[chi_square[ranked] >= min_chi_square]

    class_rows = groups.rows[ranked, : groups.table.n_class_words]  # a bitset for each group
    rows_so_far = np.bitwise_or.accumulate(class_rows, axis=0)
    n_rows_so_far = np.bitwise_count(rows_so_far).sum(axis=1, dtype=np.int64)
    adds_a_row = np.diff(n_rows_so_far, prepend=0) > 0
    return ranked[adds_a_row]


METHOD = Method("farmer", FarmerOptions, train, max_rows=MAX_ROWS)
