"""Whether one classifier is better than another on the same rows, by more than noise.

Every test is paired: it looks at the two classifiers' difference on each row, so what they share cancels out.
"""

import math
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np
import scipy

from core.classifiers.intervals import mean_roc_auc_with_errors
from core.classifiers.predictions import Predictions
from core.kernels import Array
from core.model import OutputModel

ALPHA = 0.05
DECISIONS_ALPHA = 0.01  # The decisions are a second chance to find a difference, so they need more evidence.

Verdict = Literal["better", "worse", "no_difference"]


class Difference(OutputModel):
    value: float
    """Of the rule set `ruleset_id`."""
    other_value: float
    """Of the rule set `compare_with`."""
    difference: float
    """The first less the second."""
    low: float
    """With `high`, the difference's 95% confidence interval."""
    high: float
    """The upper end of that interval."""
    p_value: float
    """Two-sided."""


class Differences(OutputModel):
    roc_auc: Difference | None
    """By DeLong's test. It needs two rows of a class, and two outside it."""
    accuracy: Difference
    """By McNemar's exact test."""
    balanced_accuracy: Difference
    """The mean of the classes' recalls, by a paired t-test."""
    verdict: Verdict
    """What the rule set `ruleset_id` is, beside the other."""
    description: str
    """The verdict and its figures, as a sentence."""


def compare(first: Predictions, second: Predictions, judged_labels: list[int], balanced: bool) -> Differences:
    """Compare two classifiers that number the classes alike.

    ROC AUC is the mean over `judged_labels`, each against the rest. It gives the verdict if it differs. Otherwise the
    decisions do: by their balanced accuracy if `balanced`, and else by their accuracy.
    """
    truth = first.truth
    first_is_right = first.labels == truth
    second_is_right = second.labels == truth
    roc_auc = _delong(first, second, judged_labels)
    accuracy = _mcnemar(first_is_right, second_is_right, first.row_weights)
    balanced_accuracy = _balanced_accuracy(truth, first_is_right, second_is_right, first.row_weights)

    tests = [_Test("ROC AUC", roc_auc, ALPHA)] if roc_auc else []
    if balanced:
        tests.append(_Test("balanced accuracy", balanced_accuracy, DECISIONS_ALPHA))
    else:
        tests.append(_Test("accuracy", accuracy, DECISIONS_ALPHA))
    verdict = next((test.verdict for test in tests if test.verdict != "no_difference"), tests[0].verdict)
    return Differences(
        roc_auc=roc_auc,
        accuracy=accuracy,
        balanced_accuracy=balanced_accuracy,
        verdict=verdict,
        description=_describe(verdict, tests),
    )


class _Test(NamedTuple):
    name: str
    result: Difference
    alpha: float

    @property
    def verdict(self) -> Verdict:
        if self.result.p_value >= self.alpha:
            return "no_difference"
        return "better" if self.result.difference > 0 else "worse"


def _describe(verdict: Verdict, tests: list[_Test]) -> str:
    figures = []
    for name, result, _ in tests:
        figures.append(f"its {name} is {result.value:.3f} against {result.other_value:.3f} (p = {result.p_value:.2g})")
    if verdict == "no_difference":
        finding = "The rule set differs from the other by no more than noise"
    else:
        finding = f"The rule set is {verdict} than the other, by more than noise"
    sentence = f"{finding}: {', and '.join(figures)}."
    if {test.verdict for test in tests} == {"better", "worse"}:
        sentence += " Its decisions point the other way than its scores, so look at the two thresholds."
    return sentence


def _delong(first: Predictions, second: Predictions, judged_labels: list[int]) -> Difference | None:
    """The test of DeLong, DeLong and Clarke-Pearson (1988). With more classes, each row's errors are averaged."""
    truth = first.truth
    weights = first.row_weights
    ranked_labels = [label for label in judged_labels if 0 < np.count_nonzero(truth == label) < len(truth)]
    class_sizes = np.bincount(truth, weights).astype(np.int64)
    repeated_sizes = class_sizes[class_sizes > 1]
    if not ranked_labels or len(repeated_sizes) < 2:
        return None

    first_auc, first_errors = mean_roc_auc_with_errors(first, ranked_labels)
    second_auc, second_errors = mean_roc_auc_with_errors(second, ranked_labels)
    variance = float(weights @ (first_errors - second_errors) ** 2)
    # With few rows in a class, the variance is itself uncertain.
    degrees_of_freedom = np.sort(repeated_sizes)[:-1].sum() - 1
    result = _t_test(first_auc, second_auc, variance, degrees_of_freedom)
    return _no_surer_than(result, n_differing_rows=int(weights.sum()))


def _variance_of_mean(values: Array, weights: Array) -> float:
    deviations = values - np.average(values, weights=weights)
    return float(np.average(deviations**2, weights=weights) / max(1, weights.sum() - 1))


def _mcnemar(first_is_right: Array, second_is_right: Array, weights: Array) -> Difference:
    n_rows = int(weights.sum())
    n_first_only = int(weights @ (first_is_right & ~second_is_right))
    n_second_only = int(weights @ (second_is_right & ~first_is_right))
    one_sided = scipy.stats.binom.cdf(min(n_first_only, n_second_only), n_first_only + n_second_only, 0.5)
    variance = _variance_of_mean(first_is_right.astype(float) - second_is_right, weights)
    result = _t_test(weights @ first_is_right / n_rows, weights @ second_is_right / n_rows, variance, n_rows - 1)
    return result.model_copy(update={"p_value": min(1.0, 2 * float(one_sided))})


def _balanced_accuracy(truth: Array, first_is_right: Array, second_is_right: Array, weights: Array) -> Difference:
    first_recalls = []
    second_recalls = []
    variances = []
    class_sizes = []
    for label in np.unique(truth):
        class_weights = weights * (truth == label)
        first_recalls.append(np.average(first_is_right, weights=class_weights))
        second_recalls.append(np.average(second_is_right, weights=class_weights))
        variances.append(_variance_of_mean(first_is_right.astype(float) - second_is_right, class_weights))
        class_sizes.append(int(class_weights.sum()))
    variance = sum(variances) / len(variances) ** 2
    n_rows = sum(class_sizes)
    degrees_of_freedom = (n_rows - max(class_sizes) or n_rows) - 1
    result = _t_test(fmean(first_recalls), fmean(second_recalls), variance, degrees_of_freedom)
    return _no_surer_than(result, n_differing_rows=int(weights @ (first_is_right != second_is_right)))


def _t_test(value: float, other_value: float, variance: float, degrees_of_freedom: int) -> Difference:
    distribution = scipy.stats.t(max(1, degrees_of_freedom))
    difference = value - other_value
    standard_error = math.sqrt(variance)
    margin = distribution.isf(ALPHA / 2) * standard_error
    p_value = 0.0 if difference else 1.0
    if standard_error:
        p_value = 2 * distribution.sf(abs(difference) / standard_error)
    return Difference(
        value=value,
        other_value=other_value,
        difference=difference,
        low=max(-1.0, difference - margin),
        high=min(1.0, difference + margin),
        p_value=p_value,
    )


def _no_surer_than(result: Difference, n_differing_rows: int) -> Difference:
    """A few rows that all favour one side have no variance, but are as likely as a run of heads or of tails."""
    probability_of_run = min(1.0, 2 * 0.5**n_differing_rows)
    return result.model_copy(update={"p_value": max(result.p_value, probability_of_run)})
