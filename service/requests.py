"""What every request goes through: bounded bodies, strict JSON, and no unknown parameter."""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Mapping
from typing import Annotated, Any, get_args, get_origin

import numpy as np
import orjson
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from core.errors import InvalidInput, NotFound, TooLarge, quote, quote_list
from core.model import InputModel
from core.settings import Settings
from core.store.idempotency_keys import IdempotencyRecord
from service.problems import MEDIA_TYPE, Problem

MAX_CHOICES_SHOWN = 20

Wait = Annotated[float, Query(ge=0, le=60, description="Answer once it has ended, or after this many seconds.")]


IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="The same request with the same key, within a week, gets what the first one made.",
    ),
]


def idempotency_record(request: Request, idempotency_key: str | None, content: list[Any]) -> IdempotencyRecord | None:
    """Return the digests by which a repeat of this request is known. `content` is what must be the same in a repeat."""
    if not idempotency_key:
        return None
    # Each API key and each route has idempotency keys of its own.
    api_key = request.scope["key"]
    owner = api_key.id if api_key else ""
    key_digest = _digest([owner, request.scope["path"], idempotency_key])
    return IdempotencyRecord(key_digest=key_digest, request_digest=_digest(content))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Paging(InputModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, max_length=200)
    """The previous page's next_cursor."""


class BoundedBody:
    """A request's body, which is refused as soon as it is known to be too large. `setting` names the limit."""

    def __init__(self, request: Request, max_bytes: int, setting: str) -> None:
        self._receive = request.receive
        self._max_bytes = max_bytes
        self._setting = setting
        self._declared_bytes = int(request.headers.get("content-length", 0))
        self._received_bytes = 0
        self._has_more = True

    async def stream(self) -> AsyncIterator[bytes]:
        while self._has_more:
            yield await self._next_block()

    async def read_all(self) -> bytes:
        blocks = []
        while self._has_more:  # not through `stream`, since starting a generator is slow beside a prediction
            blocks.append(await self._next_block())
        return b"".join(blocks)

    async def _next_block(self) -> bytes:
        if self._declared_bytes > self._max_bytes:
            raise self._too_large()
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self._received_bytes += len(message["body"])
        if self._received_bytes > self._max_bytes:
            raise self._too_large()
        self._has_more = message.get("more_body", False)
        return message["body"]

    def _too_large(self) -> TooLarge:
        return TooLarge(
            "request_too_large",
            f"The request's body may have {self._max_bytes:,} bytes ({self._setting}). Send less, or gzip a file.",
        )


async def read_json(request: Request, settings: Settings) -> Any:
    """Parse the body as JSON whatever its content type says, since `curl -d` calls everything a form."""
    body = await BoundedBody(request, settings.max_request_bytes, "max_request_bytes").read_all()
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InvalidInput("invalid_json", f"The request's body is not JSON: {error}.") from error
    max_depth = settings.max_request_depth
    n_opening_brackets = body.count(b"[") + body.count(b"{")  # a quick upper bound on the depth
    if n_opening_brackets > max_depth and _nesting_depth(body) > max_depth:
        raise InvalidInput("too_deep", f"The JSON is nested more than {max_depth} deep (max_request_depth).")
    return value


_JSON_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')


def _nesting_depth(valid_json: bytes) -> int:
    without_strings = _JSON_STRING.sub(b"", valid_json)
    characters = np.frombuffer(without_strings, dtype=np.uint8)
    opens = (characters == ord("[")) | (characters == ord("{"))
    closes = (characters == ord("]")) | (characters == ord("}"))
    depths = np.cumsum(opens.astype(np.int8) - closes, dtype=np.int32)
    return int(depths.max(initial=0))


class _ParsedRequest(Request):
    """A request whose JSON has been read, in the form in which FastAPI expects to find it."""

    def __init__(self, request: Request, value: Any) -> None:
        other_headers = [(name, text) for name, text in request.scope["headers"] if name != b"content-type"]
        request.scope["headers"] = [*other_headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        return b"read"  # FastAPI only checks that this is not empty, and then calls `json`

    async def json(self) -> Any:
        return self._value


class StrictRoute(APIRoute):
    """A route that refuses unknown query parameters, and reads its JSON within the service's limits."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known_parameters = self._query_parameters()

        async def handle_strictly(request: Request) -> Response:
            check_url(request, known_parameters)
            if self.body_field:
                value = await read_json(request, request.app.state.service.settings)
                request = _ParsedRequest(request, value)
            return await handle(request)

        return handle_strictly

    def _query_parameters(self) -> dict[str, bool]:
        """Each query parameter's name, and whether it may be repeated."""
        annotations: dict[str, Any] = {}
        for parameter in self.dependant.query_params:
            annotation = parameter.field_info.annotation
            if isinstance(annotation, type) and issubclass(annotation, BaseModel):
                annotations |= {name: field.annotation for name, field in annotation.model_fields.items()}
            else:
                annotations[parameter.alias] = annotation
        return {name: _takes_a_list(annotation) for name, annotation in annotations.items()}


def _takes_a_list(annotation: Any) -> bool:
    """Whether the type is a list, or a union or an annotated type that holds one."""
    return get_origin(annotation) is list or any(map(_takes_a_list, get_args(annotation)))


def check_url(request: Request, known_parameters: Mapping[str, bool]) -> None:
    """Refuse query parameters that are unknown or contradict themselves, and characters that a database refuses.

    `known_parameters` says for each name whether it may be repeated.
    """
    for value in request.path_params.values():
        if not value.isprintable():
            raise NotFound("entry", value)
    if not request.scope["query_string"]:
        return
    for name, value in request.query_params.multi_items():
        if name not in known_parameters:
            raise _unknown_parameter(name, known_parameters)
        if "\0" in value:
            raise InvalidInput("invalid_parameter", f"{name} holds a NUL character. Remove it.")
        last_value = request.query_params[name]
        if value != last_value and not known_parameters[name]:
            raise InvalidInput(
                "invalid_parameter",
                f"{name} takes one value, and was given both {quote(value)} and {quote(last_value)}. Choose one.",
            )


def _unknown_parameter(name: str, known_parameters: Collection[str]) -> InvalidInput:
    detail = f"{quote(name)} is not a parameter of this route."
    if known_parameters:
        # The many bounds on measures come last, so that they do not crowd out the rest.
        choices = sorted(known_parameters, key=lambda known: known.startswith(("min_", "max_")))
        detail += f" Choose from: {quote_list(choices, MAX_CHOICES_SHOWN)}."
    return InvalidInput("invalid_parameter", detail)


def make_router(prefix: str, tag: str, route_class: type[APIRoute] = StrictRoute) -> APIRouter:
    """Return a router whose routes are strict, and whose errors OpenAPI describes as problems."""
    problem = {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": {"$ref": f"#/components/schemas/{Problem.__name__}"}}},
    }
    return APIRouter(prefix=prefix, tags=[tag], route_class=route_class, responses={"4XX": problem, "5XX": problem})


def json_response(value: Any) -> Response:
    """Answer with plain values that `core` has made, and that are too many to validate again."""
    return Response(orjson.dumps(value), media_type="application/json")
