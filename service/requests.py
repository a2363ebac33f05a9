"""What the routes have in common: their usual parameters, the digests of idempotent requests, and ways to answer."""

import hashlib
import json
from typing import Annotated, Any

import orjson
from fastapi import Header, Query, Request, Response
from pydantic import Field

from core.data.options import Name
from core.model import InputModel
from core.naming import Tags
from core.store.idempotency_keys import IdempotencyRecord
from core.store.naming import NameFilter

Wait = Annotated[float, Query(ge=0, le=60, description="Answer once it has ended, or after this many seconds.")]
NextCursor = Annotated[
    str | None, Field(description="Send this as `cursor` to get the next page. It is null on the last page.")
]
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


class NamingQuery(InputModel):
    """The name and tags of an upload. They come in the query, since the body is the file."""

    name: Name | None = None
    """For your own use. Lists can be filtered by it."""
    tag: Tags = []
    """Likewise. Repeat it for several."""


def set_location(request: Request, response: Response, path: str) -> None:
    response.headers["Location"] = request.scope["root_path"] + path


def json_response(value: Any) -> Response:
    """Answer with plain values that `core` has made, and that are too many to validate again."""
    return Response(orjson.dumps(value), media_type="application/json")
