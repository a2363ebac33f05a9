"""Around every request: its id, a proxy's prefix, its admission, its log line and its metrics."""

import random
import re
import time

from fastapi import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import RulemineError
from core.logs import request_id
from core.settings import PATH_PREFIX
from service.access import Headers, Refused
from service.context import Service
from service.problems import Problem

_VALID_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_KNOWN_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
_VALID_PREFIX = re.compile(PATH_PREFIX)
_MONITORING_ROUTES = {"/healthz", "/readyz", "/metrics"}  # logged only when they fail


def _request_id_for(headers: Headers) -> bytes:
    """Return the client's own id for the request if it is safe to log, or else a random one."""
    given_id = headers.get(b"x-request-id", b"")
    if _VALID_REQUEST_ID.fullmatch(given_id):
        return given_id
    return b"%016x" % random.getrandbits(64)


def _prefix_for(headers: Headers, root_path: str) -> str:
    """Return the path under which a proxy offers the API, or "" if there is none."""
    prefix = root_path or headers.get(b"x-forwarded-prefix", b"").decode("latin-1")
    return prefix.removesuffix("/") if prefix and _VALID_PREFIX.fullmatch(prefix) else ""


def _without_prefix(path: str, prefix: str) -> str:
    """Some proxies pass the prefix on, and others remove it."""
    return path.removeprefix(prefix) if path.startswith(prefix + "/") else path


class Gateway:
    """The ASGI middleware that every request passes.

    It leaves the request's API key in `scope["key"]`. A HEAD goes on as a GET, with `scope["is_head"]` set.
    """

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self.service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started_at = time.perf_counter()
        headers = dict(scope["headers"])
        this_request_id = _request_id_for(headers)
        request_id.set(this_request_id.decode())
        status = 500  # unless an answer is started

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", this_request_id)]
            await send(message)

        prefix = _prefix_for(headers, self.service.settings.root_path)
        path = _without_prefix(scope["path"], prefix)
        scope.update(root_path=prefix, path=prefix + path)
        if scope["method"] == "HEAD":
            # A copy, since the server leaves the answer's body out only while its own scope says HEAD.
            scope = {**scope, "method": "GET", "is_head": True}

        try:
            if refusal := await self._check_access(scope, path, headers):
                await refusal(scope, receive, send_with_id)
            else:
                await self.app(scope, receive, send_with_id)
        finally:
            self._record(scope, status, time.perf_counter() - started_at)

    async def _check_access(self, scope: Scope, path: str, headers: Headers) -> Response | None:
        """Return the answer that refuses the request, or None if it is admitted."""
        try:
            scope["key"] = await self.service.access.admit(scope, path, headers)
        except Refused as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.problem.status == 401 else None
            return refusal.problem.response(challenge)
        except RulemineError as error:
            return Problem.from_error(error).response()
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Count and log the request under its route's pattern, since a path or a query may hold the user's data."""
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _KNOWN_METHODS else "other"
        if scope.get("is_head"):
            method = "HEAD"
        self.service.metrics.observe(method, route, status, seconds)
        if route in _MONITORING_ROUTES and status == 200:
            return
        key = scope.get("key")
        self.service.request_log.add(
            request_id=request_id.get(),
            method=method,
            route=route,
            status=status,
            seconds=round(seconds, 5),
            key=key.name if key else None,
        )
