"""Parquet. As in JSON, a struct's fields are named outer.inner, and one column may hold lists of items."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from core.data.formats.sheets import MAX_EXACT_INTEGER, Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, quote

_SAMPLE_BYTES = 4096
_PANDAS_ROW_NUMBERS = "__index_level_0__"


def is_parquet(path: Path, options: ReadOptions) -> bool:
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    # PAR1 is also the name of a gene, so a CSV file may start with it. But text has no NUL byte.
    return start.startswith(b"PAR1") and b"\0" in start


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    try:
        scan = pl.scan_parquet(path, glob=False).drop(_PANDAS_ROW_NUMBERS, strict=False)
        n_columns = len(scan.collect_schema())
        limits.check_columns(n_columns)
        n_rows = scan.select(pl.len()).collect().item()
        limits.check_cells(n_rows, n_columns)
        columns = [field for column in scan.collect() for field in flatten_structs(column)]
        frame = pl.DataFrame({str(position): _as_in_csv(column) for position, column in enumerate(columns)})
        return Records.of_values([column.name for column in columns], frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(
            "unreadable_file", f"The Parquet file is damaged, or has a column that is no text ({quote(error)})."
        ) from error


def flatten_structs(column: pl.Series) -> Iterator[pl.Series]:
    """Yield the column, or each field of a struct under the name outer.inner."""
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from flatten_structs(field.alias(f"{column.name}.{field.name}"))


def _as_in_csv(column: pl.Series) -> pl.Series:
    """Convert a column so that a cast to text spells it as a CSV file would."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        # pandas stores whole numbers as floats if some are missing.
        is_whole = (column == column.floor()) & (column.abs() < MAX_EXACT_INTEGER)
        return column.cast(pl.Int64) if is_whole.all() else column
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if column.dtype == pl.Duration:
        seconds = column.dt.total_microseconds() / 1e6
        return _as_in_csv(seconds)
    if column.dtype == pl.Array:
        return column.arr.to_list()
    return column
