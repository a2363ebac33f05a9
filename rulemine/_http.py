"""Requests to a rulemine server: retried while it is away, and with its problems raised as rulemine's errors."""

import json
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from typing import IO, Any
from urllib.parse import quote as quote_for_url

import httpx

from core.errors import Conflict, InvalidInput, LimitExceeded, NotFound, RulemineError, TooLarge, TooMany
from rulemine._display import printable

Json = dict[str, Any]

RETRY_FOR_SECONDS = 60  # Long enough for a server to restart.
RETRY_EVERY_SECONDS = 2
TIMEOUT = httpx.Timeout(120, connect=10)
FILE_TIMEOUT = httpx.Timeout(360, connect=10)  # The server takes up to 300 seconds to import a rule set.
CLEANUP_TIMEOUT = httpx.Timeout(10)
BLOCK_BYTES = 1 << 20
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")

AWAY_STATUSES = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
ERROR_CLASSES: dict[int, type[RulemineError]] = {
    HTTPStatus.NOT_FOUND: NotFound,
    HTTPStatus.CONFLICT: Conflict,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: TooLarge,
    HTTPStatus.UNPROCESSABLE_ENTITY: InvalidInput,
    HTTPStatus.TOO_MANY_REQUESTS: TooMany,
}


class Unreachable(RulemineError):
    """The server does not answer, or cannot work just now."""


def error_from_problem(problem: Json) -> RulemineError:
    """The error that the server made this problem from, with the same class, code, detail and fixes."""
    error_class = ERROR_CLASSES.get(problem["status"], RulemineError)
    if problem["code"] == "limit_exceeded":  # It shares its status with InvalidInput.
        error_class = LimitExceeded
    # Some of the classes have a constructor that words the detail itself, so only the base's is called.
    error = error_class.__new__(error_class)
    RulemineError.__init__(error, problem["code"], problem["detail"], problem.get("fixes", ()))
    return error


def route(*segments: str) -> str:
    """A path below /v1, in which no id or alias can add a query.

    >>> route("rulesets", "why?", "rules")
    'rulesets/why%3F/rules'
    """
    return "/".join(quote_for_url(segment, safe="") for segment in segments)


