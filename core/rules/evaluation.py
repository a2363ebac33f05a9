"""What is known of how well a classifier predicts. `core.classifiers.evaluation` computes it."""

from typing import Literal, Self

from core.model import OutputModel

Basis = Literal["training_rows", "cross_validation", "forward_chaining", "other_data"]


class ClassEvaluation(OutputModel):
    n_rows: int
    """The rows that have this class."""
    precision: float | None
    """The share of the rows with this prediction that do have the class."""
    recall: float | None
    """The share of the class's rows that got this prediction."""
    f1: float | None
    """The harmonic mean of the precision and the recall."""


class CurvePoint(OutputModel):
    threshold: float
    """Rows are flagged from this score on."""
    precision: float
    """The share of the flagged rows that have the positive class."""
    recall: float
    """The share of the positive rows that are flagged."""


class ConfidenceInterval(OutputModel):
    """A 95% confidence interval."""

    low: float
    """Its lower end."""
    high: float
    """Its upper end."""


class CalibrationBin(OutputModel):
    """Rows with similar scores. If the scores are good probabilities, `observed_rate` is near `mean_score`."""

    min_score: float
    """The lowest score among them."""
    max_score: float
    """The highest score among them."""
    n_rows: int
    """Their number."""
    mean_score: float
    """Their mean score."""
    observed_rate: float
    """The share of them that do have the class."""
    interval: ConfidenceInterval
    """Of `observed_rate`."""


class GainsStep(OutputModel):
    """What the rows with the highest scores hold. Rows that tie at the edge count in proportion."""

    share: float
    """Of all rows."""
    min_score: float
    """The lowest score among them."""
    precision: float
    """The share of them that have the positive class."""
    recall: float
    """The share of all positive rows that are among them."""
    lift: float
    """The precision, over the positive class's share of all rows."""


class ChosenThreshold(OutputModel):
    """The threshold that the user asked for, and what to expect of it on the evaluation's rows."""

    value: float
    """Rows get the positive class from this score on."""
    chosen_by: Literal["value", "budget", "precision", "costs"]
    """What you asked for."""
    detail: str
    """How it was chosen, as a sentence."""
    flagged_share: float
    """The share of rows that are given the positive class."""
    precision: float | None
    """The share of the flagged rows that have the positive class."""
    recall: float | None
    """The share of the positive rows that are flagged."""
    cost_per_row: float | None = None
    """The mean cost of the errors, if it was chosen by costs."""
    training_flagged_share: float
    """The share of its own training rows that the stored classifier flags."""


class Evaluation(OutputModel):
    basis: Basis | None = None
    """Which rows were predicted. Figures from `training_rows` are better than new rows will give."""
    basis_detail: str | None = None
    """The same, as a sentence."""
    beats_chance: bool | None = None
    """Whether the scores rank the classes better than luck explains. It is null if the rows are too few to tell."""
    n_rows: int
    """The rows that were tested."""
    accuracy: float
    """The share of them whose class was predicted correctly."""
    balanced_accuracy: float
    """The mean recall of the classes that occur."""
    baseline_accuracy: float
    """Of always answering the commonest class of these rows."""
    uncovered_share: float
    """The share of rows for which no rule fired."""
    roc_auc: float | None
    """Of the positive class; with more classes, the mean of each against the rest."""
    average_precision: float | None
    """The area under the curve of precision against recall. Guessing gives the class's share of the rows."""
    brier_score: float
    """The mean squared error of the positive class's score; with more classes, summed over them."""
    positive_class: str | None
    """Which of two classes the scores, the threshold and the reasons are about."""
    classes: list[str]
    """The classes, in the order of the confusion matrix."""
    per_class: dict[str, ClassEvaluation]
    """The figures of each class, by its name."""
    confusion_matrix: list[list[int]]
    """A row for each true class and a column for each predicted one, in the order of `classes`."""
    precision_recall_curve: list[CurvePoint]
    """Of the positive class, to choose a threshold from."""
    intervals: dict[str, ConfidenceInterval] = {}
    """Of accuracy, balanced_accuracy, roc_auc, average_precision, and the positive class's precision and recall."""
    calibration: list[CalibrationBin] = []
    """Of the positive class's score, highest first. With more classes, of the predicted class's score."""
    gains: list[GainsStep] = []
    """Of the positive class, for the top 1%, 2% and 5% of the rows and then for each tenth."""
    threshold: ChosenThreshold | None = None
    """Set if the job that made the classifier was given a `threshold`."""

    def without_tables(self) -> Self:
        """Return the main figures alone, with every table empty."""
        return self.model_copy(
            update={
                "per_class": {},
                "confusion_matrix": [],
                "precision_recall_curve": [],
                "calibration": [],
                "gains": [],
            }
        )
