"""What the routes have in common: their usual parameters, and that they refuse any which is unknown."""

import hashlib
import json
from collections.abc import Callable, Collection, Coroutine, Mapping
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import orjson
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field

from core.errors import InvalidInput, NotFound, quote, quote_list
from core.model import InputModel
from core.naming import Tags
from core.store.idempotency_keys import IdempotencyRecord
from core.store.naming import NameFilter
from service.bodies import read_json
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
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    key_digest = _digest([owner, path, idempotency_key])
    return IdempotencyRecord(key_digest=key_digest, request_digest=_digest(content))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Paging(InputModel):
    limit: int = Field(100, ge=1, le=1000)
    """The most entries on a page."""
    cursor: str | None = Field(None, max_length=200)
    """The previous page's next_cursor."""


class NamedPaging(Paging):
    name: str | None = Field(None, max_length=500)
    """Only those with this name."""
    search: str | None = Field(None, max_length=500)
    """Only those whose name holds this text, in either case."""
    tag: Tags = []
    """Only those with this tag. Repeat it for those that have all of several."""

    @property
    def name_filter(self) -> NameFilter:
        return NameFilter(self.name, self.search, self.tag)


def set_location(request: Request, response: Response, path: str) -> None:
    response.headers["Location"] = request.scope["root_path"] + path


class _Parsed(NamedTuple):
    sent: Any  # the JSON as it came
    validated: Any


class _ParsedRequest(Request):
    """A request whose body has been validated, in the form in which FastAPI expects to find its JSON."""

    def __init__(self, request: Request, parsed: _Parsed) -> None:
        other_headers = [(name, text) for name, text in request.scope["headers"] if name != b"content-type"]
        request.scope["headers"] = [*other_headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self.state.sent_json = parsed.sent
        self._validated = parsed.validated

    async def body(self) -> bytes:
        return b"read"  # FastAPI only checks that this is not empty, and then calls `json`

    async def json(self) -> Any:
        return self._validated


class StrictRoute(APIRoute):
    """A route that refuses unknown query parameters, and reads its JSON within the service's limits."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known_parameters = self._query_parameters()

        async def handle_strictly(request: Request) -> Response:
            check_url(request, known_parameters)
            if self.body_field:
                parsed = await read_json(request, lambda value: _Parsed(value, self.validate_body(value)))
                request = _ParsedRequest(request, parsed)
            return await handle(request)

        return handle_strictly

    def validate_body(self, value: Any) -> Any:
        """FastAPI would do this on the event loop, however large the body is."""
        assert self.body_field
        body, errors = self.body_field.validate(value, loc=("body",))
        if errors:
            raise RequestValidationError(errors)
        return body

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
