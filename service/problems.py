"""Errors as RFC 9457 problems. This is the one place that gives an error its status."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from core.errors import RulemineError, quote
from core.fixes import Fix
from core.model import OutputModel
from core.store.faults import explain_full_disk
from core.store.jobs import Failure
from core.validation import invalid_parameters

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = 2
_REQUEST_SECTIONS = ("body", "query", "path")

_STATUS_BY_FAMILY = {
    "NotFound": 404,
    "Conflict": 409,
    "DraftGone": 409,
    "TooLarge": 413,
    "InvalidInput": 422,
    "LimitExceeded": 422,
    "TooMany": 429,
    "Unavailable": 503,
    "DiskFull": 503,
}


class Problem(OutputModel):
    type: str = "about:blank"
    """Always `about:blank`. `code` tells problems apart."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    code: str
    """Stable: programs may depend on it."""
    detail: str
    """The value, the cause and the remedy, for a person."""
    fixes: list[Fix] = []
    """If a file could not be read: other ways to read it, the likeliest first."""

    @staticmethod
    def of(status: int, code: str, detail: str) -> "Problem":
        return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)

    @staticmethod
    def from_failure(failure: Failure) -> "Problem":
        problem = Problem.of(_STATUS_BY_FAMILY.get(failure.family, 500), failure.code, failure.detail)
        problem.fixes = failure.fixes
        return problem

    @staticmethod
    def from_error(error: RulemineError) -> "Problem":
        return Problem.from_failure(Failure.of(error))

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        all_headers = {}
        if self.status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
            all_headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
        all_headers.update(headers or {})
        return Response(self.model_dump_json(), status_code=self.status, headers=all_headers, media_type=MEDIA_TYPE)


def _without_section(complaint: Mapping[str, Any]) -> Mapping[str, Any]:
    """FastAPI starts the location of a wrong value with its section of the request, which is not part of its name."""
    section, *location = complaint["loc"]
    return {**complaint, "loc": location} if section in _REQUEST_SECTIONS else complaint


def install(app: FastAPI) -> None:
    """Make the app answer every exception with a problem."""

    @app.exception_handler(RulemineError)
    async def on_rulemine_error(request: Request, error: RulemineError) -> Response:
        return Problem.from_error(error).response()

    @app.exception_handler(RequestValidationError)
    async def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
        complaints = [_without_section(complaint) for complaint in error.errors()]
        return Problem.from_error(invalid_parameters(complaints)).response()

    @app.exception_handler(HTTPException)
    async def on_routing_error(request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
        detail = f"{request.method} {quote(request.url.path)}: {error.detail}. The routes are listed at /docs."
        return Problem.of(error.status_code, code, detail).response(error.headers)

    @app.exception_handler(ClientDisconnect)
    async def on_disconnect(request: Request, error: ClientDisconnect) -> Response:
        return Problem.of(400, "incomplete_request", "The request ended before its body did. Send it again.").response()

    @app.exception_handler(Exception)
    async def on_unexpected_error(request: Request, error: Exception) -> Response:
        if full_disk := explain_full_disk(error):
            return Problem.from_error(full_disk).response()
        detail = "The request met a fault in rulemine. The server's log has it."
        return Problem.of(500, "internal_error", detail).response()
