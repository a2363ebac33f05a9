"""Parquet. As in JSON, a struct's fields are named outer.inner, and one column may hold lists of items."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from core.data.formats.sheets import Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, quote


def is_parquet(path: Path, options: ReadOptions) -> bool:
    with path.open("rb") as file:
        start = file.read(4096)
    return start.startswith(b"PAR1") and b"\0" in start  # a header may start with PAR1 too, which is a gene


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    try:
        scan = pl.scan_parquet(path, glob=False).drop("__index_level_0__", strict=False)  # pandas' row numbers
        limits.check_columns(width := len(scan.collect_schema()))
        limits.check_cells(scan.select(pl.len()).collect().item(), width)
        columns = [part for column in scan.collect() for part in flatten_structs(column)]
        frame = pl.DataFrame({str(position): _plain(column) for position, column in enumerate(columns)})
        return Records.of_values([column.name for column in columns], frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(
            "unreadable_file", f"The Parquet file is damaged, or has a column that is no text ({quote(error)})."
        ) from error


def flatten_structs(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from flatten_structs(field.alias(f"{column.name}.{field.name}"))


def _plain(column: pl.Series) -> pl.Series:
    """Spelled as a CSV file would have it."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        # pandas keeps whole numbers with gaps as floats.
        return column.cast(pl.Int64) if ((column == column.floor()) & (column.abs() < 2**53)).all() else column
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if column.dtype == pl.Duration:
        return _plain(column.dt.total_microseconds() / 1e6)
    return column.arr.to_list() if column.dtype == pl.Array else column
