"""API keys. Only a digest is kept; a key is 256 random bits, so a slow hash would add nothing."""

import hashlib
import re
import secrets
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from core.errors import Conflict, InvalidInput, NotFound, quote
from core.model import OutputModel
from core.store.database import Database, as_model, new_id, now
from core.store.tables import DEFAULT_WORKSPACE, keys

Scope = Literal["read", "predict", "write"]
MAX_NAME_LENGTH = 100
SECRET_BYTES = 32
_VALID_WORKSPACE = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")
CACHE_SECONDS = 0.5  # how long a server trusts what it has read of the keys


class Key(OutputModel):
    id: str
    name: str
    digest: str
    scope: Scope
    workspace: str
    created_at: datetime
    revoked_at: datetime | None


def digest_of(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def create(db: Database, name: str, scope: Scope, workspace: str = DEFAULT_WORKSPACE) -> str:
    """Make a key and return its secret, which is not stored and cannot be shown again."""
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise InvalidInput("invalid_parameter", f"A key's name has 1 to {MAX_NAME_LENGTH} printable characters.")
    workspace = workspace.lower()  # or a slip of the shift key would make a second, empty one
    if not _VALID_WORKSPACE.fullmatch(workspace):
        raise InvalidInput(
            "invalid_parameter",
            f"{quote(workspace)} is no name for a workspace. Use up to 100 letters, digits, dots, hyphens and "
            "underscores, and start with a letter or digit.",
        )
    secret = "rm_" + secrets.token_urlsafe(SECRET_BYTES)
    with db.for_workspace(workspace).write() as connection:
        if connection.scalar(sa.select(keys.c.id).where(keys.c.name == name, keys.c.revoked_at.is_(None))):
            raise Conflict("key_exists", f"There is a key named {quote(name)}. Revoke it, or choose another name.")
        digest = digest_of(secret.encode())
        connection.execute(
            keys.insert().values(id=new_id("key"), name=name, digest=digest, scope=scope, created_at=now())
        )
    return secret


def list_all(db: Database) -> list[Key]:
    """Return all keys, including the revoked ones, oldest first."""
    with db.read() as connection:
        return [as_model(Key, row) for row in connection.execute(keys.select().order_by(keys.c.id))]


def revoke(db: Database, name_or_id: str) -> None:
    is_named = (keys.c.name == name_or_id) | (keys.c.id == name_or_id)
    update = keys.update().where(is_named, keys.c.revoked_at.is_(None)).values(revoked_at=now())
    with db.write() as connection:
        n_revoked = connection.execute(update).rowcount
        if not n_revoked:
            raise NotFound("key", name_or_id)
        if n_revoked > 1:  # raising undoes it
            detail = f"Several workspaces have a key named {quote(name_or_id)}. Give its id, which `keys list` shows."
            raise Conflict("key_exists", detail)
