"""What every request goes through: bounded bodies, strict JSON, and no unknown parameter."""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import Annotated, Any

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

Wait = Annotated[float, Query(ge=0, le=60, description="Answer once it has ended, or after this many seconds.")]


IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="The same request with the same key, within a week, gets what the first one made.",
    ),
]


def idempotency_record(request: Request, idempotency_key: str | None, *content: Any) -> IdempotencyRecord | None:
    """Each API key has idempotency keys of its own."""
    if not idempotency_key:
        return None
    owner = request.scope["key"].id if request.scope["key"] else ""
    parts = [owner, request.scope["path"], idempotency_key], content
    return IdempotencyRecord(*(hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest() for part in parts))


class Paging(InputModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, max_length=200)
    """The previous page's next_cursor."""


async def bounded_stream(request: Request, most: int, setting: str) -> AsyncIterator[bytes]:
    """The body, refused as soon as it is known to be too large."""
    size, declared, more = 0, int(request.headers.get("content-length", 0)), True
    while more and max(size, declared) <= most:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        size, more = size + len(message["body"]), message.get("more_body", False)
        if size <= most:
            yield message["body"]
    if max(size, declared) > most:
        raise TooLarge(
            "request_too_large", f"The request's body may have {most:,} bytes ({setting}). Send less, or gzip a file."
        )


_STRINGS = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')


async def read_json(request: Request, settings: Settings) -> Any:
    """Whatever the content type says, since `curl -d` calls everything a form."""
    body = b"".join([block async for block in bounded_stream(request, settings.max_request_bytes, "max_request_bytes")])
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InvalidInput("invalid_json", f"The request's body is not JSON: {error}.") from error
    if body.count(b"[") + body.count(b"{") > settings.max_request_depth:
        marks = np.frombuffer(_STRINGS.sub(b"", body), np.uint8) | 0x20  # turns [ and ] into { and }
        if (
            np.cumsum((marks == ord("{")).astype(np.int8) - (marks == ord("}")), dtype=np.int32).max(initial=0)
            > settings.max_request_depth
        ):
            raise InvalidInput(
                "too_deep", f"The JSON is nested more than {settings.max_request_depth} deep (max_request_depth)."
            )
    return value


class _Parsed(Request):
    """A request whose JSON has been read."""

    def __init__(self, request: Request, value: Any) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        return b"read"

    async def json(self) -> Any:
        return self._value


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle = super().get_route_handler()
        known: set[str] = set()
        for parameter in self.dependant.query_params:
            model = parameter.field_info.annotation
            known |= (
                set(model.model_fields)
                if isinstance(model, type) and issubclass(model, BaseModel)
                else {parameter.alias}
            )

        async def handle_strictly(request: Request) -> Response:
            _check_address(request, known)
            if self.body_field:
                request = _Parsed(request, await read_json(request, request.app.state.service.settings))
            return await handle(request)

        return handle_strictly


def _check_address(request: Request, known: Collection[str]) -> None:
    for value in request.path_params.values():
        if not value.isprintable():
            raise NotFound("entry", value)
    for name, value in request.query_params.multi_items():
        if name not in known:
            choice = (
                f"Choose from: {quote_list(sorted(known, key=lambda name: name[:4] in ('min_', 'max_')), 20)}."
                if known
                else ""
            )
            raise InvalidInput("invalid_parameter", f"{quote(name)} is not a parameter of this route. {choice}".strip())
        if "\0" in value:
            raise InvalidInput("invalid_parameter", f"{name} holds a NUL character. Remove it.")


def make_router(prefix: str, tag: str) -> APIRouter:
    problem = {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": {"$ref": f"#/components/schemas/{Problem.__name__}"}}},
    }
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute, responses={"4XX": problem, "5XX": problem})


def json_response(value: Any) -> Response:
    """For answers that `core` has made plain already, and that are too many to validate again."""
    return Response(orjson.dumps(value), media_type="application/json")
