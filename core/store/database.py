"""Connections, transactions, the database's clock, and ids."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from core.errors import InvalidInput, NotFound, RulemineError, quote
from core.model import OutputModel

Entry = TypeVar("Entry")
Model = TypeVar("Model", bound=OutputModel)
Connection = sa.Connection
Condition = sa.ColumnElement[bool]

# Without these, a database that is gone from the network blocks a request for minutes.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": 2,  # seconds
    "tcp_user_timeout": 10_000,  # milliseconds
    "keepalives_idle": 5,  # seconds
    "keepalives_interval": 2,  # seconds
}
_SQLITE_OPTIONS = {
    "timeout": 30,  # seconds to wait for the write lock
    "isolation_level": None,  # `Database.write` begins its transactions itself
}
_SQLITE_PRAGMAS = ("journal_mode = WAL", "foreign_keys = ON", f"journal_size_limit = {64 << 20}")
# Postgres's error codes.
_UNDEFINED_TABLE = "42P01"
_UNDEFINED_COLUMN = "42703"


class Unavailable(RulemineError):
    """The database cannot be used just now."""


class now(FunctionElement[float]):
    """Seconds from 1970 by the database's clock, the only one that every machine shares."""

    type = sa.Double()
    inherit_cache = True


@compiles(now, "postgresql")
def _postgres_now(element: now, compiler: Any, **options: Any) -> str:
    return "extract(epoch from clock_timestamp())::float8"


@compiles(now, "sqlite")
def _sqlite_now(element: now, compiler: Any, **options: Any) -> str:
    # 1970 began on the Julian day 2440587.5, and a day has 86,400 seconds.
    return "((julianday('now') - 2440587.5) * 86400.0)"


class Database:
    """A pool of connections to Postgres or SQLite."""

    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            address = sa.URL.create("unknown")
        self.is_postgres = address.get_backend_name() in ("postgres", "postgresql")
        connect_args: dict[str, Any]
        if self.is_postgres:
            connect_args = {name: value for name, value in _POSTGRES_TIMEOUTS.items() if name not in address.query}
            address = address.set(drivername="postgresql+psycopg")
        elif address.get_backend_name() == "sqlite" and address.database:
            connect_args = dict(_SQLITE_OPTIONS)
            Path(address.database).parent.mkdir(parents=True, exist_ok=True)
        else:
            raise InvalidInput(
                "invalid_setting", "RULEMINE_DATABASE_URL must look like postgresql://user:password@host/name."
            )
        self.engine = sa.create_engine(
            address,
            connect_args=connect_args,
            pool_pre_ping=self.is_postgres,
            max_overflow=15,
            pool_timeout=10,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        if not self.is_postgres:
            sa.event.listen(self.engine, "connect", _set_up_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Lend a connection, and turn the errors of an outage into `Unavailable`."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError) as error:
            raise unreachable() from error
        except sa.exc.ProgrammingError as error:
            if getattr(error.orig, "sqlstate", None) not in (_UNDEFINED_TABLE, _UNDEFINED_COLUMN):
                raise
            raise not_migrated() from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Open a transaction, which is committed unless the block raises."""
        with self.read() as connection, connection.begin():
            if not self.is_postgres:
                # SQLite cannot wait for the write lock once a transaction has read, so take it first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _set_up_sqlite(connection: Any, record: Any) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def unreachable() -> Unavailable:
    return Unavailable("database_unavailable", "The database cannot be used just now. Try again shortly.")


def not_migrated() -> Unavailable:
    return Unavailable("not_migrated", "The database's tables are not those of this version. Run `rulemine migrate`.")


def upsert(connection: Connection, table: sa.Table) -> Any:
    """Return an insert that takes `on_conflict_...`, for which each database has a class of its own."""
    dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
    return dialect.insert(table)


_id_lock = threading.Lock()
_last_id_microseconds = 0


def new_id(prefix: str) -> str:
    """Return a unique id. Ids sort by age, which gives lists and queues their order."""
    global _last_id_microseconds
    with _id_lock:
        microseconds = max(_last_id_microseconds + 1, time.time_ns() // 1000)
        _last_id_microseconds = microseconds
    return f"{prefix}_{microseconds:014x}{secrets.token_hex(5)}"


def fetch(connection: Connection, query: sa.Select[Any], resource: str, key: str) -> sa.Row[Any]:
    """Return the query's first row. If it has none, raise `NotFound` for that type of resource and that key."""
    row = connection.execute(query).first()
    if row is None:
        raise NotFound(resource, key)
    return row


def as_model(model: type[Model], row: sa.Row[Any]) -> Model:
    """Return the row as a model whose fields are named as its columns are."""
    return model.model_validate(dict(row._mapping))


def delete_if_any(db: Database, table: sa.Table, condition: Condition) -> None:
    """Delete the matching rows. A sweep mostly finds none, so this looks before it takes SQLite's one write lock."""
    with db.read() as connection:
        found = connection.scalar(sa.select(sa.literal(1)).select_from(table).where(condition).limit(1))
    if found:
        with db.write() as connection:
            connection.execute(table.delete().where(condition))


class Listing(NamedTuple, Generic[Entry]):
    """One page of a list."""

    entries: list[Entry]
    next_cursor: str | None  # None on the last page


def newest_first(
    connection: Connection, query: sa.Select[Any], id_column: sa.Column[str], limit: int, cursor: str | None
) -> Listing[sa.Row[Any]]:
    """Return a page of the query's rows. The cursor is the last id of the page before."""
    if cursor:
        looks_like_id = cursor.isascii() and cursor.isprintable() and "_" in cursor
        if not looks_like_id:
            raise bad_cursor(cursor)
        query = query.where(id_column < cursor)
    # One row more than the page shows whether another page follows.
    rows = connection.execute(query.order_by(id_column.desc()).limit(limit + 1)).all()
    entries = list(rows[:limit])
    next_cursor = entries[-1]._mapping[id_column] if len(rows) > limit else None
    return Listing(entries, next_cursor)


def bad_cursor(cursor: str) -> InvalidInput:
    return InvalidInput(
        "invalid_cursor", f"The cursor {quote(cursor)} is not from this query. Pass next_cursor as it came."
    )
