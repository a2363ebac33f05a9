"""Validation, for the kinds that make a classifier: held-out predictions, the threshold and the stored evaluation.

A kind supplies a `Fit`. It calls `check_validation` at submission, `check_training_set` once it has its rows,
`predict_fold` for each fold (usually in a shard), and at last `with_evaluation` on the classifier that it will store.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, field_validator

from core.classifiers import splitting
from core.classifiers.chance import beats_chance, has_rule_beyond_doubt, rank_z_score
from core.classifiers.evaluation import evaluate_predictions
from core.classifiers.predictions import Predictions
from core.classifiers.threshold import ThresholdGoal, choose_threshold, with_threshold
from core.classifiers.training import TrainingSet
from core.data.dataset import varies_within_baskets
from core.data.profile import ColumnProfile, Profile
from core.data.table import Column
from core.errors import InvalidInput, quote
from core.jobs.fold_limits import MIN_FOLDS, limit_by_class, limit_by_groups, limit_by_times
from core.jobs.kind import DatasetMetadata, Seed
from core.jobs.params import SelectionParams
from core.kernels import Array
from core.model import Notices
from core.rules.evaluation import Basis, ChosenThreshold
from core.rules.ruleset import Cache, RuleSet

Fit = Callable[[TrainingSet], RuleSet]  # makes a classifier from these rows alone
Probability = Annotated[float, Field(gt=0, lt=1)]

DEFAULT_FOLDS = 5
CHANCE_CHECK_FOLDS = 3
DECISIVE_Z_SCORE = 3.0  # ends the check against chance before its last fold
MAX_TRAINING_SCORES = 1_000_000  # rows times classes; an evaluation on more training rows takes a sample
MIN_BUDGET_USED = 0.5  # a classifier that flags less of its budget gets a warning


class ValidationParams(SelectionParams):
    """How a classifier is tested on rows that it has not seen, and how its threshold is chosen."""

    folds: int | None = Field(None, ge=MIN_FOLDS, le=100)
    """Evaluate by stratified cross-validation, fitting bins and rules inside each fold."""
    seed: Seed = 0
    """Decides the random choices, such as which rows are in which fold."""
    group_column: str | None = Field(None, min_length=1)
    """Rows with the same value here, such as a customer's, stay in one fold. It implies `folds`, and is in no rule."""
    time_column: str | None = Field(None, min_length=1)
    """Dates or numbers. Each fold trains on the past and tests on the future. It implies `folds`, and is in no rule."""
    threshold: Probability | ThresholdGoal | None = None
    """The probability from which the positive class is predicted, or a goal to choose it by, which implies `folds`."""

    @field_validator("threshold", mode="before")
    @classmethod
    def _validate_as_one_form(cls, value: Any) -> Any:
        """The union would report a mistake twice, once for each form."""
        if value is None:
            return None
        if isinstance(value, Mapping | ThresholdGoal):
            return ThresholdGoal.model_validate(value)
        return TypeAdapter(Probability).validate_python(value)

    @property
    def split_columns(self) -> list[str]:
        """The columns that decide the folds, and that no rule may use."""
        return [name for name in (self.group_column, self.time_column) if name]


Params = TypeVar("Params", bound=ValidationParams)


def check_validation(params: Params, metadata: DatasetMetadata, target: str) -> Params:
    """Refuse what the profile shows cannot work. Returns the parameters with `folds` set if they imply validation."""
    profile = metadata.profile
    classes = profile.column(target, "target")
    if params.threshold is not None and not params.where:  # `where` may leave two classes of many
        _check_two_classes(classes.n_distinct)

    limits = []
    if params.group_column:
        groups = _split_column(profile, params.group_column, "group_column", classes)
        params = params.with_values(group_column=groups.name)
        limits.append(limit_by_groups(groups.name, groups.n_distinct + groups.n_missing))
    if params.time_column:
        times = _split_column(profile, params.time_column, "time_column", classes)
        _check_holds_times(times)
        params = params.with_values(time_column=times.name)
        limits.append(limit_by_times(times.name, times.n_distinct))
    if not params.split_columns and not metadata.options.weight_column:
        limits.append(limit_by_class(min(classes.commonest[0].count, profile.n_rows)))

    if not params.folds and (params.split_columns or isinstance(params.threshold, ThresholdGoal)):
        possible_folds = min([DEFAULT_FOLDS, *(limit.max_folds for limit in limits)])
        params = params.with_values(folds=max(possible_folds, MIN_FOLDS))
    for limit in limits:
        limit.check(params.folds)
    return params


