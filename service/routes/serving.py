"""Answers from a stored rule set, for an app's own requests."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self, get_type_hints

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import Field, ValidationError, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from core.data.values import Value
from core.errors import InvalidInput, NotFound, TooLarge, quote_list
from core.model import InputModel, OutputModel
from core.rules.predict import Predictor
from core.rules.recommend import Recommending, recommend_for_orjson
from core.rules.ruleset import RuleSet
from core.store.cache import CacheMiss
from service.context import Service
from service.requests import check_url, json_response, make_router, read_json
from service.rule_models import Number, Rule

# A request within both limits is answered on the event loop, since a thread would cost more than the answer.
# A larger one is worth a thread, so that it holds up no other request.
MAX_ROWS_WITHOUT_THREAD = 4
MAX_BYTES_WITHOUT_THREAD = 16 << 10


class ServingRoute(APIRoute):
    """A POST route that calls its endpoint itself, since FastAPI's dependency injection is slow beside a prediction.

    The endpoint's signature still gives the body's model and the description in OpenAPI. Its parameters must be
    `ruleset_id`, `body` and `request`.
    """

    @cached_property
    def _body_model(self) -> type[InputModel]:
        return get_type_hints(self.endpoint)["body"]

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await super().handle(scope, receive, send)  # which answers 405
        request = Request(scope, receive)
        check_url(request, known_parameters={})
        value = await read_json(request, request.app.state.service.settings)
        body = self._validate(value)
        response = await self.endpoint(ruleset_id=request.path_params["ruleset_id"], body=body, request=request)
        await response(scope, receive, send)

    def _validate(self, value: Any) -> InputModel:
        """Check the body as FastAPI does, so that an error has the same words as on every other route."""
        try:
            return self._body_model.model_validate(value, from_attributes=True)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error


router = make_router("/v1/rulesets", "rulesets", route_class=ServingRoute)


class RecommendRequest(Recommending):
    baskets: list[list[Value]] = Field(examples=[[["pasta", "parmesan"]]])

    @property
    def n_rows(self) -> int:
        return len(self.baskets)

    def answer(self, ruleset: RuleSet) -> Response:
        results = recommend_for_orjson(ruleset, self.baskets, self)
        return json_response({"ruleset_id": ruleset.id, "results": results})


class Recommendation(OutputModel):
    item: str
    label: str | None = None
    score: Number
    """The rule's measure `by`; for a best seller, its support. From a recommender, the sum of its rules' weights."""
    source: Literal["rule", "popular"]
    """`popular` if nothing in the basket led to the item, and it is there as a best seller."""
    rule: Rule | None
    """The item's best rule."""
    rules: list[Rule] | None = None
    """Only from a recommender: up to three rules that the basket's items fired, the heaviest first."""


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


class Reason(OutputModel):
    rank: int
    """The rule's."""
    text: str
    points: float
    """How far the rule moved the prediction towards the positive class, or without one towards the predicted class.

    For a scorecard these are log-odds.
    """
    rate: float | None
    """Of the training rows that the rule holds for, the share with the class that `text` names. null if it has none."""
    share: float
    """How much of the rule counted. It is 1 unless the rule depends on one of the `gaps`."""


class Prediction(OutputModel):
    label: str
    scores: dict[str, float]
    rules: list[Rule]
    """Those that decided, including any that counted in part because of a gap."""
    default: bool
    """No rule counted, even in part."""
    default_basis: str | None
    """What the scores are then."""
    unknown: list[Unknown]
    """Columns and values that were never seen, or could not be read."""
    missing: list[str]
    """Needed columns that were absent. Send null for a value that is not known."""
    gaps: list[str]
    """The columns that some rule reads, and whose value is absent, null, unreadable or a category never seen."""
    reasons: list[Reason]
    """Up to three rules that moved the prediction most, the strongest first."""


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


def _is_small(body: RecommendRequest | PredictRequest, request: Request) -> bool:
    declared_bytes = int(request.headers.get("content-length", 0))  # 0 if the client did not say
    return body.n_rows <= MAX_ROWS_WITHOUT_THREAD and 0 < declared_bytes <= MAX_BYTES_WITHOUT_THREAD


async def _answer(id_or_alias: str, body: RecommendRequest | PredictRequest, request: Request) -> Response:
    service: Service = request.app.state.service
    max_rows = service.settings.max_request_rows
    if body.n_rows > max_rows:
        raise TooLarge(
            "too_many_rows",
            f"A request may have {max_rows:,} rows or baskets (max_request_rows), not {body.n_rows:,}. "
            "Send several, or upload them and run a job of the kind predict.",
        )
    ruleset = await service.look_up_ruleset(id_or_alias)
    if _is_small(body, request):
        with suppress(CacheMiss):  # rules would have to be read or indexed, which is work for a thread
            return service.cache.run_nonblocking(lambda: body.answer(ruleset))
    try:
        return await run_in_threadpool(body.answer, ruleset)
    except NotFound:  # an alias has moved on, and its old rule set was deleted meanwhile
        ruleset = await service.look_up_ruleset(id_or_alias)
        return await run_in_threadpool(body.answer, ruleset)


@router.post("/{ruleset_id}/recommend", response_model=Recommendations, operation_id="recommend")
async def recommend_items(ruleset_id: str, body: RecommendRequest, request: Request) -> Response:
    """For each basket, the items that it lacks, the best first, with the rules that led to them."""
    return await _answer(ruleset_id, body, request)


@router.post("/{ruleset_id}/predict", response_model=Predictions, operation_id="predict")
async def predict_classes(ruleset_id: str, body: PredictRequest, request: Request) -> Response:
    """A class for each row or basket, with the rules that decided."""
    return await _answer(ruleset_id, body, request)
