"""Whether a classifier does better than chance."""

import math
from dataclasses import replace

import numpy as np

from core.classifiers.predictions import Predictions, midranks
from core.classifiers.training import TrainingSet
from core.data.conditions import Equals, IsMissing, NotEquals
from core.data.items import Item
from core.rules.measures import measure
from core.rules.ruleset import RuleSet

# One test set passes this by luck less than once in a hundred times. Folds do so a few times in a hundred, since each
# is the others' training data.
MIN_Z_SCORE = 2.5
# A rule is beyond doubt if its p-value is below this after Bonferroni's correction for every rule of its form.
MAX_ADJUSTED_P_VALUE = 1e-4


def beats_chance(predictions: Predictions) -> bool | None:
    """Whether the scores rank the classes better than luck explains, or None if even perfect scores would not."""
    if rank_z_score(predictions) >= MIN_Z_SCORE:
        return True
    n_classes = predictions.scores.shape[1]
    perfect = replace(predictions, scores=np.eye(n_classes)[predictions.truth])
    return False if rank_z_score(perfect) >= MIN_Z_SCORE else None


def rank_z_score(predictions: Predictions) -> float:
    """Return by how many standard deviations the rows' scores for their own classes outrank those of shuffled rows.

    With two classes this is the Mann-Whitney test of ROC AUC, stratified by fold (van Elteren's test). Rows are ranked
    only within their fold. Each fold's classifier has a base rate of its own, which would bias a pooled ranking.
    """
    n_rows, n_classes = predictions.scores.shape
    folds = np.zeros(n_rows, int) if predictions.folds is None else predictions.folds
    agreements = np.zeros(n_rows)  # what each row adds to the statistic
    variance = 0.0  # of the statistic, if the classes were shuffled within each fold
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        weights = predictions.row_weights[rows]
        fold_size = weights.sum()
        if fold_size < 2:
            continue
        ranks = np.column_stack([midranks(scores, weights) for scores in predictions.scores[rows].T])
        centred_ranks = (ranks - (fold_size + 1) / 2) / fold_size
        in_class = np.eye(n_classes)[predictions.truth[rows]]
        centred_classes = in_class - np.average(in_class, axis=0, weights=weights)
        agreements[rows] = weights * (centred_ranks * centred_classes).sum(axis=1)
        rank_products = (centred_ranks.T * weights) @ centred_ranks
        class_products = (centred_classes.T * weights) @ centred_classes
        variance += (rank_products * class_products).sum() / (fold_size - 1)
    if predictions.groups is not None:
        group_agreements = np.bincount(predictions.groups, weights=agreements)
        variance = max(variance, (group_agreements**2).sum())
    return float(agreements.sum() / math.sqrt(variance)) if variance > 0 else 0.0


def has_rule_beyond_doubt(ruleset: RuleSet, training: TrainingSet) -> bool:
    """Whether some rule is far stronger in the training rows than the best that any search could find in noise."""
    log_choices_by_item = np.array([_log_choices(item, training) for item in ruleset.vocabulary.items])
    for _, rules in ruleset.scan():
        antecedents = rules.antecedents
        log_antecedents = np.bincount(
            antecedents.row_ids, weights=log_choices_by_item[antecedents.values], minlength=len(rules)
        )
        log_hypotheses = log_antecedents + math.log10(training.n_classes)
        log_adjusted_p = measure("log10_p", ruleset.counts(rules)) + log_hypotheses
        if (log_adjusted_p < math.log10(MAX_ADJUSTED_P_VALUE)).any():
            return True
    return False


def _log_choices(item: Item, training: TrainingSet) -> float:
    """Return the base-10 logarithm of the number of conditions of this form that a search could have tried."""
    if item.column is None:
        return math.log10(len(training.dataset.baskets.names))
    table = training.dataset.table
    column = table.column(item.column, "target")
    n_values = len(column.values) + 1  # missing counts as a value
    log_columns = math.log10(len(table.columns))
    if isinstance(item.condition, Equals | NotEquals | IsMissing):
        return log_columns + math.log10(2 * n_values)
    if column.type == "nominal":
        return log_columns + n_values * math.log10(2)  # any set of categories
    return log_columns + 2 * math.log10(n_values)  # any two ends of a range
