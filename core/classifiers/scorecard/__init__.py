"""The scorecard: a few short rules, each with a weight for each class, summed into probabilities.

It is logistic regression whose features are rules. Training has these steps:

1. `binning` turns each column into small integer codes, with cuts from `round_cuts`.
2. A teacher gives the rows soft labels: on a small table `teacher`, which also labels `synthetic` rows, and on a large
   one `boosting`.
3. `growing` adds and drops rules. It finds them with `search`, keeps those that `readability` finds true, and fits
   their weights with `logistic`.
4. `model` calibrates the probabilities to the real rows, and `unknown_values` settles how a missing value counts.

That is too slow for many classes, for which `joint` chooses the rules all at once. `options` decides between the two.
"""

from functools import cache, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from core.classifiers.scorecard.binning import bin_columns
from core.classifiers.scorecard.boosting import MIN_ROWS_PER_CLASS, boosted_labels
from core.classifiers.scorecard.conditions import BinnedColumn, BinnedData
from core.classifiers.scorecard.growing import Penalties, Sample, Scorecard
from core.classifiers.scorecard.joint import train_jointly
from core.classifiers.scorecard.logistic import one_hot, with_every_class
from core.classifiers.scorecard.model import as_model, class_weights
from core.classifiers.scorecard.options import ScorecardOptions, adapt, check
from core.classifiers.scorecard.readability import RuleChecker
from core.classifiers.scorecard.teacher import TEACHER_ROW_RANGE, TeacherEnsemble, suits_ensemble
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.errors import InvalidInput
from core.kernels import Array

TEACHER_MAX_COLUMNS = 100  # the ensemble's cost grows faster with a table's width than that of the rules
REAL_WEIGHT_SHARE = 0.3  # the real rows' share of the total sample weight; the synthetic rows have the rest

MAX_ROWS = 250_000  # thirty rules learn nothing more from further ones
REAL_ROW_PENALTIES = Penalties(ridge=1.0, per_condition=1.0)
SYNTHETIC_ROW_PENALTIES = Penalties(ridge=0.1, per_condition=0.05)  # the ensemble's labels have little noise

N_REFINEMENTS = 2  # the first pass adds rules, which change what suits the others


def train(training: TrainingSet, options: ScorecardOptions) -> FittedModel:
    if training.n_classes < 2:  # a fold may hold a single class
        return as_model(training, [], [], np.zeros((0, training.n_classes)), n_candidates=0)
    directions = _directions(training, options)
    if options.selection == "joint":
        with _linear_algebra().limit(limits=1, user_api="blas"):  # so that the threads do not show in the sums
            return train_jointly(training, options.limits)

    columns = bin_columns(training, directions)
    if suits_ensemble(training) and len(columns) > TEACHER_MAX_COLUMNS:
        columns = _most_informative(training, columns)

    # The matrices are small, so further threads would only wait for each other. A runner has one in any case.
    with _linear_algebra().limit(limits=1, user_api="blas"):
        scorecard = _empty_scorecard(training, columns)
        scorecard.grow(options.limits, report=partial(training.budget.report, "adding rules"))
        for _ in range(N_REFINEMENTS):
            scorecard.refine(options.limits)
        scorecard.finish()
        return _as_model(training, columns, scorecard)


@cache
def _linear_algebra() -> ThreadpoolController:
    import scipy.optimize  # noqa: F401  # SciPy's own BLAS must be loaded to be found

    return ThreadpoolController()


def _directions(training: TrainingSet, options: ScorecardOptions) -> dict[str, int]:
    """Return the `BinnedColumn.direction` of each monotonic column."""
    if options.monotonic and training.n_classes != 2:
        raise InvalidInput(
            "invalid_parameter", f"options.monotonic needs two classes, and the target has {training.n_classes}."
        )
    second_class_is_positive = training.positive_class == training.classes[1]
    directions = {}
    for name, direction in options.monotonic.items():
        column = training.dataset.table.column(name, "options.monotonic")
        directions[column.name] = 1 if (direction == "increasing") == second_class_is_positive else -1
    return directions


