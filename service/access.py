"""Who may do what: API keys, their scopes and their rate limits.

While no key exists, only this machine's own programs and pages are served.
"""

import re
import time
from contextlib import suppress
from functools import lru_cache, partial
from http.client import HTTP_PORT
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.types import Scope

from core.errors import TooMany
from core.settings import Settings
from core.store import keys
from core.store.database import Database
from core.store.faults import Unavailable
from core.store.keys import Key
from service.problems import Problem
from service.snapshot import Snapshot

_SERVING_PATH = re.compile(r"/v1/rulesets/[^/]+/(predict|recommend)")
Headers = dict[bytes, bytes]  # with names in lower case


class Refused(Exception):
    """The request is not admitted, and `problem` is its answer."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        self.problem = Problem.of(status, code, detail)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def needed_scope(method: str, path: str) -> keys.Scope:
    if method in ("GET", "HEAD"):
        return "read"
    if method == "POST" and _SERVING_PATH.fullmatch(path):
        return "predict"
    return "write"


class _TokenBucket(NamedTuple):
    tokens: float  # the requests that a key may still make at once
    updated_at: float


class RateLimiter:
    """A token bucket for each key, which holds one second's requests."""

    def __init__(self, max_per_second: int) -> None:
        self._max_per_second = max_per_second
        self._buckets: dict[str, _TokenBucket] = {}

    def count_request(self, key_id: str) -> None:
        """Take a token from the key's bucket, or raise `TooMany` if it is empty."""
        rate = self._max_per_second
        now = time.monotonic()
        bucket = self._buckets.get(key_id) or _TokenBucket(rate, now)
        refill = (now - bucket.updated_at) * rate
        tokens = min(rate, bucket.tokens + refill)
        if tokens < 1:
            raise TooMany("rate_limited", f"A key may make {rate:,} requests a second (max_requests_per_second).")
        self._buckets[key_id] = _TokenBucket(tokens - 1, now)


def _keys_by_digest(db: Database) -> dict[str, Key]:
    return {key.digest: key for key in keys.list_all(db)}


class Access:
    """Admits or refuses requests, by a copy of the keys that it reads again when it is stale."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self.keys: Snapshot[dict[str, Key]] = Snapshot(partial(_keys_by_digest, db), {}, keys.CACHE_SECONDS)
        self._rate_limiter = RateLimiter(settings.max_requests_per_second)
        self._max_stale_seconds = settings.max_stale_seconds
        self._listed_origins = {origin.encode() for origin in settings.cors_origins}

    async def admit(self, scope: Scope, path: str, headers: Headers) -> Key | None:
        """Return the request's key, or None if it needs none. Raise if the request is refused.

        `path` is without a proxy's prefix.
        """
        if not path.startswith("/v1"):
            await self._admit_outside_api(scope, headers)
            return None
        needed = needed_scope(scope["method"], path)
        # Only predictions can be answered without the database, so only they go by the last keys that were read.
        if not await self.keys.get(self._max_stale_seconds if needed == "predict" else 0):
            if refusal := _refusal_if_foreign(scope, headers, self._listed_origins):
                raise refusal
            return None
        key = self._authenticate(headers)
        if key.scope not in ("write", needed):
            raise Refused(403, "forbidden", f"This route needs the scope {needed}, and the key has {key.scope}.")
        self._rate_limiter.count_request(key.id)
        return key

    async def _admit_outside_api(self, scope: Scope, headers: Headers) -> None:
        """Health checks and pages must answer without the database, so it is asked only before a refusal."""
        if self.keys.value:
            return
        if refusal := _refusal_if_foreign(scope, headers, self._listed_origins):
            with suppress(Unavailable):
                if not await self.keys.get():
                    raise refusal

    def _authenticate(self, headers: Headers) -> Key:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            key = self.keys.value.get(keys.digest_of(secret.strip()))
            if key and not key.revoked_at:
                return key
        cause = "The key is unknown or revoked." if secret else "This route needs a key."
        raise Refused(401, "unauthorized", f"{cause} Send one as `Authorization: Bearer KEY`.")


@lru_cache(maxsize=64)
def _local_port(address: bytes) -> int | None:
    """Return the port of a URL on this machine, and None for any other URL."""
    try:
        url = urlsplit(address.decode("latin-1"))
        if is_loopback(url.hostname) and url.username is None:
            return url.port or HTTP_PORT
    except ValueError:
        pass
    return None


def _refusal_if_foreign(scope: Scope, headers: Headers, listed_origins: set[bytes]) -> Refused | None:
    """Return a refusal unless the request comes from this machine, and not from another site's page.

    Any page that the user visits can send requests to localhost, or point a name of its own at it.
    """
    remedy = "Without a key, rulemine serves only this machine. Run `rulemine keys create NAME --scope write`."
    port = _local_port(b"//" + headers.get(b"host", b""))
    if not port:
        return Refused(400, "foreign_host", f"The Host header is not localhost. {remedy}")
    origin = headers.get(b"origin")
    if origin is not None and origin not in listed_origins and _local_port(origin) != port:
        return Refused(403, "foreign_origin", f"The request comes from another site's page. {remedy}")
    if scope["client"]:
        client_host = scope["client"][0]
        # The usual address is compared as text first, since parsing one is slow.
        if client_host != "127.0.0.1" and not is_loopback(client_host):
            return Refused(403, "foreign_client", f"The request comes from another machine. {remedy}")
    return None
