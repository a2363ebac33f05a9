"""Parquet. As in JSON, a struct's fields are named outer.inner, and a column may hold lists of items or of structs."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from core.data.formats.line_items import ListField, records_of
from core.data.formats.sheets import MAX_EXACT_INTEGER, Records
from core.data.formats.typed_columns import spell_bytes, to_basic_type
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, quote, quote_list
from core.model import Notices

_SAMPLE_BYTES = 4096
_PANDAS_ROW_NUMBERS = "__index_level_0__"
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
# How polars tells a type that it cannot decode, such as a decimal of over 38 digits, from damage.
_UNSUPPORTED_TYPE = re.compile("not (yet )?(supported|implemented)|precision must be", re.IGNORECASE)
_ANY_ZONE_VARIABLE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_ANY_ZONE_LOCK = threading.Lock()


def is_parquet(path: Path, options: ReadOptions) -> bool:
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    # PAR1 is also the name of a gene, so a CSV file may start with it. But text has no NUL byte.
    return start.startswith(b"PAR1") and b"\0" in start


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    left_out: list[str] = []
    try:
        with _any_time_zone():
            columns = _load_columns(path, limits, left_out)
            fields = [field for column in columns for field in _fields(column, left_out)]
    except (*_POLARS_ERRORS, OSError) as error:
        raise InvalidInput("unreadable_file", f"The Parquet file is damaged or cut short ({quote(error)}).") from error
    if left_out and not fields:
        raise InvalidInput(
            "unreadable_file", f"No column has a type that can be read. Save {quote_list(left_out)} as text."
        )
    notices = Notices()
    detail = "These columns have a type that cannot be read, and were left out. To keep one, save it as text."
    notices.add("unreadable_columns", detail, len(left_out), left_out)
    return records_of(fields, options, limits, notices)


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """Let polars load a zone that it does not know, such as +05:30. Times are stored in UTC, so none is needed.

    Its only switch for this is an environment variable, which is put back for the sake of the caller's own frames.
    """
    with _ANY_ZONE_LOCK:
        value_before = os.environ.get(_ANY_ZONE_VARIABLE)
        os.environ[_ANY_ZONE_VARIABLE] = "1"
        try:
            yield
        finally:
            if value_before is None:
                del os.environ[_ANY_ZONE_VARIABLE]
            else:
                os.environ[_ANY_ZONE_VARIABLE] = value_before


def _load_columns(path: Path, limits: ReadLimits, left_out: list[str]) -> list[pl.Series]:
    """Load the columns, and append to `left_out` the names of those whose type polars cannot decode."""
    scan = pl.scan_parquet(path, glob=False).drop(_PANDAS_ROW_NUMBERS, strict=False)
    names = scan.collect_schema().names()
    limits.check_columns(len(names))
    limits.check_cells(scan.select(pl.len()).collect().item(), len(names))
    columns = _collect(scan)
    if columns is not None:
        return columns
    columns = []
    for position, name in enumerate(names):
        alone = _collect(scan.select(pl.nth(position)))
        if alone is None:
            left_out.append(name)
        else:
            columns.extend(alone)
    return columns


def _collect(scan: pl.LazyFrame) -> list[pl.Series] | None:
    """Return the columns, or None if polars cannot decode the type of one."""
    try:
        return scan.collect().get_columns()
    except _POLARS_ERRORS as error:
        if _UNSUPPORTED_TYPE.search(str(error)):
            return None
        raise


def _fields(column: pl.Series, left_out: list[str]) -> Iterator[pl.Series | ListField]:
    """Yield a column's fields as text. The names of those that have no spelling are appended to `left_out`."""
    for field in flatten_structs(column):
        if field.dtype in (pl.List, pl.Array):
            yield _list_field(field, left_out)
        elif (texts := _as_text(field)) is not None:
            yield texts
        else:
            left_out.append(field.name)


def _list_field(column: pl.Series, left_out: list[str]) -> ListField:
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = lists.list.len().fill_null(1).clip(lower_bound=1).to_numpy().astype(np.int64)
    entries = lists.explode(empty_as_null=True, keep_nulls=True)
    fields = list(_fields(entries, left_out))
    columns = [field for field in fields if isinstance(field, pl.Series)]
    nested_names = [field.name for field in fields if isinstance(field, ListField)]
    return ListField(column.name, lengths, columns, nested_names)


def flatten_structs(column: pl.Series) -> Iterator[pl.Series]:
    """Yield the column, or each field of a struct under the name outer.inner."""
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from flatten_structs(field.alias(f"{column.name}.{field.name}"))


def _as_text(column: pl.Series) -> pl.Series | None:
    """Spell a column as a CSV file would, or return None if its type has no such spelling."""
    column = to_basic_type(column)
    dtype = column.dtype
    if dtype.is_nested() or isinstance(dtype, pl.BaseExtension):
        return None
    if dtype == pl.Binary:
        return _bytes_as_text(column)
    if dtype.is_float():
        column = column.fill_nan(None)
        # pandas stores whole numbers as floats if some are missing.
        is_whole = (column == column.floor()) & (column.abs() < MAX_EXACT_INTEGER)
        if is_whole.all():
            column = column.cast(pl.Int64)
    elif isinstance(dtype, pl.Datetime):
        in_utc = column.to_physical().cast(pl.Datetime(dtype.time_unit))
        return in_utc.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return column.cast(pl.String)


def _bytes_as_text(column: pl.Series) -> pl.Series | None:
    distinct = column.drop_nulls().unique()
    try:
        texts = [spell_bytes(value) for value in distinct]
    except UnicodeDecodeError:
        return None
    if any("\0" in text for text in texts):
        return None
    if not texts:
        return column.cast(pl.String)
    return column.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
