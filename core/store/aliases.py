"""Aliases: names that an app calls, and that are pointed at a new rule set in one step."""

import re
from datetime import datetime

from core.errors import InvalidInput, NotFound, quote
from core.model import OutputModel
from core.store import rulesets
from core.store.database import Database, Listing, as_model, fetch, now, upsert
from core.store.tables import aliases

_VALID_NAME = re.compile(r"(?!rs_)[A-Za-z0-9][A-Za-z0-9._-]{0,99}")  # rs_ starts the id of a rule set


class Alias(OutputModel):
    name: str
    ruleset_id: str
    updated_at: datetime


def put(db: Database, name: str, id_or_alias: str) -> Alias:
    """Point the alias `name` at a rule set, and create the alias if it is new."""
    if not _VALID_NAME.fullmatch(name):
        raise InvalidInput(
            "invalid_parameter",
            f"{quote(name)} is no name for an alias. Use up to 100 letters, digits, dots, hyphens and underscores; "
            "start with a letter or digit, and not with rs_.",
        )
    with db.write() as connection:
        target = {"ruleset_id": rulesets.lock(connection, id_or_alias), "updated_at": now()}
        insert = upsert(connection, aliases).values(name=name, **target)
        insert_or_move = insert.on_conflict_do_update(index_elements=["name"], set_=target)
        return as_model(Alias, connection.execute(insert_or_move.returning(aliases)).one())


def get(db: Database, name: str) -> Alias:
    with db.read() as connection:
        row = fetch(connection, aliases.select().where(aliases.c.name == name), "alias", name)
    return as_model(Alias, row)


def page(db: Database, limit: int, cursor: str | None) -> Listing[Alias]:
    """Return a page of aliases by name. The cursor is the last name of the page before."""
    after_cursor = aliases.c.name > (cursor or "")
    query = aliases.select().where(after_cursor).order_by(aliases.c.name).limit(limit + 1)
    with db.read() as connection:
        rows = connection.execute(query).all()
    entries = [as_model(Alias, row) for row in rows[:limit]]
    next_cursor = entries[-1].name if len(rows) > limit else None
    return Listing(entries, next_cursor)


def delete(db: Database, name: str) -> None:
    with db.write() as connection:
        deleted = connection.execute(aliases.delete().where(aliases.c.name == name))
        if not deleted.rowcount:
            raise NotFound("alias", name)
