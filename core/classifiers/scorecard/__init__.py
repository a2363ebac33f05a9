"""The scorecard: a few short rules, each with a weight for each class, summed into probabilities.

It is logistic regression whose features are rules. Training has these steps:

1. `binning` turns each column into small integer codes, and lists the conditions that may be tested on them.
2. On a small table, `synthetic` adds rows near the real ones, and `teacher` gives every row soft labels.
3. `growing` adds and drops rules. It finds them with `search`, and fits their weights with `logistic`.
4. `calibration` adjusts the weights, so that the probabilities suit the real rows.
"""

from functools import partial

import numpy as np
from pydantic import Field

from core.classifiers.scorecard.binning import bin_columns
from core.classifiers.scorecard.calibration import calibrate
from core.classifiers.scorecard.conditions import BinnedColumn, BinnedData
from core.classifiers.scorecard.growing import Penalties, Scorecard
from core.classifiers.scorecard.logistic import one_hot, with_every_class
from core.classifiers.scorecard.teacher import TeacherEnsemble
from core.classifiers.training import DefaultPrediction, FittedModel, Method, TrainingSet
from core.kernels import Array
from core.model import InputModel
from core.rules.decision import quantise, softmax

# The teacher helps on small tables only, and its cost grows faster with their width than that of the rules.
TEACHER_ROW_RANGE = range(20, 12_000)
TEACHER_MAX_COLUMNS = 100
TEACHER_MAX_CLASSES = 30
REAL_WEIGHT_SHARE = 0.3  # the real rows' share of the total sample weight; the synthetic rows have the rest

MAX_ROWS = 250_000  # thirty rules learn nothing more from further ones
MAX_CLASS_WEIGHT = 4  # more would pass a few rare rows off as ample evidence
HARD_LABEL_PENALTIES = Penalties(ridge=1.0, per_condition=1.0)
SOFT_LABEL_PENALTIES = Penalties(ridge=0.1, per_condition=0.05)


class ScorecardOptions(InputModel):
    max_rules: int = Field(30, ge=1, le=200)


def train(training: TrainingSet, options: ScorecardOptions) -> FittedModel:
    columns = [column for column in bin_columns(training) if column.items]
    if _suits_teacher(training) and len(columns) > TEACHER_MAX_COLUMNS:
        columns = _most_informative(training, columns)
    data = BinnedData.of(columns, training.n_rows)

    sample_weight = _class_weights(training)[training.labels]
    scorecard = None
    if columns and _suits_teacher(training):
        scorecard = _start_on_soft_labels(training, columns, data, sample_weight)
    if scorecard is None:
        scorecard = _start_on_hard_labels(training, data, sample_weight)
    scorecard.grow(options.max_rules, report=partial(training.budget.report, "adding rules"))
    scorecard.refine()
    return _as_model(training, columns, data, scorecard)


def _suits_teacher(training: TrainingSet) -> bool:
    return training.n_rows in TEACHER_ROW_RANGE and training.n_classes <= TEACHER_MAX_CLASSES


def _most_informative(training: TrainingSet, columns: list[BinnedColumn]) -> list[BinnedColumn]:
    """Return the columns whose best single condition lowers the loss most, in their original order."""
    data = BinnedData.of(columns, training.n_rows)
    scorecard = _start_on_hard_labels(training, data, sample_weight=np.ones(training.n_rows))
    gains = scorecard.new_search().best_conditions(rule=()).gains
    best = np.argsort(-gains, kind="stable")[:TEACHER_MAX_COLUMNS]
    return [columns[position] for position in np.sort(best)]


def _class_weights(training: TrainingSet) -> Array:
    """Give the classes of imbalanced data equal total weight, whatever the objective, or a rare one gets no rule."""
    if not training.is_imbalanced:
        return np.ones(training.n_classes)
    total_per_class = min(1 / training.n_classes, MAX_CLASS_WEIGHT * training.priors.min())
    return total_per_class / training.priors


