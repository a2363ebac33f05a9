"""A short way for the requests that apps send most: a few rows, for rules that are in memory.

FastAPI's routing and dependencies take longer than such an answer. Whatever is unusual, or wrong, goes on to the route.
"""

import re
from contextlib import suppress

import orjson
from fastapi import Response
from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import RulemineError
from core.store.cache import CacheMiss
from service.context import Service
from service.routes import serving

FEW_ROWS = 4  # more are worth a thread, so that they hold up no other request
_PATH = re.compile(r"/v1/rulesets/([\w.-]+)/(predict|recommend)")
_MODELS: dict[str, type[serving.PredictRequest | serving.RecommendRequest]] = {
    "predict": serving.PredictRequest,
    "recommend": serving.RecommendRequest,
}
_ROUTES = {str(getattr(route, "path", "")).rpartition("/")[2]: route for route in serving.router.routes}


class Shortcut:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service
        self.most_bytes = min(1 << 14, service.settings.max_request_bytes)
        self.most_rows = min(FEW_ROWS, service.settings.max_request_rows)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and not scope["query_string"] and _PATH.fullmatch(scope["path"])
        if not found or not 0 < int(dict(scope["headers"]).get(b"content-length", 0)) <= self.most_bytes:
            return await self.app(scope, receive, send)
        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        if response := await self._answer(found[1], found[2], b"".join(each.get("body", b"") for each in messages)):
            scope["route"] = _ROUTES[found[2]]  # for the log and the metrics
            return await response(scope, receive, send)

        async def receive_again() -> Message:
            return messages.pop(0) if messages else await receive()

        await self.app(scope, receive_again, send)

    async def _answer(self, key: str, verb: str, body: bytes) -> Response | None:
        with suppress(orjson.JSONDecodeError, ValidationError, RulemineError, CacheMiss):
            request = _MODELS[verb].model_validate(orjson.loads(body))
            if request.n_rows <= self.most_rows:
                ruleset = await self.service.look_up_ruleset(key)
                return self.service.cache.run_nonblocking(lambda: request.answer(ruleset))
        return None
