"""Parquet. As in JSON, a struct's fields are named outer.inner, and a column may hold lists of items or of structs."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from pathlib import Path

import numpy as np
import polars as pl

from core.data.formats.batches import rows_per_segment
from core.data.formats.field_batches import FieldSurvey, records_per_segment
from core.data.formats.line_items import Field, ListField, records_of
from core.data.formats.sheets import MAX_EXACT_INTEGER, Declared, Records
from core.data.formats.typed_columns import spell_bytes, to_basic_type
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, quote, quote_list
from core.model import Notices

_SAMPLE_BYTES = 4096
_SAMPLE_RECORDS = 1000
_MAX_BYTES_WITHOUT_SAMPLE = 16 * 2**20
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


@dataclass
class _Findings:
    """What the values show about each field, by its name. It holds for all batches of a file."""

    left_out: dict[str, None] = dataclass_field(default_factory=dict)  # those that have no spelling, in their order
    with_fractions: set[str] = dataclass_field(default_factory=set)  # the floats that are not all whole numbers
    numeric: set[str] = dataclass_field(default_factory=set)  # those that are stored as numbers


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    findings = _Findings()
    with _reading():
        scan, _ = _scan(path, limits)
        fields = _all_fields(_load_columns(scan, findings), findings)
    records = records_of(fields, options, limits, _report_left_out(findings, fields))
    return _with_decimal_points(records, findings)


def read_large(path: Path, scratch: Path, options: ReadOptions, limits: ReadLimits) -> Records | None:
    """Open a file that needs several segments. Return None for a smaller one."""
    findings = _Findings()
    with _reading():
        scan, n_records = _scan(path, limits)
        schema = scan.collect_schema()
        is_nested = any(dtype.is_nested() for dtype in schema.dtypes())
        may_have_lines = is_nested or options.implied_layout == "baskets" or options.item_separator
        may_have_long_cells = path.stat().st_size > _MAX_BYTES_WITHOUT_SAMPLE
        if not may_have_lines and not may_have_long_cells and n_records <= rows_per_segment(limits, len(schema)):
            return None
        first_columns = _load_columns(scan.head(_SAMPLE_RECORDS), findings)
        sample = _all_fields(first_columns, findings)
    batch_size = records_per_segment(sample, options, limits)
    if n_records <= batch_size:
        return None
    scan = scan.drop(set(schema) - {column.name for column in first_columns})

    def batches(scan: pl.LazyFrame = scan) -> Iterator[tuple[list[Field], int]]:
        for start in range(0, n_records, batch_size):
            with _reading():
                fields = _all_fields(scan.slice(start, batch_size).collect().get_columns(), findings)
            yield fields, min(batch_size, n_records - start)

    # How floats and bytes are spelled depends on all their values, and so does the choice among lists.
    varying = [column.name for column in first_columns if _depends_on_values(column)]
    has_lists = any(isinstance(field, ListField) for field in sample)
    if varying:
        for _ in batches(scan.select(pl.selectors.by_name(varying))):
            pass
    survey = FieldSurvey(options, limits)
    sample = _all_fields(first_columns, findings)
    for fields, n_batch_records in batches() if has_lists else [(sample, n_records)]:
        survey.add(fields, n_batch_records)
    records = survey.records(batches, _report_left_out(findings, sample))
    return _with_decimal_points(records, findings)


def _with_decimal_points(records: Records, findings: _Findings) -> Records:
    """Declare that stored numbers were spelled with a point, so that the option `decimal` applies only to text."""
    declared = [Declared(decimal="." if name in findings.numeric else None) for name in records.names]
    return replace(records, declared=declared)


def _depends_on_values(column: pl.Series) -> bool:
    dtype = to_basic_type(column).dtype
    return dtype.is_float() or dtype.is_nested() or dtype == pl.Binary


def _report_left_out(findings: _Findings, fields: list[Field]) -> Notices:
    left_out = list(findings.left_out)
    if left_out and not fields:
        raise InvalidInput(
            "unreadable_file", f"No column has a type that can be read. Save {quote_list(left_out)} as text."
        )
    notices = Notices()
    detail = "These columns have a type that cannot be read, and were left out. To keep one, save it as text."
    notices.add("unreadable_columns", detail, len(left_out), left_out)
    return notices


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with _any_time_zone():
            yield
    except (*_POLARS_ERRORS, OSError) as error:
        raise InvalidInput("unreadable_file", f"The Parquet file is damaged or cut short ({quote(error)}).") from error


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


def _scan(path: Path, limits: ReadLimits) -> tuple[pl.LazyFrame, int]:
    """Return the file's columns, which are not yet loaded, and the number of its rows."""
    scan = pl.scan_parquet(path, glob=False).drop(_PANDAS_ROW_NUMBERS, strict=False)
    n_columns = len(scan.collect_schema())
    limits.check_columns(n_columns)
    n_rows = scan.select(pl.len()).collect().item()
    limits.check_cells(n_rows, n_columns)
    return scan, n_rows


def _load_columns(scan: pl.LazyFrame, findings: _Findings) -> list[pl.Series]:
    """Load the columns, but for those whose type polars cannot decode."""
    columns = _collect(scan)
    if columns is not None:
        return columns
    columns = []
    for position, name in enumerate(scan.collect_schema()):
        alone = _collect(scan.select(pl.nth(position)))
        if alone is None:
            findings.left_out[name] = None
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


def _all_fields(columns: list[pl.Series], findings: _Findings) -> list[Field]:
    return [field for column in columns for field in _fields(column, findings)]


def _fields(column: pl.Series, findings: _Findings) -> Iterator[Field]:
    """Yield a column's fields as text, but for those that have no spelling."""
    for field in flatten_structs(column):
        if field.dtype in (pl.List, pl.Array):
            yield _list_field(field, findings)
        elif field.name not in findings.left_out and (texts := _as_text(field, findings)) is not None:
            yield texts
        else:
            findings.left_out[field.name] = None


def _list_field(column: pl.Series, findings: _Findings) -> ListField:
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = lists.list.len().fill_null(1).clip(lower_bound=1).to_numpy().astype(np.int64)
    entries = lists.explode(empty_as_null=True, keep_nulls=True)
    fields = list(_fields(entries, findings))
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


def _as_text(column: pl.Series, findings: _Findings) -> pl.Series | None:
    """Spell a column as a CSV file would, or return None if its type has no such spelling."""
    column = to_basic_type(column)
    dtype = column.dtype
    if dtype.is_nested() or isinstance(dtype, pl.BaseExtension):
        return None
    if dtype == pl.Binary:
        return _bytes_as_text(column)
    if dtype.is_numeric():
        findings.numeric.add(column.name)
    if dtype.is_float():
        column = column.fill_nan(None)
        # pandas stores whole numbers as floats if some are missing.
        is_whole = (column == column.floor()) & (column.abs() < MAX_EXACT_INTEGER)
        if not is_whole.all():
            findings.with_fractions.add(column.name)
        if column.name not in findings.with_fractions:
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
