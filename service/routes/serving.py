"""Answers from a stored rule set, for an app's own requests."""

from contextlib import suppress
from functools import partial
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from core.errors import NotFound, TooLarge
from core.nonblocking import WouldBlock, run_nonblocking
from core.rules.ruleset import RuleSet
from core.settings import Settings
from service.bodies import MAX_BYTES_WITHOUT_THREAD, MIN_LARGE_BYTES, read_json
from service.context import Service
from service.routing import StrictRoute, check_url, make_router
from service.serving_models import Predictions, PredictRequest, Recommendations, RecommendRequest

# A small request is tried on the event loop, since a thread would cost more than the answer.
MAX_ROWS_WITHOUT_THREAD = 4
MAX_ENTRIES_WITHOUT_THREAD = 200
# Large requests share a few threads of their own, so that those of a middling size never queue behind them.
MIN_LARGE_ENTRIES = 1000
MAX_ROW_LENGTH = 100_000  # the values of one row or basket

ServingRequest = RecommendRequest | PredictRequest


class ServingRoute(StrictRoute):
    """A POST route that calls its endpoint itself, since FastAPI's dependency injection is slow beside a prediction.

    The endpoint's signature still gives the body's model and the description in OpenAPI. Its parameters must be
    `ruleset_id`, `body` and `request`.
    """

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await super().handle(scope, receive, send)  # which answers 405
        request = Request(scope, receive)
        check_url(request, known_parameters={})
        body = await read_json(request, partial(self._validate, request.app.state.service.settings))
        response = await self.endpoint(ruleset_id=request.path_params["ruleset_id"], body=body, request=request)
        await response(scope, receive, send)

    def _validate(self, settings: Settings, value: Any) -> Any:
        if isinstance(value, dict):
            _check_size(value.get("rows"), settings.max_request_rows)
            _check_size(value.get("baskets"), settings.max_request_rows)
        return self.validate_body(value)


def _check_size(rows: Any, max_rows: int) -> None:
    """This comes before the rows are validated, which takes far longer."""
    if not isinstance(rows, list):
        return
    if len(rows) > max_rows:
        raise TooLarge(
            "too_many_rows",
            f"A request may have {max_rows:,} rows or baskets (max_request_rows), not {len(rows):,}. "
            "Send several, or upload them and run a job of the kind predict.",
        )
    for row in rows:
        if isinstance(row, list | dict) and len(row) > MAX_ROW_LENGTH:
            raise TooLarge("too_many_values", f"A row or basket may have {MAX_ROW_LENGTH:,} values, not {len(row):,}.")


router = make_router("/v1/rulesets", "rulesets", route_class=ServingRoute)


def _respond(body: ServingRequest, ruleset: RuleSet, settings: Settings) -> Response:
    slices = []
    n_bytes = 0
    for entries in body.answer(ruleset, settings):
        slices.append(orjson.dumps(entries)[1:-1])  # without its brackets
        n_bytes += len(slices[-1])
        if n_bytes > settings.max_answer_bytes:
            raise TooLarge(
                "answer_too_large",
                f"An answer may have {settings.max_answer_bytes:,} bytes (max_answer_bytes). Send fewer rows at a "
                "time, or upload them and run a job of the kind predict.",
            )
    start = f'{{"ruleset_id":"{ruleset.id}","{body.ANSWER_FIELD}":['.encode()
    return Response(b"".join([start, b",".join(slices), b"]}"]), media_type="application/json")


async def _answer_from(ruleset: RuleSet, body: ServingRequest, request: Request) -> Response:
    """Choose where the answer is made, by how much work it may be."""
    service: Service = request.app.state.service
    respond = partial(_respond, body, ruleset, service.settings)
    n_entries = body.count_entries(ruleset)
    n_bytes = request.state.n_body_bytes
    if n_entries >= MIN_LARGE_ENTRIES or n_bytes >= MIN_LARGE_BYTES:
        return await service.threads.large_requests.run(respond)
    has_few_rows = body.n_rows <= MAX_ROWS_WITHOUT_THREAD and n_entries <= MAX_ENTRIES_WITHOUT_THREAD
    if has_few_rows and n_bytes <= MAX_BYTES_WITHOUT_THREAD:
        with suppress(WouldBlock):  # rules would have to be read or indexed, or the search is long
            return run_nonblocking(respond)
    return await run_in_threadpool(respond)


async def _answer(id_or_alias: str, body: ServingRequest, request: Request) -> Response:
    service: Service = request.app.state.service
    db = service.workspace_of(request.scope["key"]).db
    try:
        return await _answer_from(await service.served.look_up(db, id_or_alias), body, request)
    except NotFound:  # An alias may have moved on, and its old rule set have been deleted meanwhile.
        return await _answer_from(await service.served.look_up(db, id_or_alias), body, request)


@router.post("/{ruleset_id}/recommend", response_model=Recommendations, operation_id="recommend")
async def recommend_items(ruleset_id: str, body: RecommendRequest, request: Request) -> Response:
    """For each basket, the items that it lacks, the best first, with the rules that led to them."""
    return await _answer(ruleset_id, body, request)


@router.post("/{ruleset_id}/predict", response_model=Predictions, operation_id="predict")
async def predict_classes(ruleset_id: str, body: PredictRequest, request: Request) -> Response:
    """A class for each row or basket, with the rules that decided."""
    return await _answer(ruleset_id, body, request)
