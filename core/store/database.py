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

Entry = TypeVar("Entry")
Connection = sa.Connection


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
    return "((julianday('now') - 2440587.5) * 86400.0)"


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            address = sa.URL.create("unknown")
        self.is_postgres = address.get_backend_name() in ("postgres", "postgresql")
        options: dict[str, Any] = {"timeout": 30, "isolation_level": None}
        if self.is_postgres:
            # Without these a database that is gone from the network blocks a request for minutes.
            patience = {
                "connect_timeout": 2,
                "tcp_user_timeout": 10_000,
                "keepalives_idle": 5,
                "keepalives_interval": 2,
            }
            options = {name: value for name, value in patience.items() if name not in address.query}
            address = address.set(drivername="postgresql+psycopg")
        elif address.get_backend_name() == "sqlite" and address.database:
            Path(address.database).parent.mkdir(parents=True, exist_ok=True)
        else:
            raise InvalidInput(
                "invalid_setting", "RULEMINE_DATABASE_URL must look like postgresql://user:password@host/name."
            )
        self.engine = sa.create_engine(
            address,
            connect_args=options,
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
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError) as error:
            raise unreachable() from error
        except sa.exc.ProgrammingError as error:
            if getattr(error.orig, "sqlstate", None) not in ("42P01", "42703"):  # no such table, or column
                raise
            raise not_migrated() from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed unless the block raises."""
        with self.read() as connection, connection.begin():
            if not self.is_postgres:
                # SQLite cannot wait for the write lock once a transaction has read, so take it first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _set_up_sqlite(connection: Any, record: Any) -> None:
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")


def unreachable() -> Unavailable:
    return Unavailable("database_unavailable", "The database cannot be used just now. Try again shortly.")


def upsert(connection: Connection, table: sa.Table) -> Any:
    """An insert that takes `on_conflict_...`, which each database has a class of its own for."""
    return (postgresql if connection.dialect.name == "postgresql" else sqlite).insert(table)


def not_migrated() -> Unavailable:
    return Unavailable("not_migrated", "The database's tables are not those of this version. Run `rulemine migrate`.")


_id_lock = threading.Lock()
_last_tick = 0


def new_id(prefix: str) -> str:
    """Ids sort by age, which gives lists and queues their order."""
    global _last_tick
    with _id_lock:
        _last_tick = tick = max(_last_tick + 1, time.time_ns() // 1000)
    return f"{prefix}_{tick:014x}{secrets.token_hex(5)}"


def fetch(connection: Connection, query: sa.Select[Any], what: str, key: str) -> sa.Row[Any]:
    row = connection.execute(query).first()
    if row is None:
        raise NotFound(what, key)
    return row


def delete_if_any(db: Database, table: sa.Table, *conditions: Any) -> None:
    """For sweeps, which mostly find nothing, and should not take SQLite's one write lock to learn that."""
    with db.read() as connection:
        found = connection.scalar(sa.select(sa.literal(1)).select_from(table).where(*conditions).limit(1))
    if found:
        with db.write() as connection:
            connection.execute(table.delete().where(*conditions))


class Listing(NamedTuple, Generic[Entry]):
    entries: list[Entry]
    next_cursor: str | None


def newest_first(
    connection: Connection, query: sa.Select[Any], key: sa.Column[str], limit: int, cursor: str | None
) -> Listing[sa.Row[Any]]:
    if cursor and not (cursor.isascii() and cursor.isprintable() and "_" in cursor):
        raise bad_cursor(cursor)
    rows = connection.execute(
        query.where(key < cursor if cursor else sa.true()).order_by(key.desc()).limit(limit + 1)
    ).all()
    return Listing(list(rows[:limit]), rows[limit - 1]._mapping[key] if len(rows) > limit else None)


def bad_cursor(cursor: str) -> InvalidInput:
    return InvalidInput(
        "invalid_cursor", f"The cursor {quote(cursor)} is not from this query. Pass next_cursor as it came."
    )