class Connection:
    """One server's API. Paths are relative to /v1, and a query's values that are None are left out."""

    def __init__(self, url: str, key: str) -> None:
        base_url = _api_url(url)
        headers = {}
        if key:
            headers[b"Authorization"] = f"Bearer {printable(key)}".encode()
        self._http = httpx.Client(
            base_url=base_url,
            headers=headers,
            timeout=TIMEOUT,
            trust_env=base_url.host not in LOOPBACK_HOSTS,  # A proxy cannot reach this machine.
        )
        self._has_answered = False

    @property
    def url(self) -> httpx.URL:
        return self._http.base_url

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, query: Json | None = None) -> Json:
        params = without_none(query)
        response = self._send_with_retries(lambda: self._http.get(path, params=params))
        return _parse_answer(response)

    def send_json(self, method: str, path: str, body: Json) -> Json:
        content = _encode_body(body)
        headers = _new_idempotency_key() | {"Content-Type": "application/json"}
        response = self._send_with_retries(lambda: self._http.request(method, path, content=content, headers=headers))
        return _parse_answer(response)

    def send_file(
        self, path: str, file: IO[bytes], report_fraction: Callable[[float], None], query: Json | None = None
    ) -> Json:
        """POST the whole of a seekable file, and report the fraction of it that has been sent."""
        self.get(path, {"limit": 1})  # A wrong address or key should not cost a whole upload.
        params = without_none(query)
        headers = _new_idempotency_key()

        def send() -> httpx.Response:
            blocks = _read_blocks(file, report_fraction)
            return self._http.post(path, content=blocks, params=params, headers=headers, timeout=FILE_TIMEOUT)

        return _parse_answer(self._send_with_retries(send))

    def clean_up(self, method: str, path: str) -> None:
        """Cancel or delete something, with one attempt whose failure must not hide the error that led here."""
        with suppress(httpx.HTTPError):
            self._http.request(method, path, timeout=CLEANUP_TIMEOUT)

    @contextmanager
    def stream(self, path: str, query: Json | None = None) -> Iterator[httpx.Response]:
        """GET an answer whose body is read as it arrives."""
        request = self._http.build_request("GET", path, params=without_none(query))
        response = self._send_with_retries(lambda: self._http.send(request, stream=True))
        with closing(response):
            try:
                yield response
            except httpx.RequestError as error:
                raise Unreachable("unreachable", f"The answer from {self.url} broke off ({error}).") from error

    def _send_with_retries(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        """The first successful answer. A server that has never answered gets one attempt: its address may be wrong."""
        deadline = time.monotonic()
        if self._has_answered:
            deadline += RETRY_FOR_SECONDS
        while True:
            try:
                return self._send_once(send)
            except (Unreachable, TooMany):
                if time.monotonic() >= deadline:
                    raise
            time.sleep(RETRY_EVERY_SECONDS)

    def _send_once(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        try:
            response = send()
            if not response.is_success:
                raise _error_from_response(response)
        except httpx.RequestError as error:
            raise Unreachable("unreachable", f"No answer from {self.url} ({error}).") from None
        except httpx.InvalidURL as error:
            detail = f"The options do not fit in a URL ({error}). Fewer columns must be `categorical` or `numeric`."
            raise TooLarge("request_too_large", detail) from None
        self._has_answered = True
        return response


def _api_url(url: str) -> httpx.URL:
    """The address of /v1. The scheme may be left out, and /v1 may be given.

    >>> _api_url("localhost:8000"), _api_url("https://example.org/rules/v1/")
    (URL('http://localhost:8000/v1'), URL('https://example.org/rules/v1'))
    """
    if "://" not in url:
        url = f"http://{url}"
    try:
        root = str(httpx.URL(url)).rstrip("/").removesuffix("/v1")
        return httpx.URL(f"{root}/v1")
    except httpx.InvalidURL as error:
        raise InvalidInput("invalid_url", str(error)) from None


def _new_idempotency_key() -> dict[str, str]:
    """A header for every attempt at one request, so that a retry never makes a second job or data set."""
    return {"Idempotency-Key": uuid.uuid4().hex}


def _read_blocks(file: IO[bytes], report_fraction: Callable[[float], None]) -> Iterator[bytes]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    while block := file.read(BLOCK_BYTES):
        yield block
        report_fraction(file.tell() / max(size, file.tell()))  # A file may grow while it is sent.


def without_none(query: Json | None) -> Json:
    return {name: value for name, value in (query or {}).items() if value is not None}


def _encode_body(body: Json) -> bytes:
    try:
        return json.dumps(body, default=_as_json_type, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise InvalidInput("invalid_parameter", f"The request cannot be written as JSON: {error}.") from None


def _as_json_type(value: Any) -> Any:
    """A parameter that `json` does not know, such as a NumPy number, a set or a column, as one that it does."""
    if hasattr(value, "tolist"):  # NumPy and pandas
        return value.tolist()
    if hasattr(value, "isoformat"):  # dates and times
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value)


def _parse_answer(response: httpx.Response) -> Json:
    try:
        return response.json()
    except ValueError:
        raise RulemineError("unexpected_answer", f"{response.url} answers no JSON, so it is not rulemine.") from None


def _error_from_response(response: httpx.Response) -> RulemineError:
    response.read()
    try:
        answer = response.json()
        code = answer["code"]
        detail = answer["detail"]
    except (ValueError, KeyError, TypeError):  # A proxy has answered, or some other program.
        code = "unexpected_answer"
        detail = f"{response.url} answered {response.status_code}."
    if response.status_code in AWAY_STATUSES:
        return Unreachable(code, detail)
    return error_from_problem({"status": response.status_code, "code": code, "detail": detail})
