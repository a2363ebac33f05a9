"""What went wrong with the database or the disk, as an error that names the cause."""

import errno
import logging
import os
import sqlite3
import time

import psycopg
import sqlalchemy as sa

from core.errors import RulemineError

LOG_SECONDS = 10  # the shortest time between two lines about the same cause
_FULL_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_logged_at: dict[str, float] = {}
log = logging.getLogger("rulemine.database")


class Unavailable(RulemineError):
    """The database cannot be used just now."""


class DiskFull(Unavailable):
    CODE = "disk_full"

    def __init__(self, disk: str) -> None:
        super().__init__(self.CODE, f"The disk of {disk} is full, or refuses writes. The operator must free space.")


def unreachable() -> Unavailable:
    return Unavailable("database_unavailable", "The database cannot be used just now. Try again shortly.")


def not_migrated() -> Unavailable:
    return Unavailable("not_migrated", "The database's tables are not those of this version. Run `rulemine migrate`.")


def _forbidden() -> Unavailable:
    return Unavailable(
        "database_forbidden",
        "rulemine may not use the database. Its Postgres role needs the right to create and change tables, and an "
        "SQLite file and its folder must be writable.",
    )


def _damaged() -> Unavailable:
    return Unavailable("database_damaged", "The database is damaged, or the file is no database. Restore a backup.")


def explain(error: BaseException) -> Unavailable | None:
    """Return the error to raise for a fault of the database, and log its cause. A fault of our own gives None."""
    # SQLAlchemy wraps the driver's errors, but not those of a COPY, which goes to the driver directly.
    cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
    if isinstance(cause, sqlite3.Error):
        return _logged(_explain_sqlite(cause), getattr(cause, "sqlite_errorname", type(cause).__name__))
    if isinstance(cause, psycopg.Error):
        return _logged(_explain_postgres(cause), f"{type(cause).__name__}, SQLSTATE {cause.sqlstate}")
    if isinstance(cause, sa.exc.TimeoutError):
        return _logged(unreachable(), "no connection was free")
    return None


def _explain_sqlite(error: sqlite3.Error) -> Unavailable | None:
    name = getattr(error, "sqlite_errorname", "")
    if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
        return DiskFull("the database")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return _damaged()
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        return _forbidden()
    if str(error).startswith(("no such table", "no such column")):
        return not_migrated()
    return unreachable() if isinstance(error, sqlite3.OperationalError) else None


def _explain_postgres(error: psycopg.Error) -> Unavailable | None:
    match error:
        case psycopg.errors.DiskFull():
            return DiskFull("the database")
        case psycopg.errors.UndefinedTable() | psycopg.errors.UndefinedColumn():
            return not_migrated()
        case psycopg.errors.InsufficientPrivilege() | psycopg.errors.InvalidSchemaName():
            return _forbidden()
        case psycopg.errors.DataCorrupted() | psycopg.errors.IndexCorrupted():
            return _damaged()
        case psycopg.OperationalError() | psycopg.InterfaceError() | psycopg.InternalError():
            return unreachable()
    return None


def explain_full_disk(error: BaseException) -> DiskFull | None:
    """Return the error to raise if this one came from a temporary file that found no space, and log that."""
    for number in _FULL_DISK_ERRORS:
        # polars and XlsxWriter pass on only the system's words for it.
        if os.strerror(number) in str(error):
            fault = DiskFull("temporary files")
            _logged(fault, errno.errorcode[number])
            return fault
    return None


def _logged(fault: Unavailable | None, cause: str) -> Unavailable | None:
    """The cause is a code and not the driver's message, which may quote the data."""
    if fault and time.monotonic() > _logged_at.get(cause, -LOG_SECONDS) + LOG_SECONDS:
        _logged_at[cause] = time.monotonic()
        log.error("%s (%s: %s)", fault.detail, fault.code, cause)
    return fault