def check_training_set(training: TrainingSet, params: ValidationParams) -> None:
    """Repeat the checks of `check_validation` on the rows that the job has selected."""
    if params.threshold is not None:
        _check_two_classes(training.n_classes)
    if params.group_column:
        groups = splitting.group_numbers(_group_column(training, params))
        limit_by_groups(params.group_column, int(groups.max()) + 1).check(params.folds)
    if params.time_column:
        n_times = int(np.count_nonzero(_time_column(training, params).counts()))
        limit_by_times(params.time_column, n_times).check(params.folds)
    if not params.split_columns:
        limit_by_class(training.class_counts.max()).check(params.folds)


def _split_column(profile: Profile, name: str, option: str, target: ColumnProfile) -> ColumnProfile:
    column = profile.column(name, option)
    if column.name == target.name:
        raise InvalidInput("invalid_parameter", f"{option} is the target, {quote(target.name)}. Name another column.")
    if not column.per_record:
        raise varies_within_baskets(column.name, option)
    if not column.n_distinct:
        raise InvalidInput("invalid_parameter", f"{option}: column {quote(column.name)} is empty. Name another column.")
    return column


def _check_holds_times(column: ColumnProfile) -> None:
    if column.type == "nominal":
        raise InvalidInput(
            "invalid_parameter",
            f"time_column: column {quote(column.name)} holds categories, such as {quote(column.commonest[0].value)}, "
            "which have no order. Name a column of dates or numbers.",
        )


def _check_two_classes(n_classes: int) -> None:
    if n_classes != 2:
        raise InvalidInput(
            "invalid_parameter", f"threshold needs two classes, and the target has {n_classes}. Leave it out."
        )


def _group_column(training: TrainingSet, params: ValidationParams) -> Column:
    return training.dataset.record_column(params.group_column or "", "group_column")


def _time_column(training: TrainingSet, params: ValidationParams) -> Column:
    return training.dataset.record_column(params.time_column or "", "time_column")


def _groups(training: TrainingSet, params: ValidationParams) -> Array | None:
    return splitting.group_numbers(_group_column(training, params)) if params.group_column else None


def split_rows(training: TrainingSet, params: ValidationParams, fold: int) -> splitting.Split:
    """Return the rows that this fold, numbered from 0, trains on and tests on."""
    assert params.folds
    if not params.split_columns:
        return splitting.stratified_split(training.labels, params.folds, fold, params.seed)
    groups = _groups(training, params)
    if groups is None:
        return _forward_split(training, params, fold)
    is_held_out = splitting.folds_by_group(training.labels, groups, params.folds, params.seed) == fold
    if not params.time_column:
        return splitting.Split(is_train=~is_held_out, is_test=is_held_out)
    split = splitting.with_groups_apart(_forward_split(training, params, fold), groups, is_held_out)
    if not (split.is_train.any() and split.is_test.any()):
        raise InvalidInput(
            "invalid_parameter",
            "There are too few groups to test on both later rows and other groups. Use fewer folds, or only one of "
            "group_column and time_column.",
        )
    return split


def _forward_split(training: TrainingSet, params: ValidationParams, fold: int) -> splitting.Split:
    assert params.folds
    periods = splitting.periods_by_time(_time_column(training, params), n_periods=params.folds + 1)
    return splitting.forward_split(periods, fold)


def predict_fold(training: TrainingSet, fit: Fit, params: ValidationParams, fold: int) -> Predictions:
    """Return the predictions for one fold's test rows, by a classifier that has seen only its training rows."""
    split = split_rows(training, params, fold)
    seen_labels = np.unique(training.labels[split.is_train])
    if len(seen_labels) == 1:  # as in a period before the first fraud, where there is nothing to fit
        predictions = Predictions.constant(seen_labels[0], training, split.is_test)
    else:
        ruleset = fit(replace(training, dataset=training.dataset.keep_records(split.is_train)))
        predictions = Predictions.of(ruleset, training, split.is_test)
    groups = _groups(training, params)
    return predictions if groups is None else replace(predictions, groups=groups[split.is_test])


