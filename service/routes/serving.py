"""Answers from a stored rule set, for an app's own requests."""

from collections.abc import Callable
from typing import Any, Literal, Self

from fastapi import Response
from pydantic import Field, model_validator
from starlette.concurrency import run_in_threadpool

from core.data.where import Value
from core.errors import InvalidInput, NotFound, TooLarge, listing
from core.model import Record, Strict
from core.rules.predict import Predictor
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import RuleSet
from core.settings import Settings
from service.context import Service, Shared
from service.requests import json_response, make_router
from service.rule_models import Number, Rule

router = make_router("/v1/rulesets", "rulesets")


class RecommendRequest(Recommending):
    baskets: list[list[Value]]


class Recommendation(Record):
    item: str
    label: str | None = None
    score: Number
    """The rule's measure `by`; for a best seller, its support."""
    source: Literal["rule", "popular"]
    rule: Rule | None


class BasketRecommendations(Record):
    items: list[Recommendation]
    unknown: list[str]
    """Items of the basket that the mined data did not have."""


class Recommendations(Record):
    ruleset_id: str
    results: list[BasketRecommendations]


class PredictRequest(Strict):
    rows: list[dict[str, Value | None]] | None = None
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


class Unknown(Record):
    column: str | None
    """null for a basket's item."""
    value: str | None


class Prediction(Record):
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


class Predictions(Record):
    ruleset_id: str
    predictions: list[Prediction]


def _check_size(n_rows: int, settings: Settings) -> None:
    if n_rows > settings.max_request_rows:
        raise TooLarge(
            "too_many_rows",
            f"A request may have {settings.max_request_rows:,} rows or baskets (max_request_rows), not {n_rows:,}. "
            "Send several, or upload them and run a job of the kind predict.",
        )


async def _answer(service: Service, key: str, field: str, work: Callable[[RuleSet], Any]) -> Response:
    ruleset = await service.serving(key)
    try:
        answers = await run_in_threadpool(work, ruleset)
    except NotFound:  # an alias has moved on, and its old rule set was deleted meanwhile
        ruleset = await service.serving(key)
        answers = await run_in_threadpool(work, ruleset)
    return json_response({"ruleset_id": ruleset.id, field: answers})


@router.post("/{ruleset_id}/recommend", response_model=Recommendations, operation_id="recommend")
async def recommend_items(ruleset_id: str, request: RecommendRequest, service: Shared) -> Response:
    """For each basket, the items that it lacks, each by its best rule whose whole antecedent is in the basket."""
    _check_size(len(request.baskets), service.settings)
    return await _answer(service, ruleset_id, "results", lambda ruleset: recommend(ruleset, request.baskets, request))


def _refuse_doubtful(predictions: list[dict[str, Any]]) -> None:
    for number, prediction in enumerate(predictions, 1):
        if prediction["missing"]:
            raise InvalidInput(
                "missing_columns", f"Row {number} lacks {listing(prediction['missing'])}, and strict is set."
            )
        if unknown := ["=".join(filter(None, entry.values())) for entry in prediction["unknown"]]:
            raise InvalidInput("unknown_values", f"Row {number} has the unknown {listing(unknown)}, and strict is set.")


@router.post("/{ruleset_id}/predict", response_model=Predictions, operation_id="predict")
async def predict_classes(ruleset_id: str, request: PredictRequest, service: Shared) -> Response:
    """A class for each row or basket, with the rules that decided."""
    _check_size(len(request.rows or request.baskets or ()), service.settings)
    return await _answer(service, ruleset_id, "predictions", lambda ruleset: _predict(Predictor.of(ruleset), request))


def _predict(predictor: Predictor, request: PredictRequest) -> list[dict[str, Any]]:
    if request.rows is not None:
        predictions = predictor.predict_rows(request.rows, request.threshold)
    else:
        predictions = predictor.predict_baskets(request.baskets or [], request.threshold)
    if request.strict:
        _refuse_doubtful(predictions)
    return predictions
