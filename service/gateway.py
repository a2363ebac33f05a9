"""Around every request: its id, its admission, its log line and its metrics."""

import random
import re
import time

from fastapi import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import RulemineError
from core.logs import request_id
from core.store.jobs import Failure
from service.access import Refused
from service.context import Service
from service.problems import Problem

_PLAIN_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_QUIET = {"/healthz", "/readyz", "/metrics"}


class Gateway:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, headers, status = time.perf_counter(), dict(scope["headers"]), 500
        own_id = headers.get(b"x-request-id", b"")
        own_id = own_id if _PLAIN_ID.fullmatch(own_id) else b"%016x" % random.getrandbits(64)
        request_id.set(own_id.decode())

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", own_id)]
            await send(message)

        try:
            await (await self._admit(scope, headers) or self.app)(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - start)

    async def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> Response | None:
        """The refusal, if there is one."""
        try:
            scope["key"] = await self.service.access.admit(scope, headers)
        except Refused as refusal:
            return refusal.problem.response({"WWW-Authenticate": "Bearer"} if refusal.problem.status == 401 else None)
        except RulemineError as error:
            return Problem.from_failure(Failure.of(error)).response()
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's pattern, since a path or a query may hold the user's data."""
        route, key = getattr(scope.get("route"), "path", "other"), scope.get("key")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self.service.metrics.observe(method, route, status, seconds)
        if route not in _QUIET or status != 200:
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 5)}
            self.service.log.add(request_id=request_id.get(), **fields, key=key and key.name)
