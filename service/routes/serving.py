"""Answers from a stored rule set, for an app's own requests."""

from typing import Any, Literal, Self

from fastapi import Response
from pydantic import Field, model_validator
from starlette.concurrency import run_in_threadpool

from core.data.where import Value
from core.errors import InvalidInput, NotFound, TooLarge, quote_list
from core.model import InputModel, OutputModel
from core.rules.predict import Predictor
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import RuleSet
from service.context import Service, ServiceDependency
from service.requests import json_response, make_router
from service.rule_models import Number, Rule

router = make_router("/v1/rulesets", "rulesets")


class RecommendRequest(Recommending):
    baskets: list[list[Value]] = Field(examples=[[["pasta", "parmesan"]]])

    @property
    def n_rows(self) -> int:
        return len(self.baskets)

    def answer(self, ruleset: RuleSet) -> Response:
        return json_response({"ruleset_id": ruleset.id, "results": recommend(ruleset, self.baskets, self)})


class Recommendation(OutputModel):
    item: str
    label: str | None = None
    score: Number
    """The rule's measure `by`; for a best seller, its support."""
    source: Literal["rule", "popular"]
    rule: Rule | None


class BasketRecommendations(OutputModel):
    items: list[Recommendation]
    unknown: list[str]
    """Items of the basket that the mined data did not have."""


class Recommendations(OutputModel):
    ruleset_id: str
    results: list[BasketRecommendations]


class PredictRequest(InputModel):
    rows: list[dict[str, Value | None]] | None = Field(None, examples=[[{"plan": "monthly", "months": 3}]])
    """Raw values by column."""
    baskets: list[list[Value]] | None = None
    """Instead of rows, for a classifier that was trained on order lines."""
    threshold: float | None = Field(None, ge=0, le=1)
    """With two classes: answer the positive one from this score on."""
    strict: bool = False
    """Refuse the request if anything in it is unknown or missing."""

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.rows is None) == (self.baskets is None):
            raise ValueError("give either rows or baskets")
        return self

    @property
    def n_rows(self) -> int:
        return len(self.rows or self.baskets or ())

    def answer(self, ruleset: RuleSet) -> Response:
        predictor = Predictor.of(ruleset)
        if self.rows is not None:
            predictions = predictor.predict_rows(self.rows, self.threshold)
        else:
            predictions = predictor.predict_baskets(self.baskets or [], self.threshold)
        if self.strict:
            _refuse_unknown_or_missing(predictions)
        return json_response({"ruleset_id": ruleset.id, "predictions": predictions})


class Unknown(OutputModel):
    column: str | None
    """null for a basket's item."""
    value: str | None


class Prediction(OutputModel):
    label: str
    scores: dict[str, float]
    rules: list[Rule]
    """Those that decided."""
    default: bool
    """No rule fired."""
    default_basis: str | None
    """What the scores are then."""
    unknown: list[Unknown]
    """Columns and values that were never seen, or could not be read."""
    missing: list[str]
    """Needed columns that were absent. Send null for a value that is not known."""


class Predictions(OutputModel):
    ruleset_id: str
    predictions: list[Prediction]


def _describe_unknown(entry: dict[str, str | None]) -> str:
    """Return "column=value", or just the one of the two that the entry has."""
    return "=".join(text for text in (entry["column"], entry["value"]) if text)


def _refuse_unknown_or_missing(predictions: list[dict[str, Any]]) -> None:
    for number, prediction in enumerate(predictions, 1):
        if prediction["missing"]:
            raise InvalidInput(
                "missing_columns", f"Row {number} lacks {quote_list(prediction['missing'])}, and strict is set."
            )
        if prediction["unknown"]:
            unknown = [_describe_unknown(entry) for entry in prediction["unknown"]]
            raise InvalidInput(
                "unknown_values", f"Row {number} has the unknown {quote_list(unknown)}, and strict is set."
            )


async def _answer(id_or_alias: str, request: RecommendRequest | PredictRequest, service: Service) -> Response:
    max_rows = service.settings.max_request_rows
    if request.n_rows > max_rows:
        raise TooLarge(
            "too_many_rows",
            f"A request may have {max_rows:,} rows or baskets (max_request_rows), not {request.n_rows:,}. "
            "Send several, or upload them and run a job of the kind predict.",
        )
    ruleset = await service.look_up_ruleset(id_or_alias)
    try:
        return await run_in_threadpool(request.answer, ruleset)
    except NotFound:  # an alias has moved on, and its old rule set was deleted meanwhile
        ruleset = await service.look_up_ruleset(id_or_alias)
        return await run_in_threadpool(request.answer, ruleset)


@router.post("/{ruleset_id}/recommend", response_model=Recommendations, operation_id="recommend")
async def recommend_items(ruleset_id: str, request: RecommendRequest, service: ServiceDependency) -> Response:
    """For each basket, the items that it lacks, each by its best rule whose whole antecedent is in the basket."""
    return await _answer(ruleset_id, request, service)


@router.post("/{ruleset_id}/predict", response_model=Predictions, operation_id="predict")
async def predict_classes(ruleset_id: str, request: PredictRequest, service: ServiceDependency) -> Response:
    """A class for each row or basket, with the rules that decided."""
    return await _answer(ruleset_id, request, service)
