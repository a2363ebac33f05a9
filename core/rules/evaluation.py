"""What is known of how well a classifier predicts. `core.classifiers.evaluation` computes it."""

from core.model import OutputModel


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
