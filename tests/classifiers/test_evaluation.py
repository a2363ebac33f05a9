"""An evaluation's figures against their definitions."""

from statistics import mean

import numpy as np
import pytest

from core.classifiers.evaluation import evaluate


def roc_auc(in_class, scores):
    """The probability that a row of the class outscores a row of another. A tie counts a half."""
    return mean(
        (inside > outside) + (inside == outside) / 2 for inside in scores[in_class] for outside in scores[~in_class]
    )


def average_precision(in_class, scores):
    """The mean precision, with the score of each row of the class as the threshold."""
    return mean(in_class[scores >= threshold].mean() for threshold in scores[in_class])


@pytest.mark.parametrize(("classes", "positive_class"), [("ab", "a"), ("ab", "b"), ("abc", None)])
def test_figures_equal_their_definitions(classes, positive_class):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 5, 80).clip(max=len(classes) - 1)  # the last class is the largest
    scores = (rng.random((80, len(classes))) + 0.3 * np.eye(len(classes))[truth]).round(1)
    labels = scores.argmax(axis=1)
    evaluation = evaluate(list(classes), positive_class, truth, labels, scores, uncovered=np.arange(80) < 20)

    assert evaluation.accuracy == (labels == truth).mean()
    assert evaluation.baseline_accuracy == (truth == len(classes) - 1).mean()
    assert evaluation.uncovered_share == 0.25
    recalls = [(labels[truth == label] == label).mean() for label in range(len(classes))]
    assert evaluation.balanced_accuracy == pytest.approx(mean(recalls))

    judged = [classes.index(name) for name in positive_class or classes]
    pairs = [(truth == label, scores[:, label]) for label in judged]
    assert evaluation.roc_auc == pytest.approx(mean(roc_auc(*pair) for pair in pairs))
    assert evaluation.average_precision == pytest.approx(mean(average_precision(*pair) for pair in pairs))
    squared_errors = [((class_scores - in_class) ** 2).mean() for in_class, class_scores in pairs]
    assert evaluation.brier_score == pytest.approx(sum(squared_errors))

    assert bool(evaluation.precision_recall_curve) == bool(positive_class)
    in_class, class_scores = pairs[0]
    for point in evaluation.precision_recall_curve:
        is_flagged = class_scores >= point.threshold
        assert point.precision == pytest.approx(in_class[is_flagged].mean())
        assert point.recall == pytest.approx(is_flagged[in_class].mean())
