"""Routes that refuse unknown query parameters, and read their JSON within the service's limits."""

from collections.abc import Callable, Collection, Coroutine, Mapping
from typing import Any, NamedTuple, get_args, get_origin

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel

from core.errors import InvalidInput, NotFound, quote, quote_list
from service.bodies import read_json
from service.problems import MEDIA_TYPE, Problem

MAX_CHOICES_SHOWN = 20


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
