"""API keys. Only a digest is kept; a key is 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from core.errors import Conflict, InvalidInput, NotFound, quote
from core.model import OutputModel
from core.store.database import Database, new_id, now
from core.store.tables import keys

Scope = Literal["read", "predict", "write"]


class Key(OutputModel):
    id: str
    name: str
    digest: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None


def digest_of(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def create(db: Database, name: str, scope: Scope) -> str:
    """Returns the key, which cannot be had again."""
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InvalidInput("invalid_parameter", "A key's name has 1 to 100 printable characters.")
    secret = "rm_" + secrets.token_urlsafe(32)
    with db.write() as connection:
        if connection.scalar(sa.select(keys.c.id).where(keys.c.name == name, keys.c.revoked_at.is_(None))):
            raise Conflict("key_exists", f"There is a key named {quote(name)}. Revoke it, or choose another name.")
        values = {"id": new_id("key"), "name": name, "digest": digest_of(secret.encode()), "scope": scope}
        connection.execute(keys.insert().values(**values, created_at=now()))
    return secret


def every(db: Database) -> list[Key]:
    """Revoked ones too."""
    with db.read() as connection:
        return [Key.model_validate(dict(row._mapping)) for row in connection.execute(keys.select().order_by(keys.c.id))]


def revoke(db: Database, name: str) -> None:
    with db.write() as connection:
        live = keys.update().where((keys.c.name == name) | (keys.c.id == name), keys.c.revoked_at.is_(None))
        if not connection.execute(live.values(revoked_at=now())).rowcount:
            raise NotFound("key", name)
