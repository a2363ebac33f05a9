"""Aliases: names that an app calls, and that are pointed at a new rule set in one step."""

import re
from datetime import datetime

from core.errors import InvalidInput, NotFound, quote
from core.model import OutputModel
from core.store import rulesets
from core.store.database import Database, Listing, fetch, now, upsert
from core.store.tables import aliases


class Alias(OutputModel):
    name: str
    ruleset_id: str
    updated_at: datetime


def put(db: Database, name: str, key: str) -> Alias:
    if not re.fullmatch(r"(?!rs_)[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise InvalidInput(
            "invalid_parameter",
            f"{quote(name)} is no name for an alias. Use up to 100 letters, digits, dots, hyphens and underscores; "
            "start with a letter or digit, and not with rs_.",
        )
    with db.write() as connection:
        target = {"ruleset_id": rulesets.lock(connection, key), "updated_at": now()}
        change = upsert(connection, aliases).values(name=name, **target)
        row = connection.execute(change.on_conflict_do_update(index_elements=["name"], set_=target).returning(aliases))
        return Alias.model_validate(dict(row.one()._mapping))


def get(db: Database, name: str) -> Alias:
    with db.read() as connection:
        row = fetch(connection, aliases.select().where(aliases.c.name == name), "alias", name)
    return Alias.model_validate(dict(row._mapping))


def page(db: Database, limit: int, cursor: str | None) -> Listing[Alias]:
    query = aliases.select().where(aliases.c.name > (cursor or "")).order_by(aliases.c.name).limit(limit + 1)
    with db.read() as connection:
        found = [Alias.model_validate(dict(row._mapping)) for row in connection.execute(query)]
    return Listing(found[:limit], found[limit - 1].name if len(found) > limit else None)


def delete(db: Database, name: str) -> None:
    with db.write() as connection:
        if not connection.execute(aliases.delete().where(aliases.c.name == name)).rowcount:
            raise NotFound("alias", name)