def _suits_boosting(training: TrainingSet) -> bool:
    is_large = training.n_rows >= TEACHER_ROW_RANGE.stop
    return is_large and training.n_classes == 2 and training.class_counts.min() >= MIN_ROWS_PER_CLASS


def _most_informative(training: TrainingSet, columns: list[BinnedColumn]) -> list[BinnedColumn]:
    """Return the columns whose best single condition lowers the loss most, in their original order."""
    data = BinnedData.of(columns, training.n_rows)
    sample = _real_sample(training, data, sample_weight=np.ones(training.n_rows))
    scorecard = Scorecard(sample, RuleChecker(data, training.labels, training.n_classes), REAL_ROW_PENALTIES)
    merits = scorecard.new_search().best_conditions(rule=()).merits
    best = np.argsort(-merits, kind="stable")[:TEACHER_MAX_COLUMNS]
    return [columns[position] for position in np.sort(best)]


def _empty_scorecard(training: TrainingSet, columns: list[BinnedColumn]) -> Scorecard:
    """Return a scorecard with no rules, which will learn from a teacher if that helps, or else from the labels."""
    data = BinnedData.of(columns, training.n_rows)
    checker = RuleChecker(data, training.labels, training.n_classes)
    sample_weight = class_weights(training)[training.labels]
    if columns and suits_ensemble(training):
        training.budget.report("labelling synthetic rows", 0.0)
        teacher = TeacherEnsemble(columns, data, training.labels, sample_weight, training.seed)
        soft_labels = teacher.soft_labels()
        if soft_labels is not None:
            sample = _with_synthetic_rows(training, teacher.data, soft_labels, sample_weight)
            return Scorecard(sample, checker, SYNTHETIC_ROW_PENALTIES)

    sample = _real_sample(training, data, sample_weight)
    if columns and _suits_boosting(training):
        training.budget.report("labelling rows", 0.0)
        sample = sample._replace(targets=boosted_labels(sample, training.seed))
    return Scorecard(sample, checker, REAL_ROW_PENALTIES)


def _with_synthetic_rows(training: TrainingSet, data: BinnedData, soft_labels: Array, real_weight: Array) -> Sample:
    """Return the sample whose `data` has the real rows, and then synthetic ones."""
    n_synthetic_rows = data.n_rows - training.n_rows
    synthetic_weight = (1 - REAL_WEIGHT_SHARE) * real_weight.sum() / n_synthetic_rows
    return Sample(
        data=data,
        targets=soft_labels,
        sample_weight=np.append(real_weight * REAL_WEIGHT_SHARE, np.full(n_synthetic_rows, synthetic_weight)),
        real_counts=np.pad(one_hot(training.labels, training.n_classes), ((0, 0), (0, n_synthetic_rows))),
    )


def _real_sample(training: TrainingSet, data: BinnedData, sample_weight: Array) -> Sample:
    """Return the real rows with their true classes.

    A class with more than its share of MAX_ROWS is sampled, and its sampled rows weigh more to make up for that.
    """
    class_sampling_rates = np.minimum(1, MAX_ROWS / training.n_classes / training.class_counts)
    sampling_rates = class_sampling_rates[training.labels]
    rng = np.random.default_rng(training.seed)
    rows = np.flatnonzero(rng.random(training.n_rows) < sampling_rates)
    targets = one_hot(training.labels[rows], training.n_classes)
    return Sample(
        data=data.take(rows),
        targets=targets,
        sample_weight=sample_weight[rows] / sampling_rates[rows],
        real_counts=targets / sampling_rates[rows],
    )


def _as_model(training: TrainingSet, columns: list[BinnedColumn], scorecard: Scorecard) -> FittedModel:
    """Turn the scorecard's rules on codes into rules on items, with the most important first."""
    order = np.argsort(-scorecard.model.loss_increases(), kind="stable")
    antecedents = []
    for position in order:
        antecedents.append([columns[column].as_item(codes) for column, codes in scorecard.rules[position]])
    weights = with_every_class(scorecard.model.weights)[:, 1:].T
    features = [column.feature for column in columns if column.feature]
    return as_model(training, features, antecedents, weights[order], scorecard.n_candidates)


METHOD = Method("scorecard", ScorecardOptions, train, has_objective=True, check=check, adapt=adapt)
