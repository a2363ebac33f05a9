"""Who may do what: keys, scopes and rates; and while there is no key, only this machine's own programs and pages."""

import asyncio
import math
import re
import time
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import Scope

from core.errors import TooMany
from core.store import keys
from core.store.database import Database, Unavailable, unreachable
from core.store.keys import Key
from service.problems import Problem

FRESH_SECONDS = 0.5  # how long what was read of keys is trusted
PATIENCE_SECONDS = 3
_SERVING = re.compile(r"/v1/rulesets/[^/]+/(predict|recommend)")


class Refused(Exception):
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
    return "predict" if method == "POST" and _SERVING.fullmatch(path) else "write"


class Access:
    def __init__(self, db: Database, most_per_second: int) -> None:
        self.db, self.most_per_second = db, most_per_second
        self._keys: dict[str, Key] = {}
        self._read_at = -math.inf
        self._reading: asyncio.Future[None] | None = None
        self._allowances: dict[str, tuple[float, float]] = {}  # by key: the requests left, and when

    def _read(self) -> None:
        started_at = time.monotonic()
        self._keys, self._read_at = {key.digest: key for key in keys.every(self.db)}, started_at

    async def refresh(self) -> None:
        """Every request passes here, so a database that hangs holds one thread, and the rest get a prompt 503."""
        if time.monotonic() - self._read_at > FRESH_SECONDS:
            if not self._reading or self._reading.done():
                self._reading = asyncio.get_running_loop().run_in_executor(None, self._read)
            try:
                await asyncio.wait_for(asyncio.shield(self._reading), PATIENCE_SECONDS)
            except TimeoutError:
                raise unreachable() from None

    async def admit(self, scope: Scope, headers: dict[bytes, bytes]) -> Key | None:
        if not scope["path"].startswith("/v1"):
            # These must answer without the database, so it is asked only before a refusal.
            if not self._keys and (refusal := _foreign(scope, headers)):
                with suppress(Unavailable):
                    await self.refresh()
                    if not self._keys:
                        raise refusal
            return None
        await self.refresh()
        if not self._keys:
            if refusal := _foreign(scope, headers):
                raise refusal
            return None
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        key = self._keys.get(keys.digest_of(secret.strip())) if scheme.lower() == b"bearer" else None
        if not key or key.revoked_at:
            found = "The key is unknown or revoked." if secret else "This route needs a key."
            raise Refused(401, "unauthorized", f"{found} Send one as `Authorization: Bearer KEY`.")
        if key.scope not in ("write", needed := needed_scope(scope["method"], scope["path"])):
            raise Refused(403, "forbidden", f"This route needs the scope {needed}, and the key has {key.scope}.")
        self._spend(key)
        return key

    def _spend(self, key: Key) -> None:
        most, moment = self.most_per_second, time.monotonic()
        left, then = self._allowances.get(key.id, (most, moment))
        if (left := min(most, left + (moment - then) * most)) < 1:
            raise TooMany("rate_limited", f"A key may make {most:,} requests a second (max_requests_per_second).")
        self._allowances[key.id] = left - 1, moment


@lru_cache(maxsize=64)
def _local_port(address: bytes) -> int | None:
    """The port of a URL on this machine; None for any other."""
    try:
        parts = urlsplit(address.decode("latin-1"))
        return (parts.port or 80) if is_loopback(parts.hostname) and parts.username is None else None
    except ValueError:
        return None


def _foreign(scope: Scope, headers: dict[bytes, bytes]) -> Refused | None:
    """Any page that the user visits can send requests to localhost, or point a name of its own at it."""
    remedy = "Without a key, rulemine serves only this machine. Run `rulemine keys create NAME --scope write`."
    if not (port := _local_port(b"//" + headers.get(b"host", b""))):
        return Refused(400, "foreign_host", f"The Host header is not localhost. {remedy}")
    if b"origin" in headers and _local_port(headers[b"origin"]) != port:
        return Refused(403, "foreign_origin", f"The request comes from another site's page. {remedy}")
    if scope["client"] and scope["client"][0] != "127.0.0.1" and not is_loopback(scope["client"][0]):
        return Refused(403, "foreign_client", f"The request comes from another machine. {remedy}")
    return None
