"""Frames, arrays, sparse matrices and Python lists, handed on in the same forms as the contents of a file."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from core.data.formats import pandas_frames
from core.data.formats.json_text import flatten_object
from core.data.formats.pandas_frames import is_pandas
from core.data.formats.parquet import flatten_structs
from core.data.formats.sheets import (
    EncodedColumn,
    Grid,
    Records,
    SparseColumns,
    SparseRecords,
    nested_columns_error,
    row_number_name,
)
from core.data.formats.typed_columns import (
    NOMINAL,
    ListColumn,
    encode_array,
    encode_lists,
    encode_objects,
    encode_series,
    is_missing,
)
from core.data.options import ReadLimits, ReadOptions
from core.data.table import NameIndex, with_default_names
from core.errors import InvalidInput, quote
from core.kernels import Array

# Messages number a frame's rows as its CSV file would, where the header is row 1.
_FIRST_ROW = 2
_ACCEPTED = (
    "Give a polars or pandas frame, lists of items, a list of dicts, a SciPy sparse matrix or a 2-d NumPy array."
)

NamedColumns = Sequence[tuple[str, Any]]  # a column is a polars or pandas series, a NumPy array or a list


class ColumnsByName(dict[str, Any]):
    """Columns of one length, for a caller that has taken a frame or an array apart."""


def open_in_memory(data: Any, options: ReadOptions, limits: ReadLimits) -> Grid | Records | SparseRecords:
    """Encode the user's data, which is left as it is."""
    _refuse_file_options(options)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        series = [field for column in data for field in flatten_structs(column)]
        return _open_columns([(column.name, column) for column in series], options, limits)
    if is_pandas(data, "DataFrame"):
        return _open_columns(pandas_frames.named_columns(data), options, limits)
    if isinstance(data, ColumnsByName):
        return _open_columns(list(data.items()), options, limits)
    scipy_sparse = sys.modules.get("scipy.sparse")
    if scipy_sparse is not None and scipy_sparse.issparse(data):
        return _open_sparse_matrix(data, options)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        matrix = np.asarray(data) if isinstance(data, np.matrix) else data
        return _open_columns([(f"x{i}", matrix[:, i]) for i in range(matrix.shape[1])], options, limits)
    if isinstance(data, pl.Series) and data.dtype in (pl.List, pl.Array):
        lists = encode_series(data)
        assert isinstance(lists, ListColumn)
        return Grid.of_encoded(lists.lengths, lists.items)
    return _open_rows(data, options, limits)


def _refuse_file_options(options: ReadOptions) -> None:
    is_given = {
        "delimiter": options.delimiter is not None,
        "encoding": options.encoding != ReadOptions().encoding,
        "sheet": options.sheet is not None,
        "skip_rows": options.skip_rows is not None,
        "header_rows": options.header_rows is not None,
        "quoting": options.quoting != ReadOptions().quoting,
    }
    for option, given in is_given.items():
        if given:
            raise InvalidInput(
                "invalid_parameter", f"`{option}` is for files, and has no meaning for data in memory. Leave it out."
            )


def _open_rows(data: Any, options: ReadOptions, limits: ReadLimits) -> Grid | Records | SparseRecords:
    """Open an iterable of baskets, or of dicts."""
    is_scalar_array = isinstance(data, np.ndarray) and data.ndim == 0
    if isinstance(data, str | bytes | os.PathLike | Mapping) or is_scalar_array or not isinstance(data, Iterable):
        raise InvalidInput("invalid_parameter", f"A value of type {type(data).__name__} cannot be read. {_ACCEPTED}")
    rows = list(data)
    if not rows:
        raise _no_rows_error()
    row_types = set(map(type, rows))
    if all(issubclass(row_type, Mapping) for row_type in row_types):
        records = [flatten_object({str(name): value for name, value in row.items()}) for row in rows]
        names = list(dict.fromkeys(name for record in records for name in record))
        limits.check_columns(len(names))
        limits.check_cells(len(records), len(names))
        columns = [(name, [record.get(name) for record in records]) for name in names]
        return _open_columns(columns, options, limits)
    baskets = rows if row_types <= {list, tuple, set, frozenset} else list(_checked_baskets(rows))
    lists = encode_lists(baskets)
    return Grid.of_encoded(lists.lengths, lists.items)


def _checked_baskets(rows: list[Any]) -> Iterator[Collection[Any]]:
    for number, row in enumerate(rows, 1):
        if is_missing(row):
            yield [None]
        elif isinstance(row, str | bytes):
            raise InvalidInput(
                "invalid_basket",
                f"Basket {number} is the text {quote(row)}. Give each basket as a list of items, such as "
                "['tea', 'jam'].",
            )
        elif isinstance(row, Mapping) or not isinstance(row, Iterable):
            raise InvalidInput("invalid_basket", f"Basket {number} is {quote(row)}, not a list of items. {_ACCEPTED}")
        else:
            yield list(row)


def _no_rows_error() -> InvalidInput:
    return InvalidInput("empty_file", "The data has no rows, or no columns.")


def _open_columns(columns: NamedColumns, options: ReadOptions, limits: ReadLimits) -> Records | SparseRecords:
    n_rows = len(columns[0][1]) if columns else 0
    if not n_rows:
        raise _no_rows_error()
    if options.layout == "one_hot" and not options.missing:
        sparse = _open_one_hot_columns(columns, n_rows, options)
        if sparse is not None:
            return sparse
    limits.check_columns(len(columns))
    limits.check_cells(n_rows, len(columns))
    return _records(columns)


