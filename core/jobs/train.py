"""The job kind `train`: a rule set that predicts, with an estimate of how well."""

import io
import operator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import orjson
from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from core.classifiers import METHODS
from core.classifiers.assembly import assemble
from core.classifiers.predictions import Predictions
from core.classifiers.training import TrainingSet
from core.data.partitions import Partitions
from core.data.profile import ColumnProfile
from core.data.values import Value, as_text
from core.errors import InvalidInput, quote_list
from core.jobs.checks import check_expandable, check_item_params, with_default_bins
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult, Sharding, ShardResult
from core.jobs.leakage import warn_of_suspect_columns, warn_of_times
from core.jobs.money import check_money, classifier_with_money
from core.jobs.params import ItemParams, MoneyParams
from core.jobs.selection import select_records
from core.jobs.target import find_class, single_class
from core.jobs.validation import (
    Fit,
    ValidationParams,
    check_training_set,
    check_validation,
    predict_fold,
    with_evaluation,
)
from core.model import Notices
from core.rules import archive
from core.rules.decision import Objective
from core.rules.evaluation import Evaluation
from core.rules.ruleset import RuleSet

if TYPE_CHECKING:
    MethodName = str
    AnyOptions = Any
else:
    MethodName = Literal[tuple(METHODS)]
    AnyOptions = reduce(operator.or_, (method.options for method in METHODS.values()))

WHY_NO_RULES = "No rule tells the classes apart, so every row gets the default class."


