"""How well predictions agree with the true classes."""

import numpy as np

from core.classifiers.chance import beats_chance
from core.classifiers.intervals import confidence_intervals
from core.classifiers.predictions import Predictions
from core.classifiers.score_tables import calibration_table, gains_table
from core.data.codes import cross_tabulate
from core.kernels import Array
from core.rules.evaluation import ClassEvaluation, CurvePoint, Evaluation

MAX_CURVE_POINTS = 200


def evaluate(
    classes: list[str], positive_class: str | None, truth: Array, labels: Array, scores: Array, uncovered: Array
) -> Evaluation:
    """Compare one classifier's predictions for independent rows with the true classes. See `Predictions`."""
    return evaluate_predictions(classes, positive_class, Predictions(truth, labels, scores, uncovered))


def evaluate_predictions(classes: list[str], positive_class: str | None, predictions: Predictions) -> Evaluation:
    """Compare predictions with the true classes. The caller knows the rows' origin, and sets `basis`."""
    from sklearn import metrics  # it takes a second to import, which the API and most jobs need not spend

    truth = predictions.truth
    weights = predictions.row_weights
    n_rows = int(weights.sum())
    positive = classes.index(positive_class) if positive_class else None
    confusion_matrix = _confusion_matrix(truth, predictions.labels, weights, len(classes))
    n_correct = confusion_matrix.diagonal()
    n_actual = confusion_matrix.sum(axis=1)
    n_predicted = confusion_matrix.sum(axis=0)
    occurs = n_actual > 0

    # Scores are judged one class against the rest: the positive class if there is one, and otherwise each in turn.
    judged_labels = list(range(len(classes))) if positive is None else [positive]
    brier_score = 0.0
    roc_aucs = []
    average_precisions = []
    curve = []
    for label in judged_labels:
        in_class = truth == label
        class_scores = predictions.scores[:, label]
        brier_score += np.average((class_scores - in_class) ** 2, weights=weights)
        if 0 < n_actual[label] < n_rows:  # a ranking needs rows inside the class and outside it
            roc_aucs.append(metrics.roc_auc_score(in_class, class_scores, sample_weight=predictions.weights))
            average_precisions.append(
                metrics.average_precision_score(in_class, class_scores, sample_weight=predictions.weights)
            )
            if positive_class:
                curve = _precision_recall_curve(in_class, class_scores, weights)

    average_precision = _ratio(sum(average_precisions), len(average_precisions))
    return Evaluation(
        beats_chance=beats_chance(predictions),
        n_rows=n_rows,
        accuracy=n_correct.sum() / n_rows,
        balanced_accuracy=(n_correct[occurs] / n_actual[occurs]).mean(),
        baseline_accuracy=n_actual.max() / n_rows,
        uncovered_share=np.average(predictions.uncovered, weights=weights),
        roc_auc=_ratio(sum(roc_aucs), len(roc_aucs)),
        average_precision=average_precision,
        brier_score=brier_score,
        positive_class=positive_class,
        classes=classes,
        per_class={
            name: _evaluate_class(n_correct[label], n_actual[label], n_predicted[label])
            for label, name in enumerate(classes)
        },
        confusion_matrix=confusion_matrix.tolist(),
        precision_recall_curve=curve,
        intervals=confidence_intervals(predictions, positive, average_precision),
        calibration=calibration_table(predictions, positive),
        gains=[] if positive is None else gains_table(truth == positive, predictions.scores[:, positive], weights),
    )


def _confusion_matrix(truth: Array, labels: Array, weights: Array, n_classes: int) -> Array:
    return cross_tabulate(truth, labels, (n_classes, n_classes), weights).astype(np.int64)


def _evaluate_class(n_correct: int, n_actual: int, n_predicted: int) -> ClassEvaluation:
    return ClassEvaluation(
        n_rows=n_actual,
        precision=_ratio(n_correct, n_predicted),
        recall=_ratio(n_correct, n_actual),
        f1=_ratio(2 * n_correct, n_actual + n_predicted),
    )


def _precision_recall_curve(in_class: Array, scores: Array, weights: Array) -> list[CurvePoint]:
    """Return the point with the highest threshold that reaches each of some evenly spaced recalls."""
    from sklearn import metrics

    precisions, recalls, thresholds = metrics.precision_recall_curve(in_class, scores, sample_weight=weights)
    recalls = recalls[:-1]  # scikit-learn adds a last point that has no threshold
    wanted_recalls = np.linspace(0, 1, MAX_CURVE_POINTS)
    # Recall falls as the threshold rises. Negated, it is in the ascending order that the search needs.
    n_points_reaching = np.searchsorted(-recalls, -wanted_recalls, side="right")
    shown = np.unique(n_points_reaching.clip(min=1) - 1)
    return [CurvePoint(threshold=thresholds[i], precision=precisions[i], recall=recalls[i]) for i in shown]


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
