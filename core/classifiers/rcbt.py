"""After RCBT (Cong and others, 2005): a main classifier and k - 1 standby classifiers, made of rule groups.

Each training row has a list of its k best rule groups, by confidence and then support. The groups that are j-th for
some row are thinned out by covering, and make the classifier of tier j. To predict, the first tier in which any rule
matches decides, by the share of each class's total score that the matching rules hold.
"""

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import by_precedence
from core.classifiers.covering import cover
from core.classifiers.row_methods import MAX_ROWS, ClassGroups, RuleGroupOptions
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.rules.ruleset import Rules

DEFAULT_MIN_SUPPORT = 0.7


class RcbtOptions(RuleGroupOptions):
    k: int = Field(10, ge=1, le=100)
    """How many of the best rule groups are kept for each training row, and so how many tiers the classifier has."""
    min_support: float | None = Field(None, gt=0, le=1)
    """The least share of its class's rows that a rule must hold for. By default it is 0.7, which is lowered for a
    class that then has few good groups."""


def train(training: TrainingSet, options: RcbtOptions) -> FittedModel:
    if options.min_support is None:
        class_groups = ClassGroups(training, options, k=options.k, stop_when_covered=DEFAULT_MIN_SUPPORT)
    else:
        class_groups = ClassGroups(training, options, k=options.k, min_support=options.min_support)
    tiers = [_select_tier(training, class_groups, rank) for rank in range(options.k)]
    rules, details = class_groups.to_lower_bounds(Rules.concat(tiers), options.max_lower_bounds)
    return FittedModel(
        encoded=training.encoded,
        rules=training.with_votes(rules, _normalised_scores(training, rules)),
        procedure="stand_by",
        default=training.default_prediction(training.uncovered_by(rules)),
        n_candidates=class_groups.n_nodes,
        n_mined=class_groups.n_top_groups,
        stopped_early=class_groups.why_stopped,
        details=details,
    )


def _select_tier(training: TrainingSet, class_groups: ClassGroups, rank: int) -> Rules:
    """Return the upper bounds that covering selects from the groups with this rank. Rank 0 gives tier 1."""
    upper_bounds = by_precedence(class_groups.as_rules(class_groups.ranked_at(rank)))
    selected = upper_bounds.take(cover(training, upper_bounds).selected)
    return selected.with_columns(tier=np.full(len(selected), rank + 1, np.int32))


def _normalised_scores(training: TrainingSet, rules: Rules) -> Array:
    """Return each rule's confidence x class support, as a share of the total for its class in its tier."""
    counts = rules.counts(training.n_rows)
    confidence = counts.both / counts.antecedent
    scores = confidence * counts.both / counts.consequent
    tier_and_class = rules.columns["tier"] * training.n_classes + training.labels_of(rules)
    totals = np.bincount(tier_and_class, weights=scores)
    return scores / totals[tier_and_class]


METHOD = Method("rcbt", RcbtOptions, train, max_rows=MAX_ROWS)