class TrainParams(MoneyParams, ValidationParams, ItemParams):
    target: str
    """The column to predict. Rows with no value there are left out."""
    method: MethodName = next(iter(METHODS))
    """The kind of classifier."""
    options: SerializeAsAny[AnyOptions] = Field(default_factory=dict, validate_default=True)
    """The settings of the chosen method, such as {"max_rules": 10} for `scorecard`."""
    objective: Literal["auto", "accuracy", "balanced"] = "auto"
    """Whether each row counts alike (`accuracy`) or each class (`balanced`), in the methods that give probabilities.
    `auto` is `balanced` if the largest class has 8 times the rows of the second."""
    positive_class: Value | None = None
    """Which of two classes the scores, the threshold and the reasons are about. By default it is the rarer."""

    @property
    def target_column(self) -> str:
        return self.target

    @field_validator("options", mode="wrap")
    @classmethod
    def _validate_as_the_methods_options(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        if "method" not in info.data:  # it was invalid, and has an error of its own
            return value
        return METHODS[info.data["method"]].options.model_validate(value)


class TrainResult(RulesResult):
    n_rules_mined: int
    """The rules that the method chose its own from."""
    objective: Objective
    """Whether each row counts alike (`accuracy`), or each class (`balanced`)."""
    evaluation: Evaluation | None
    """How well it predicts held-out rows. It is null without validation, but the rule set always has an evaluation."""


def check(params: TrainParams, metadata: DatasetMetadata) -> TrainParams:
    profile = metadata.profile
    check_expandable(profile)
    params = check_money(check_item_params(params, metadata), metadata)
    params = with_default_bins(params, metadata, "mdl")
    if params.objective == "balanced" and not METHODS[params.method].has_objective:
        suited = quote_list(name for name, method in METHODS.items() if method.has_objective)
        raise InvalidInput("invalid_parameter", f"The method {params.method} has no objective. These do: {suited}.")
    if not params.where:  # with it, the number of rows is not known until the job runs
        _check_size(params.method, profile.n_rows)
    check_options = METHODS[params.method].check
    if check_options:
        params = params.with_values(options=check_options(params.options, profile))
    params = check_validation(params, metadata, params.target)
    if params.threshold is not None:
        _check_gives_probabilities(params.method)
    if params.positive_class is None:
        return params
    target = profile.column(params.target, "target")
    return params.with_values(positive_class=_positive_class(params.positive_class, target))


def _check_size(method: str, n_rows: int) -> None:
    max_rows = METHODS[method].max_rows
    if max_rows and n_rows > max_rows:
        raise InvalidInput(
            "too_large_for_method",
            f"{method} enumerates rows, and takes at most {max_rows:,}, not {n_rows:,}. Use scorecard, or cmar.",
        )


def _check_gives_probabilities(method: str) -> None:
    if not METHODS[method].has_objective:
        suited = quote_list(name for name, other in METHODS.items() if other.has_objective)
        raise InvalidInput(
            "invalid_parameter", f"threshold needs probabilities, and the method {method} has none. These do: {suited}."
        )


def _positive_class(asked: Value, target: ColumnProfile) -> str:
    """Return the class as the data set spells it."""
    if target.n_distinct != 2:
        raise InvalidInput(
            "invalid_parameter", f"positive_class needs two classes, and the target has {target.n_distinct}."
        )
    classes = [entry.value for entry in target.commonest]
    return classes[find_class([as_text(asked)], classes, "positive_class")]


def _training_set(params: TrainParams, context: Context, notices: Notices) -> TrainingSet:
    training = TrainingSet(
        dataset=select_records(context.dataset, params, notices).expanded(),
        target=params.target,
        budget=context.budget,
        discretize=params.discretize,
        ignore_columns=[*params.ignore_columns, *params.split_columns],
        missing_as_value=params.missing_as_value,
        named_positive_class=None if params.positive_class is None else as_text(params.positive_class),
        seed=params.seed,
    )
    if training.n_classes < 2:
        raise single_class(params.target, training.n_classes)
    _check_size(params.method, training.n_rows)
    check_training_set(training, params)
    wants_balance = params.objective == "balanced" or (params.objective == "auto" and training.is_imbalanced)
    if wants_balance and METHODS[params.method].has_objective:
        return replace(training, objective="balanced")
    return training


def _adapted(params: TrainParams, training: TrainingSet, notices: Notices) -> TrainParams:
    adapt = METHODS[params.method].adapt
    return params.with_values(options=adapt(params.options, training, notices)) if adapt else params


class _Trained(NamedTuple):
    ruleset: RuleSet
    n_candidates: int
    n_mined: int


def _train(training: TrainingSet, params: TrainParams) -> _Trained:
    model = METHODS[params.method].train(training, params.options)
    ruleset = assemble(training, model, params.method, kind="train", params=params.model_dump(mode="json"))
    return _Trained(ruleset, int(model.n_candidates), int(model.n_mined))


def _fit_function(params: TrainParams) -> Fit:
    return lambda training: _train(training, params).ruleset


def count_shards(params: TrainParams) -> int:
    return params.folds + 1 if params.folds else 0


def run_shard(params: TrainParams, context: Context, number: int) -> ShardResult:
    """Shard 0 trains on all rows. Each of the others predicts one fold of the cross-validation."""
    training = _training_set(params, context, Notices())
    params = _adapted(params, training, Notices())
    if number > 0:
        return {"predictions": predict_fold(training, _fit_function(params), params, fold=number - 1).to_parquet()}
    trained = _train(training, params)
    return {
        "ruleset": b"".join(archive.write(trained.ruleset)),
        "sizes": orjson.dumps([trained.n_candidates, trained.n_mined]),
    }


def _read_first_shard(shard: ShardResult) -> _Trained:
    n_candidates, n_mined = orjson.loads(shard["sizes"])
    return _Trained(archive.read(io.BytesIO(shard["ruleset"])), n_candidates, n_mined)


def run(params: TrainParams, context: Context) -> Outcome:
    notices = Notices()
    training = _training_set(params, context, notices)
    params = _adapted(params, training, notices)
    warn_of_suspect_columns(Partitions.of(training.dataset), params.target, training.ignore_columns, notices)
    trained = _read_first_shard(context.shard_results[0]) if params.folds else _train(training, params)
    info = trained.ruleset.info
    assert info.classifier
    if info.classifier.stopped_early:
        notices.add("stopped_early", info.classifier.stopped_early)
    warn_of_times((column for column in training.dataset.feature_columns() if column.name in info.columns), notices)
    held_out = [Predictions.from_parquet(shard["predictions"]) for shard in context.shard_results[1:]]
    ruleset = with_evaluation(trained.ruleset, training, _fit_function(params), params, held_out, notices)
    ruleset = classifier_with_money(ruleset, training.dataset, params, context.budget, notices)
    result = TrainResult(
        n_rows=training.n_rows,
        n_rules=info.n_rules,
        n_candidates=trained.n_candidates,
        n_rules_mined=trained.n_mined,
        objective=training.objective,
        evaluation=ruleset.info.evaluation if params.folds else None,
        warnings=notices,
        empty_reason=None if info.n_rules else WHY_NO_RULES,
    )
    return Outcome(result, ruleset)


KIND = Kind(
    "train",
    TrainParams,
    TrainResult,
    check,
    run,
    examples=[
        ("customers", {"target": "churned", "method": name, "folds": 2 if name == "cba" else None}) for name in METHODS
    ],
    sharding=Sharding(count_shards, run_shard),
)
