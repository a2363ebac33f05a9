"""The job kind `train`: a rule set that predicts, and with `folds` an estimate of how well."""

import io
import operator
import warnings
from dataclasses import replace
from functools import reduce
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import orjson
import polars as pl
from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from core.classifiers import METHODS
from core.classifiers.assembly import assemble
from core.classifiers.evaluation import Evaluation, evaluate
from core.classifiers.training import TrainingSet
from core.data.storage import to_parquet
from core.data.where import Value, as_text
from core.errors import InvalidInput, quote, quote_list
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult, Seed, Sharding, ShardResult
from core.jobs.scope import Scoped, check_scope, selected, with_default_bins
from core.jobs.target import check_expandable, single_class, warn_of_suspect_columns
from core.model import Notices
from core.rules import archive
from core.rules.decision import Objective
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet

if TYPE_CHECKING:
    MethodName = str
    AnyOptions = Any
else:
    MethodName = Literal[tuple(METHODS)]
    AnyOptions = reduce(operator.or_, (method.options for method in METHODS.values()))


class TrainParams(Scoped):
    target: str
    """The column to predict. Rows with no value there are left out."""
    method: MethodName = next(iter(METHODS))
    options: SerializeAsAny[AnyOptions] = Field(default_factory=dict, validate_default=True)
    """Those of the method."""
    objective: Literal["auto", "accuracy", "balanced"] = "auto"
    """Of methods with probabilities. `auto` is `balanced` if the largest class has 8 times the second's rows."""
    positive_class: Value | None = None
    """Of two classes; by default the rarer."""
    folds: int | None = Field(None, ge=2, le=100)
    """Evaluate by stratified cross-validation, fitting bins and rules inside each fold."""
    seed: Seed = 0

    @field_validator("options", mode="wrap")
    @classmethod
    def _of_the_method(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        return METHODS[info.data["method"]].options.model_validate(value) if "method" in info.data else value


class TrainResult(RulesResult):
    n_rules_mined: int
    """The rules that the method chose its own from."""
    objective: Objective
    evaluation: Evaluation | None


def check(params: TrainParams, metadata: DatasetMetadata) -> TrainParams:
    check_expandable(metadata.profile)
    params = with_default_bins(check_scope(params, metadata), metadata, "mdl")
    if params.objective == "balanced" and not METHODS[params.method].has_objective:
        suited = quote_list(name for name, method in METHODS.items() if method.has_objective)
        raise InvalidInput("invalid_parameter", f"The method {params.method} has no objective. These do: {suited}.")
    if not params.where:  # which would leave a part of unknown size
        _check_size(params.method, metadata.profile.n_rows)
    target = metadata.profile.column(params.target, "target")
    if params.folds and not metadata.options.weight_column:
        _check_folds(params.folds, min(target.commonest[0].count, metadata.profile.n_rows))
    if params.positive_class is None:
        return params
    classes = [entry.value for entry in target.commonest]
    return params.model_copy(update={"positive_class": _find_class(params.positive_class, classes, target.n_distinct)})


def _check_size(method: str, n_rows: int) -> None:
    if n_rows > (most := METHODS[method].max_rows or n_rows):
        raise InvalidInput(
            "too_large_for_method",
            f"{method} enumerates rows, and takes at most {most:,}, not {n_rows:,}. Use scorecard, or cmar.",
        )


def _check_folds(folds: int, largest: int) -> None:
    if folds > largest:
        raise InvalidInput(
            "invalid_parameter", f"folds is {folds}, but the largest class has {largest} rows. Use fewer."
        )


def _find_class(asked: Value, classes: list[str], n_classes: int) -> str:
    if n_classes != 2:
        raise InvalidInput("invalid_parameter", f"positive_class needs two classes, and the target has {n_classes}.")
    text = as_text(asked)
    alike = [name for name in classes if text.lower() in (name.lower(), name.removesuffix(".0"))]
    if not alike:
        raise InvalidInput("invalid_parameter", f"positive_class is {quote(text)}. Choose from: {quote_list(classes)}.")
    return text if text in classes else alike[0]


def _training(params: TrainParams, context: Context, notices: Notices) -> TrainingSet:
    dataset = selected(context.dataset, params, notices).expanded()
    scope = params.discretize, params.ignore_columns, params.missing_as_value
    training = TrainingSet(dataset, params.target, context.budget, *scope, seed=params.seed)
    if len(training.classes) < 2:
        raise single_class(params.target, len(training.classes))
    _check_size(params.method, len(training.labels))
    _check_folds(params.folds or 0, np.bincount(training.labels).max())
    balanced = params.objective == "balanced" or (params.objective == "auto" and training.is_imbalanced)
    return replace(training, objective="balanced") if balanced and METHODS[params.method].has_objective else training


class _Fit(NamedTuple):
    ruleset: RuleSet
    n_candidates: int
    n_mined: int


def _fit(training: TrainingSet, params: TrainParams) -> _Fit:
    model = METHODS[params.method].train(training, params.options)
    positive = None if params.positive_class is None else as_text(params.positive_class)
    ruleset = assemble(training, model, params.method, positive, kind="train", params=params.model_dump(mode="json"))
    return _Fit(ruleset, model.n_candidates, model.n_mined)


def run_part(params: TrainParams, context: Context, number: int) -> ShardResult:
    """The first part fits all rows, and each of the others a fold."""
    if number:
        return {"predictions": to_parquet(run_fold(params, context, number - 1))}
    ruleset, *sizes = _fit(_training(params, context, Notices()), params)
    return {"ruleset": b"".join(archive.write(ruleset)), "sizes": orjson.dumps(list(map(int, sizes)))}


def run_fold(params: TrainParams, context: Context, fold: int) -> pl.DataFrame:
    """Predictions for one fold's rows, by a classifier that has seen only the others."""
    from sklearn.model_selection import StratifiedKFold

    whole = _training(params, context, Notices())
    with warnings.catch_warnings(action="ignore"):  # of a class with fewer rows than folds, which `run` reports
        splits = StratifiedKFold(params.folds, shuffle=True, random_state=params.seed).split(whole.labels, whole.labels)
        rows = next(rows for number, (_, rows) in enumerate(splits) if number == fold)
    held_out = np.bincount(rows, minlength=len(whole.labels)) > 0
    ruleset = _fit(replace(whole, dataset=whole.dataset.keep_records(~held_out)), params).ruleset
    predictor = Predictor(ruleset)
    decided = predictor.decide(ruleset.vocabulary.encode(whole.dataset.keep_records(held_out)).items)
    numbers, scores = (
        np.array([whole.classes.index(name) for name in predictor.classes]),
        np.zeros((len(rows), len(whole.classes))),
    )
    scores[:, numbers] = decided.scores
    uncovered = decided.rules.lengths == 0
    return pl.DataFrame(
        {"truth": whole.labels[rows], "label": numbers[decided.labels], "scores": scores, "uncovered": uncovered}
    )


def run(params: TrainParams, context: Context) -> Outcome:
    notices = Notices()
    training = _training(params, context, notices)
    warn_of_suspect_columns(training.dataset, params.target, params.ignore_columns, notices)
    if context.shard_results:
        whole = context.shard_results[0]
        fit = _Fit(archive.read(io.BytesIO(whole["ruleset"])), *orjson.loads(whole["sizes"]))
    else:
        fit = _fit(training, params)
    ruleset, classifier, evaluation = fit.ruleset, fit.ruleset.info.classifier, None
    assert classifier
    if classifier.stopped_early:
        notices.add("stopped_early", classifier.stopped_early)
    if params.folds:
        rare = list(compress(training.classes, np.bincount(training.labels) < params.folds))
        notices.add("rare_classes", "These classes have fewer rows than there are folds.", len(rare), rare)
        pooled = pl.concat(pl.read_parquet(part["predictions"]) for part in context.shard_results[1:])
        evaluation = evaluate(training.classes, classifier.positive_class, *(column.to_numpy() for column in pooled))
    result = TrainResult(
        n_rows=len(training.labels),
        n_rules=ruleset.info.n_rules,
        n_candidates=fit.n_candidates,
        n_rules_mined=fit.n_mined,
        objective=training.objective,
        evaluation=evaluation,
        warnings=notices,
        empty_reason=None
        if ruleset.info.n_rules
        else "No rule tells the classes apart, so every row gets the default class.",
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
    sharding=Sharding(lambda params: params.folds + 1 if params.folds else 0, run_part),
)