def _start_on_soft_labels(
    training: TrainingSet, columns: list[BinnedColumn], data: BinnedData, sample_weight: Array
) -> Scorecard | None:
    """Return an empty scorecard that will learn from the teacher, or None if it would do better alone."""
    training.budget.report("labelling synthetic rows", 0.0)
    teacher = TeacherEnsemble(columns, data, training.labels, sample_weight, training.seed)
    soft_labels = teacher.soft_labels()
    if soft_labels is None:
        return None
    n_synthetic_rows = teacher.data.n_rows - training.n_rows
    synthetic_weight = (1 - REAL_WEIGHT_SHARE) * sample_weight.sum() / n_synthetic_rows
    all_weights = np.append(sample_weight * REAL_WEIGHT_SHARE, np.full(n_synthetic_rows, synthetic_weight))
    return Scorecard(teacher.data, soft_labels, all_weights, SOFT_LABEL_PENALTIES, n_real_rows=training.n_rows)


def _start_on_hard_labels(training: TrainingSet, data: BinnedData, sample_weight: Array) -> Scorecard:
    """Return an empty scorecard that will learn from the true classes.

    A class with more than its share of MAX_ROWS is sampled, and its sampled rows weigh more to make up for that.
    """
    class_sampling_rates = np.minimum(1, MAX_ROWS / training.n_classes / training.class_counts)
    sampling_rates = class_sampling_rates[training.labels]
    rng = np.random.default_rng(training.seed)
    rows = np.flatnonzero(rng.random(training.n_rows) < sampling_rates)
    targets = one_hot(training.labels[rows], training.n_classes)
    return Scorecard(data.take(rows), targets, sample_weight[rows] / sampling_rates[rows], HARD_LABEL_PENALTIES)


def _as_model(
    training: TrainingSet, columns: list[BinnedColumn], data: BinnedData, scorecard: Scorecard
) -> FittedModel:
    """Turn the scorecard's rules on codes into rules on items, with the most important first."""
    intercepts, weights = _calibrated_weights(training, data, scorecard)
    order = np.argsort(-scorecard.model.loss_increases(), kind="stable")
    weights = weights[order]
    antecedents = []
    for position in order:
        rule = scorecard.rules[position]
        antecedents.append([columns[column].items[operator, code] for column, operator, code in rule])

    features = [column.feature for column in columns if column.feature]
    training = training.with_conditions(features, antecedents)
    rules = training.rules_from_items(antecedents, labels=weights.argmax(axis=1))
    if training.n_classes == 2:
        # Only the difference counts, so it is shown on the class that the rule favours.
        weights = weights - weights.min(axis=1, keepdims=True)

    intercepts = quantise(intercepts)
    default = DefaultPrediction(
        label=training.best_label(intercepts + training.offsets),
        scores=softmax(intercepts[None, :])[0],
        basis="the probabilities from the intercepts alone",
    )
    return FittedModel(
        encoded=training.encoded,
        rules=rules.with_columns(weights=quantise(weights)),
        procedure="sum",
        default=default,
        n_candidates=scorecard.n_candidates,
        n_mined=len(rules),
        intercepts=intercepts,
    )


def _calibrated_weights(training: TrainingSet, data: BinnedData, scorecard: Scorecard) -> tuple[Array, Array]:
    """Return the intercepts, (n_classes,), whose mean is zero, and the rules' weights, (n_rules, n_classes)."""
    margins = with_every_class(scorecard.margins(data))
    # Class weights blur the high probabilities of a rare class, which are the ones that matter at its real share.
    scale, shifts = calibrate(margins, training.labels, fit_scale=training.is_imbalanced)
    weights = scale * with_every_class(scorecard.model.weights)  # (n_classes, 1 + n_rules)
    intercepts = weights[:, 0] + shifts
    return intercepts - intercepts.mean(), weights[:, 1:].T


METHOD = Method("scorecard", ScorecardOptions, train, has_objective=True)