def with_evaluation(
    ruleset: RuleSet,
    training: TrainingSet,
    fit: Fit,
    params: ValidationParams,
    held_out: Sequence[Predictions],
    notices: Notices,
) -> RuleSet:
    """Return the classifier with its threshold and its evaluation, and add the warnings about them.

    `ruleset` was fitted on all of `training`. `held_out` has each fold's predictions, and is empty without validation.
    """
    classifier = ruleset.info.classifier
    assert classifier
    predictions = Predictions.pool(held_out) if held_out else _predict_training_sample(ruleset, training)

    chosen = None
    if params.threshold is not None:
        assert classifier.positive_class is not None
        positive = training.classes.index(classifier.positive_class)
        fitted = Predictions.of(ruleset, training) if held_out else predictions
        chosen = choose_threshold(params.threshold, predictions, fitted, positive)
        classifier = with_threshold(classifier, ruleset.info.classes or [], chosen.value)
        predictions = predictions.at_threshold(chosen.value, positive)
        _warn_of_threshold(params.threshold, chosen, notices)

    evaluation = evaluate_predictions(training.classes, classifier.positive_class, predictions)
    evaluation.basis, evaluation.basis_detail = _describe_basis(params)
    evaluation.threshold = chosen
    if held_out:
        _warn_of_folds(training, params, notices)
    elif evaluation.beats_chance and not has_rule_beyond_doubt(ruleset, training):
        evaluation.beats_chance = _beats_chance_when_held_out(training, fit)
    if evaluation.beats_chance is False:
        notices.add(
            "no_better_than_chance",
            "The classifier does not predict the target better than chance, as far as these rows can show. Do not rely "
            "on its rules. Add rows, or columns that bear on the target.",
        )
    info = ruleset.info.model_copy(update={"classifier": classifier, "evaluation": evaluation})
    return replace(ruleset, info=info, cache=Cache())  # a cached predictor would have the old threshold


def _predict_training_sample(ruleset: RuleSet, training: TrainingSet) -> Predictions:
    sampling_rate = MAX_TRAINING_SCORES / (training.n_rows * training.n_classes)
    is_sampled = np.random.default_rng(training.seed).random(training.n_rows) < sampling_rate
    return Predictions.of(ruleset, training, is_sampled)


def _beats_chance_when_held_out(training: TrainingSet, fit: Fit) -> bool | None:
    """Run a short cross-validation, which stops as soon as the classifier is clearly better than chance."""
    if training.class_counts.max() < CHANCE_CHECK_FOLDS:
        return None
    params = ValidationParams(folds=CHANCE_CHECK_FOLDS, seed=training.seed)
    held_out = []
    for fold in range(CHANCE_CHECK_FOLDS):
        held_out.append(predict_fold(training, fit, params, fold))
        if rank_z_score(Predictions.pool(held_out)) >= DECISIVE_Z_SCORE:
            return True
    return beats_chance(Predictions.pool(held_out))


def _describe_basis(params: ValidationParams) -> tuple[Basis, str]:
    if not params.folds:
        return "training_rows", (
            "These figures come from the rows that the classifier was trained on, so new rows will give worse ones. "
            "Give folds, group_column or time_column for figures from held-out rows."
        )
    basis: Basis = "cross_validation"
    detail = f"These figures come from held-out rows, by {params.folds}-fold cross-validation."
    if params.time_column:
        basis = "forward_chaining"
        detail = (
            f"These figures come from held-out rows: {params.folds} periods of {quote(params.time_column)}, each "
            "predicted by a classifier that was trained on earlier rows only."
        )
    if params.group_column:
        detail += f" No classifier was tested on a value of {quote(params.group_column)} that it was trained on."
    return basis, detail


def _warn_of_folds(training: TrainingSet, params: ValidationParams, notices: Notices) -> None:
    assert params.folds
    rare = list(compress(training.classes, training.class_counts < params.folds))
    notices.add("rare_classes", "These classes have fewer rows than there are folds.", len(rare), rare)
    if params.group_column:
        n_missing = (_group_column(training, params).codes < 0).sum()
        detail = f"Each row with no {quote(params.group_column)} was taken as a group of its own."
        notices.add("rows_without_group", detail, n_missing)
    if params.time_column:
        n_missing = (_time_column(training, params).codes < 0).sum()
        detail = f"Rows with no {quote(params.time_column)} were left out of the validation, but not of the training."
        notices.add("rows_without_time", detail, n_missing)


def _warn_of_threshold(goal: float | ThresholdGoal, chosen: ChosenThreshold, notices: Notices) -> None:
    share = chosen.training_flagged_share
    if isinstance(goal, ThresholdGoal) and goal.budget and share < MIN_BUDGET_USED * goal.budget:
        notices.add(
            "budget_underused",
            f"The classifier flags only {share:.2%} of the training rows. A lower threshold would exceed the budget "
            "on them or on the held-out rows, as happens when many rows have the same score.",
        )
    elif share in (0, 1):
        detail = f"At the threshold {chosen.value:.4g}, the classifier gives every training row the same class."
        notices.add("constant_prediction", detail)
