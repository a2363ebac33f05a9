"""Connections, transactions, the database's clock, ids, and helpers for queries."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from core.errors import InvalidInput, NotFound
from core.model import OutputModel
from core.store import isolation
from core.store.faults import DiskFull, Unavailable, explain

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
SQLITE_WAIT_SECONDS = 30  # for the write lock
_SQLITE_OPTIONS = {
    "timeout": SQLITE_WAIT_SECONDS,
    "isolation_level": None,  # `Database.write` begins its transactions itself
}
_SQLITE_PRAGMAS = ("journal_mode = WAL", "foreign_keys = ON", f"journal_size_limit = {64 << 20}")
MAX_WAITING_WRITERS = 100  # of one process, for SQLite's lock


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


@dataclass
class FullDisk:
    """The last time that a write found no space."""

    fault: DiskFull | None = None
    seen_at: float = 0

    def record(self, fault: DiskFull) -> None:
        self.fault = fault
        self.seen_at = time.monotonic()


class _WriteQueue:
    """SQLite has one writer at a time. The others wait here without a connection, so that readers still get one."""

    def __init__(self) -> None:
        self._waiting_slots = threading.Semaphore(MAX_WAITING_WRITERS)
        self._lock = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._waiting_slots.acquire(blocking=False):
            raise _busy()
        has_turn = self._lock.acquire(timeout=SQLITE_WAIT_SECONDS)
        self._waiting_slots.release()
        if not has_turn:
            raise _busy()
        try:
            yield
        finally:
            self._lock.release()


def _busy() -> Unavailable:
    return Unavailable("database_unavailable", "Too many writers are waiting for the database. Try again shortly.")


class Database:
    """A pool of connections to Postgres or SQLite."""

    def __init__(self, url: str) -> None:
        address, connect_args = _parse_url(url)
        self.is_postgres = address.get_backend_name() == "postgresql"
        self.folder = None if self.is_postgres else _make_folder(Path(address.database or "").parent)
        self.workspace: str | None = None
        self.full_disk = FullDisk()
        self._write_queue = _WriteQueue()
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
        sa.event.listen(self.engine, "before_execute", isolation.restrict, retval=True)
        if not self.is_postgres:
            sa.event.listen(self.engine, "connect", _set_up_sqlite)

    def for_workspace(self, workspace: str) -> "Database":
        """Return the same database as that workspace sees it. The two share their connections."""
        restricted = copy(self)
        restricted.workspace = workspace
        return restricted

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Lend a connection, and turn the errors of an outage into `Unavailable`."""
        try:
            with self.engine.connect() as connection:
                yield connection.execution_options(**{isolation.OPTION: self.workspace})
        except Exception as error:
            fault = explain(error)
            if fault is None:
                raise
            if isinstance(fault, DiskFull):
                self.full_disk.record(fault)
            raise fault from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Open a transaction, which is committed unless the block raises."""
        turn = nullcontext() if self.is_postgres else self._write_queue.turn()
        with turn, self.read() as connection, connection.begin():
            if self.is_postgres:
                # A process that freezes here must not keep its locks from the others for ever.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")
            else:
                # SQLite cannot wait for the write lock once a transaction has read, so take it first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _parse_url(url: str) -> tuple[sa.URL, dict[str, Any]]:
    """Return the database's address, and the options of its driver."""
    with suppress(sa.exc.ArgumentError, ValueError, psycopg.ProgrammingError):
        address = sa.make_url(url)
        if address.get_backend_name() == "sqlite" and address.database:
            return address, dict(_SQLITE_OPTIONS)
        if address.get_backend_name() in ("postgres", "postgresql"):
            psycopg.conninfo.make_conninfo(**dict.fromkeys(address.query, ""))  # raises for an unknown option
            options: dict[str, Any] = {
                name: value for name, value in _POSTGRES_TIMEOUTS.items() if name not in address.query
            }
            # Behind PgBouncer, the next transaction may get a connection on which nothing was prepared.
            options["prepare_threshold"] = None
            return address.set(drivername="postgresql+psycopg"), options
    raise InvalidInput(
        "invalid_setting",
        "RULEMINE_DATABASE_URL must look like postgresql://user:password@host/name, with only libpq's options.",
    )


def _make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        detail = f"The database's folder {folder} cannot be made: {error.strerror}. Choose another --data-dir."
        raise InvalidInput("invalid_setting", detail) from None
    return folder


def _set_up_sqlite(connection: Any, record: Any) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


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
    """Return the row as a model whose fields are named as its columns are. A null leaves a field's default."""
    fields = model.model_fields
    values = {name: value for name, value in row._mapping.items() if name in fields}
    return model.model_validate(
        {name: value for name, value in values.items() if value is not None or fields[name].is_required()}
    )


def finds_any(db: Database, query: sa.Select[Any]) -> bool:
    """Return whether the query has a row. A sweep mostly has nothing to do, and this does not take the write lock."""
    with db.read() as connection:
        return connection.execute(query.limit(1)).first() is not None


def delete_if_any(db: Database, table: sa.Table, condition: Condition) -> None:
    """Delete the matching rows, in a transaction that is opened only if there are some."""
    if finds_any(db, sa.select(sa.literal(1)).select_from(table).where(condition)):
        with db.write() as connection:
            connection.execute(table.delete().where(condition))
