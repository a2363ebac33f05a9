"""Reading a request's body within the service's limits."""

from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

import numpy as np
import orjson
from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from core.errors import InvalidInput, TooLarge
from core.kernels import Array
from core.settings import Settings
from service.context import Service

MAX_BYTES_WITHOUT_THREAD = 16 << 10  # A thread would cost more than reading a body of this size.
MIN_LARGE_BYTES = 256 << 10
VALUES_PER_CONTAINER = 10  # A list or an object takes about as long to make as this many values.
Body = TypeVar("Body")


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


async def read_json(request: Request, validate: Callable[[Any], Body]) -> Body:
    """Parse the body as JSON whatever its content type says, since `curl -d` calls everything a form."""
    service: Service = request.app.state.service
    settings = service.settings
    body = await BoundedBody(request, settings.max_request_bytes, "max_request_bytes").read_all()
    request.state.n_body_bytes = len(body)
    if len(body) <= MAX_BYTES_WITHOUT_THREAD:
        return validate(_parse(body, settings))
    run = service.threads.large_requests.run if len(body) >= MIN_LARGE_BYTES else run_in_threadpool
    return await run(lambda: validate(_parse(body, settings)))


def _parse(body: bytes, settings: Settings) -> Any:
    # The values are counted first, since no other thread runs while they are made.
    max_values = settings.max_request_values
    n_containers = body.count(b"[") + body.count(b"{")  # or fewer, if strings hold brackets
    may_have_too_many = body.count(b",") + VALUES_PER_CONTAINER * n_containers > max_values
    if may_have_too_many and _count_values(_outside_strings(body)) > max_values:
        raise TooLarge(
            "too_many_values",
            f"The JSON may have {max_values:,} values, of which a list or an object counts as {VALUES_PER_CONTAINER} "
            "(max_request_values). Send several requests.",
        )
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InvalidInput("invalid_json", f"The request's body is not JSON: {error}.") from error
    max_depth = settings.max_request_depth
    if n_containers > max_depth and _nesting_depth(_outside_strings(body)) > max_depth:
        raise InvalidInput("too_deep", f"The JSON is nested more than {max_depth} deep (max_request_depth).")
    return value


def _outside_strings(json_text: bytes) -> Array:
    """Return the bytes that are not inside a string."""
    without_escapes = json_text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    characters = np.frombuffer(without_escapes, dtype=np.uint8)
    is_in_string = np.logical_xor.accumulate(characters == ord('"'))
    return characters[~is_in_string]


def _is_any_of(characters: Array, wanted: bytes) -> Array:
    return np.logical_or.reduce([characters == character for character in wanted])


def _count_values(characters: Array) -> int:
    n_containers = np.count_nonzero(_is_any_of(characters, b"[{"))
    return int(np.count_nonzero(characters == ord(",")) + VALUES_PER_CONTAINER * n_containers)


def _nesting_depth(characters: Array) -> int:
    brackets = characters[_is_any_of(characters, b"[]{}")]
    depths = np.cumsum(np.where(_is_any_of(brackets, b"[{"), 1, -1))
    return int(depths.max(initial=0))
