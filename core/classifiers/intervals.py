"""95% confidence intervals for an evaluation's figures.

Where rows come in groups, the errors of a group's rows are added up before they are squared. That is the
cluster-robust variance, and it widens an interval as far as the rows of a group resemble each other.
"""

import math
from statistics import fmean

import numpy as np

from core.classifiers.predictions import Predictions, midranks
from core.kernels import Array
from core.rules.evaluation import ConfidenceInterval

Z_95 = 1.959963984540054  # the normal distribution has 95% of its mass within this many standard deviations


def confidence_intervals(
    predictions: Predictions, positive: int | None, average_precision: float | None
) -> dict[str, ConfidenceInterval]:
    """Return the intervals by the figures' names. A figure that is undefined on these rows has none."""
    truth = predictions.truth
    is_correct = predictions.labels == truth
    intervals = {
        "accuracy": proportion_interval(is_correct, np.ones(len(truth), bool), predictions),
        "balanced_accuracy": _balanced_accuracy_interval(is_correct, predictions),
    }

    occurring = np.unique(truth).tolist()
    ranked_labels = [label for label in occurring if positive in (None, label)]
    if average_precision is not None:
        intervals["roc_auc"] = _roc_auc_interval(predictions, ranked_labels)
    if positive is None:
        return intervals

    is_positive = truth == positive
    is_flagged = predictions.labels == positive
    if is_flagged.any():
        intervals["precision"] = proportion_interval(is_correct, is_flagged, predictions)
    if is_positive.any():
        intervals["recall"] = proportion_interval(is_correct, is_positive, predictions)
    if average_precision is not None:
        # It varies much as a proportion of the positive rows does (Boyd, Eng and Page, 2013).
        intervals["average_precision"] = wilson_interval(
            average_precision, _count_independent(is_positive, predictions)
        )
    return intervals


def wilson_interval(proportion: float, n_trials: float) -> ConfidenceInterval:
    """Return Wilson's score interval.

    >>> interval = wilson_interval(81 / 263, 263)
    >>> round(interval.low, 4), round(interval.high, 4)
    (0.2553, 0.3662)
    """
    shrinkage = Z_95**2 / n_trials
    centre = (proportion + shrinkage / 2) / (1 + shrinkage)
    variance = max(proportion * (1 - proportion), 0) / n_trials
    half_width = Z_95 * math.sqrt(variance + shrinkage / (4 * n_trials)) / (1 + shrinkage)
    # Rounding must not leave a proportion of 0 or 1 outside its own interval.
    low = min(centre - half_width, proportion)
    high = max(centre + half_width, proportion)
    return ConfidenceInterval(low=max(low, 0), high=min(high, 1))


def proportion_interval(is_success: Array, is_counted: Array, predictions: Predictions) -> ConfidenceInterval:
    """Return Wilson's interval for the share of successes among the counted rows, at their effective sample size."""
    weights = predictions.row_weights * is_counted
    n_counted = int(weights.sum())
    proportion = float(weights @ is_success) / n_counted
    if predictions.groups is None or proportion in (0, 1):
        return wilson_interval(proportion, _count_independent(is_counted, predictions))
    errors = is_counted * (is_success - proportion) / n_counted
    variance_if_independent = float(weights @ errors**2)
    design_effect = max(1, _variance(errors, predictions) / variance_if_independent)
    return wilson_interval(proportion, n_counted / design_effect)


def _count_independent(is_counted: Array, predictions: Predictions) -> int:
    """Return the number of groups among the counted rows, which is the cautious sample size."""
    if predictions.groups is None:
        return int(predictions.row_weights @ is_counted)
    return len(np.unique(predictions.groups[is_counted]))


def _variance(errors: Array, predictions: Predictions) -> float:
    """Return the variance of a figure, given what each row adds to its error."""
    if predictions.groups is None:
        return float(predictions.row_weights @ errors**2)
    return float((np.bincount(predictions.groups, weights=errors) ** 2).sum())


def _balanced_accuracy_interval(is_correct: Array, predictions: Predictions) -> ConfidenceInterval:
    """Combine the intervals of the classes' recalls by Newcombe's square-and-add method."""
    recalls = []
    distances_down = []
    distances_up = []
    for label in np.unique(predictions.truth):
        in_class = predictions.truth == label
        recall = np.average(is_correct, weights=predictions.row_weights * in_class)
        interval = proportion_interval(is_correct, in_class, predictions)
        recalls.append(recall)
        distances_down.append(recall - interval.low)
        distances_up.append(interval.high - recall)
    return ConfidenceInterval(
        low=fmean(recalls) - math.hypot(*distances_down) / len(recalls),
        high=fmean(recalls) + math.hypot(*distances_up) / len(recalls),
    )


def _roc_auc_interval(predictions: Predictions, labels: list[int]) -> ConfidenceInterval:
    """Return DeLong's interval for the mean of these classes' areas. The logit scale keeps it between 0 and 1."""
    area, errors = mean_roc_auc_with_errors(predictions, labels)
    if area in (0, 1):  # DeLong's variance is then zero, however few the rows are
        class_sizes = [
            _count_independent(predictions.truth == label, predictions) for label in np.unique(predictions.truth)
        ]
        return wilson_interval(area, min(class_sizes))
    odds = area / (1 - area)
    standard_error = math.sqrt(_variance(errors, predictions))
    odds_factor = math.exp(Z_95 * standard_error / (area * (1 - area)))
    return ConfidenceInterval(low=odds / (odds + odds_factor), high=odds / (odds + 1 / odds_factor))


def mean_roc_auc_with_errors(predictions: Predictions, labels: list[int]) -> tuple[float, Array]:
    """Return the mean of these classes' areas under the ROC curve, and what each row adds to that mean's error."""
    areas = []
    errors = np.zeros(len(predictions.truth))
    for label in labels:
        class_area, class_errors = _roc_auc_with_errors(predictions, label)
        areas.append(class_area)
        errors += class_errors / len(labels)
    return fmean(areas), errors


def _roc_auc_with_errors(predictions: Predictions, label: int) -> tuple[float, Array]:
    """Return a class's area under the ROC curve, and what each row adds to its error, by DeLong's placement values."""
    in_class = predictions.truth == label
    scores = predictions.scores[:, label]
    weights = predictions.row_weights
    n_inside = weights[in_class].sum()
    n_outside = weights.sum() - n_inside
    ranks = midranks(scores, weights)
    # A row's rank among all rows, less its rank on its own side, counts the rows of the other side below it.
    share_outscored = (ranks[in_class] - midranks(scores[in_class], weights[in_class])) / n_outside
    share_outscoring = 1 - (ranks[~in_class] - midranks(scores[~in_class], weights[~in_class])) / n_inside
    area = float(np.average(share_outscored, weights=weights[in_class]))
    errors = np.empty(len(scores))
    errors[in_class] = (share_outscored - area) / n_inside
    errors[~in_class] = (share_outscoring - area) / n_outside
    return area, errors