def _encode(column: Any) -> EncodedColumn | ListColumn:
    if isinstance(column, pl.Series):
        return encode_series(column)
    if isinstance(column, np.ndarray):
        return encode_array(column)
    if isinstance(column, list):
        return encode_objects(column)
    return pandas_frames.encode_pandas_series(column)


def _records(columns: NamedColumns) -> Records:
    """Encode the columns. As in JSON and Parquet, one column may hold lists, and then each item becomes a line."""
    names = [name for name, _ in columns]
    encoded = [_encode(column) for _, column in columns]
    flat = [column for column in encoded if isinstance(column, EncodedColumn)]
    if len(flat) == len(encoded):
        return Records.of_encoded(names, flat, _FIRST_ROW)
    lists = [(name, column) for name, column in zip(names, encoded, strict=True) if isinstance(column, ListColumn)]
    if len(lists) > 1:
        raise nested_columns_error([name for name, _ in lists])

    item_name, baskets = lists[0]
    baskets = _with_blank_for_empty(baskets)
    n_rows = len(baskets.lengths)
    row_of_line = np.repeat(np.arange(n_rows, dtype=np.int32), baskets.lengths)
    row_numbers = pl.Series(np.arange(1, n_rows + 1)).cast(pl.String)
    line_columns = [EncodedColumn(row_of_line, row_numbers, NOMINAL)]
    for column in encoded:
        if isinstance(column, ListColumn):
            line_columns.append(baskets.items)
        else:
            line_columns.append(replace(column, codes=column.codes[row_of_line]))
    basket_name = row_number_name(names)
    records = Records.of_encoded([basket_name, *names], line_columns, first_row=1)
    return replace(records, lines=(basket_name, item_name))


def _with_blank_for_empty(column: ListColumn) -> ListColumn:
    """Give each empty list one missing item, so that its record has a line and is reported when that is left out."""
    is_empty = column.lengths == 0
    if not is_empty.any():
        return column
    codes = np.insert(column.items.codes, np.cumsum(column.lengths)[is_empty], -1)
    return ListColumn(np.maximum(column.lengths, 1), replace(column.items, codes=codes))


def _id_and_weight_positions(names: NameIndex, options: ReadOptions) -> list[int]:
    """The columns of a one-hot table that are no items."""
    positions = {names.find(name, "basket_column") for name in options.basket_columns}
    if options.weight_column is not None:
        positions.add(names.find(options.weight_column, "weight_column"))
    return sorted(positions)


def _ignored_positions(names: list[str], options: ReadOptions) -> list[int]:
    index = NameIndex(with_default_names(names))
    return sorted(index.find_all(options.ignore_columns, "ignore_columns"))


def _open_one_hot_columns(columns: NamedColumns, n_rows: int, options: ReadOptions) -> SparseRecords | None:
    """Take only the entries other than zero, if every item's column is boolean or sparse. Otherwise return None."""
    names = [name for name, _ in columns]
    other_positions = _id_and_weight_positions(NameIndex(names), options)
    ignored = _ignored_positions(names, options)
    entries = []
    for position, (_, column) in enumerate(columns):
        if position in other_positions or position in ignored:
            entries.append((np.empty(0, np.int32), np.empty(0)))
            continue
        column_entries = _nonzero_entries(column)
        if column_entries is None:
            return None
        entries.append(column_entries)
    others = _records([columns[position] for position in other_positions])
    return SparseRecords(names, SparseColumns.of_entries(entries, n_rows), others, other_positions, ignored)


def _nonzero_entries(column: Any) -> tuple[Array, Array] | None:
    if is_pandas(column, "Series"):
        return pandas_frames.nonzero_entries(column)
    if isinstance(column, pl.Series) and column.dtype == pl.Boolean and not column.has_nulls():
        rows = column.arg_true().to_numpy()
    elif type(column) is np.ndarray and column.dtype.kind == "b":
        rows = np.flatnonzero(column)
    else:
        return None
    return rows, np.ones(len(rows))


def _open_sparse_matrix(matrix: Any, options: ReadOptions) -> SparseRecords:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InvalidInput("invalid_parameter", "A sparse matrix needs two dimensions, and real numbers or booleans.")
    if options.layout not in (None, "one_hot") or options.item_column:
        raise InvalidInput("invalid_parameter", "A sparse matrix has a column for each item, so its layout is one_hot.")
    n_rows, n_columns = matrix.shape
    if not n_rows or not n_columns:
        raise _no_rows_error()
    by_column = matrix.tocsc(copy=True)
    by_column.sum_duplicates()
    amounts = by_column.data.astype(np.float64)
    if options.missing:
        markers = pl.Series([part.strip() for marker in options.missing for part in marker.split(",")])
        amounts[np.isin(amounts, markers.cast(pl.Float64, strict=False).to_numpy())] = np.nan
    names = [str(position) for position in range(n_columns)]
    other_positions = _id_and_weight_positions(NameIndex(names), options)
    others = _records([(names[i], by_column[:, [i]].toarray().ravel()) for i in other_positions])
    entries = SparseColumns(by_column.indptr, by_column.indices, amounts, n_rows)
    return SparseRecords(names, entries, others, other_positions, _ignored_positions(names, options))
