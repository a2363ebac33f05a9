"""Lists that are read a page at a time. A cursor is the sort key of the last entry on the page before."""

from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from core.errors import InvalidInput, quote
from core.store.database import Connection

Entry = TypeVar("Entry")


class Listing(NamedTuple, Generic[Entry]):
    """One page of a list."""

    entries: list[Entry]
    next_cursor: str | None  # None on the last page


def first_page(
    connection: Connection, query: sa.Select[Any], sort_column: sa.Column[Any], limit: int
) -> Listing[sa.Row[Any]]:
    """Return the first rows of a query that is sorted by this column already."""
    # One row more than the page shows whether another page follows.
    rows = connection.execute(query.limit(limit + 1)).all()
    entries = list(rows[:limit])
    next_cursor = str(entries[-1]._mapping[sort_column]) if len(rows) > limit else None
    return Listing(entries, next_cursor)


def newest_first(
    connection: Connection, query: sa.Select[Any], id_column: sa.Column[str], limit: int, cursor: str | None
) -> Listing[sa.Row[Any]]:
    """Return a page of the query's rows. The cursor is the last id of the page before."""
    if cursor:
        looks_like_id = cursor.isascii() and cursor.isprintable() and "_" in cursor
        if not looks_like_id:
            raise bad_cursor(cursor)
        query = query.where(id_column < cursor)
    return first_page(connection, query.order_by(id_column.desc()), id_column, limit)


def number_in_cursor(cursor: str, max_digits: int) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) <= max_digits):
        raise bad_cursor(cursor)
    return int(cursor)


def bad_cursor(cursor: str) -> InvalidInput:
    return InvalidInput(
        "invalid_cursor", f"The cursor {quote(cursor)} is not from this query. Pass next_cursor as it came."
    )
