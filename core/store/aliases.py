"""Aliases: names that an app calls, and that are pointed at a new rule set in one step. Each keeps its history."""

import re
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from core.errors import Conflict, InvalidInput, NotFound, quote
from core.model import OutputModel
from core.store import rulesets
from core.store.database import Connection, Database, as_model, fetch, now, upsert
from core.store.keys import Key
from core.store.paging import Listing, first_page, number_in_cursor
from core.store.tables import alias_moves, aliases

_VALID_NAME = re.compile(r"(?!rs_)[A-Za-z0-9][A-Za-z0-9._-]{0,99}")  # rs_ starts the id of a rule set
_MAX_CURSOR_DIGITS = 9  # a longer number might not fit the column
Action = Literal["put", "rollback"]


class Alias(OutputModel):
    name: str
    """What an app calls the rule set by, in place of its id."""
    ruleset_id: str
    """The rule set that it serves now."""
    updated_at: datetime
    """When it last moved."""


class AliasMove(OutputModel):
    number: int
    """The alias's first move is 1."""
    action: Action
    """Whether it was pointed at a rule set, or rolled back to an earlier one."""
    ruleset_id: str
    """What the alias served from then on. It may have been deleted since."""
    key_name: str | None
    """The API key that moved it, if the service had keys."""
    key_id: str | None
    """The id of that key."""
    moved_at: datetime
    """When it moved."""


def put(db: Database, name: str, id_or_alias: str, key: Key | None) -> Alias:
    """Point the alias `name` at a rule set, and create the alias if it is new."""
    if not _VALID_NAME.fullmatch(name):
        raise InvalidInput(
            "invalid_parameter",
            f"{quote(name)} is no name for an alias. Use up to 100 letters, digits, dots, hyphens and underscores; "
            "start with a letter or digit, and not with rs_.",
        )
    with db.write() as connection:
        ruleset_id = rulesets.lock(connection, id_or_alias)
        alias = _point(connection, name, ruleset_id)
        latest = _latest_move(connection, name)
        if not latest or latest.ruleset_id != ruleset_id:  # A repeated request must not cost a step of rolling back.
            _record(connection, alias, "put", key, latest, goes_back_to=latest.number if latest else None)
        return alias


def roll_back(db: Database, name: str, key: Key | None) -> Alias:
    """Point the alias at what it served before. Doing so again goes further back."""
    with db.write() as connection:
        fetch(connection, aliases.select().where(aliases.c.name == name).with_for_update(), "alias", name)
        latest = _latest_move(connection, name)
        if not latest or latest.goes_back_to is None:
            raise Conflict("no_earlier_ruleset", f"The alias {quote(name)} has nothing earlier to go back to.")
        earlier = connection.execute(_moves(name).where(alias_moves.c.number == latest.goes_back_to)).one()
        try:
            alias = _point(connection, name, rulesets.lock(connection, earlier.ruleset_id))
        except NotFound:
            detail = f"The alias served {earlier.ruleset_id} before, which was deleted. Choose one from its history."
            raise Conflict("no_earlier_ruleset", detail) from None
        _record(connection, alias, "rollback", key, latest, goes_back_to=earlier.goes_back_to)
        return alias


def _point(connection: Connection, name: str, ruleset_id: str) -> Alias:
    """This also locks the alias until the transaction ends."""
    target = {"ruleset_id": ruleset_id, "updated_at": now()}
    insert = upsert(connection, aliases).values(name=name, **target)
    insert_or_move = insert.on_conflict_do_update(index_elements=["workspace", "name"], set_=target)
    return as_model(Alias, connection.execute(insert_or_move.returning(aliases)).one())


def _moves(name: str) -> sa.Select[Any]:
    return alias_moves.select().where(alias_moves.c.name == name).order_by(alias_moves.c.number.desc())


def _latest_move(connection: Connection, name: str) -> sa.Row[Any] | None:
    return connection.execute(_moves(name).limit(1)).first()


def _record(
    connection: Connection,
    alias: Alias,
    action: Action,
    key: Key | None,
    latest: sa.Row[Any] | None,
    goes_back_to: int | None,
) -> None:
    if latest:
        rulesets.mark_used(connection, [latest.ruleset_id])  # It was in use until now, and may be gone back to.
    insert = alias_moves.insert().values(
        name=alias.name,
        number=latest.number + 1 if latest else 1,
        action=action,
        ruleset_id=alias.ruleset_id,
        goes_back_to=goes_back_to,
        key_id=key.id if key else None,
        key_name=key.name if key else None,
        moved_at=alias.updated_at.timestamp(),
    )
    connection.execute(insert)


def history(db: Database, name: str, limit: int, cursor: str | None) -> Listing[AliasMove]:
    """Return a page of the alias's moves, the latest first. The cursor is the last number of the page before."""
    query = _moves(name)
    if cursor:
        query = query.where(alias_moves.c.number < number_in_cursor(cursor, _MAX_CURSOR_DIGITS))
    get(db, name)  # raises if there is no such alias
    with db.read() as connection:
        rows, next_cursor = first_page(connection, query, alias_moves.c.number, limit)
    return Listing([as_model(AliasMove, row) for row in rows], next_cursor)


def get(db: Database, name: str) -> Alias:
    with db.read() as connection:
        row = fetch(connection, aliases.select().where(aliases.c.name == name), "alias", name)
    return as_model(Alias, row)


def page(db: Database, limit: int, cursor: str | None) -> Listing[Alias]:
    """Return a page of aliases by name. The cursor is the last name of the page before."""
    after_cursor = aliases.c.name > (cursor or "")
    query = aliases.select().where(after_cursor).order_by(aliases.c.name)
    with db.read() as connection:
        rows, next_cursor = first_page(connection, query, aliases.c.name, limit)
    return Listing([as_model(Alias, row) for row in rows], next_cursor)


def delete(db: Database, name: str) -> None:
    """Delete the alias with its history."""
    with db.write() as connection:
        ruleset_id = connection.scalar(aliases.delete().where(aliases.c.name == name).returning(aliases.c.ruleset_id))
        if not ruleset_id:
            raise NotFound("alias", name)
        connection.execute(alias_moves.delete().where(alias_moves.c.name == name))
        rulesets.mark_used(connection, [ruleset_id])
