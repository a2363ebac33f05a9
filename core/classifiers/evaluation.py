"""How well predictions agree with the true classes."""

import numpy as np

from core.kernels import Array
from core.model import OutputModel

CURVE_POINTS = 200


class ClassEvaluation(OutputModel):
    n_rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class CurvePoint(OutputModel):
    threshold: float
    precision: float
    recall: float


class Evaluation(OutputModel):
    n_rows: int
    accuracy: float
    balanced_accuracy: float
    """The mean recall of the classes that occur."""
    baseline_accuracy: float
    """Of always answering the commonest class of these rows."""
    uncovered_share: float
    """The share of rows for which no rule fired."""
    roc_auc: float | None
    """Of the positive class; with more classes, the mean of each against the rest."""
    average_precision: float | None
    brier_score: float
    """The mean squared error of the positive class's score; with more classes, summed over them."""
    positive_class: str | None
    classes: list[str]
    per_class: dict[str, ClassEvaluation]
    confusion_matrix: list[list[int]]
    """A row for each true class and a column for each predicted one, in the order of `classes`."""
    precision_recall_curve: list[CurvePoint]
    """Of the positive class, to choose a threshold from."""


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def evaluate(
    classes: list[str], positive_class: str | None, truth: Array, labels: Array, scores: Array, uncovered: Array
) -> Evaluation:
    """`truth` and `labels` are class numbers, and `scores` has a column for each class."""
    from sklearn import metrics  # it takes a second to import, which the API and most jobs need not spend

    matrix = np.bincount(truth * len(classes) + labels, minlength=len(classes) ** 2).reshape(len(classes), -1)
    right, actual, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    judged = [classes.index(positive_class)] if positive_class else list(range(len(classes)))
    ranked = [(truth == number, scores[:, number]) for number in judged if 0 < actual[number] < len(truth)]
    curve = []
    if positive_class and ranked:
        precisions, recalls, thresholds = metrics.precision_recall_curve(*ranked[0])
        shown = np.unique(np.searchsorted(-recalls[:-1], -np.linspace(0, 1, CURVE_POINTS), "right").clip(1) - 1)
        curve = [CurvePoint(threshold=thresholds[i], precision=precisions[i], recall=recalls[i]) for i in shown]
    return Evaluation(
        n_rows=len(truth),
        accuracy=right.sum() / len(truth),
        balanced_accuracy=(right[actual > 0] / actual[actual > 0]).mean(),
        baseline_accuracy=actual.max() / len(truth),
        uncovered_share=uncovered.mean(),
        roc_auc=_share(sum(metrics.roc_auc_score(*pair) for pair in ranked), len(ranked)),
        average_precision=_share(sum(metrics.average_precision_score(*pair) for pair in ranked), len(ranked)),
        brier_score=sum(((scores[:, number] - (truth == number)) ** 2).mean() for number in judged),
        positive_class=positive_class,
        classes=classes,
        per_class={
            name: ClassEvaluation(
                n_rows=n, precision=_share(hits, said), recall=_share(hits, n), f1=_share(2 * hits, n + said)
            )
            for name, hits, n, said in zip(classes, right, actual, predicted, strict=True)
        },
        confusion_matrix=matrix.tolist(),
        precision_recall_curve=curve,
    )
