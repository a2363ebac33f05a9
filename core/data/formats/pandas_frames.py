"""The columns of a pandas frame. This module imports neither pandas nor pyarrow, since a user may not have them."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.formats.sheets import EncodedColumn
from core.data.formats.typed_columns import DATES, NOMINAL, TEXT, ListColumn, encode_array, encode_objects
from core.kernels import Array


def is_pandas(data: object, class_name: str) -> bool:
    """Whether the data is an instance of the pandas class with this name."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, vars(pandas)[class_name])


def named_columns(frame: Any) -> list[tuple[str, Any]]:
    """Each column with its name as text. A level of the index is a column only if it has a name of its own."""
    columns = []
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            columns.append((str(name), frame.index.get_level_values(level).to_series()))
    for name, series in frame.items():
        # The levels of a MultiIndex are named outer.inner, as a struct's fields are.
        parts = name if isinstance(name, tuple) else (name,)
        columns.append((".".join(str(part) for part in parts if part != ""), series))
    return columns


def encode_pandas_series(series: Any) -> EncodedColumn | ListColumn:
    dtype = series.dtype
    if is_pandas(dtype, "SparseDtype"):
        return encode_array(np.asarray(series))
    if isinstance(dtype, np.dtype) and dtype.kind != "M":
        return encode_array(series.to_numpy())
    if dtype.type is list:
        return encode_objects(series.tolist())

    # What is left are dates and pandas' extension types, whose missing values only pandas knows.
    try:
        codes, distinct = series.array.factorize()
    except NotImplementedError:  # Arrow cannot factorize some of its types, such as UUIDs and structs
        return encode_objects(series.tolist())
    codes = codes.astype(np.int32)
    if dtype.kind == "M":
        texts = sys.modules["pandas"].Series(distinct).astype(str).tolist()
        return EncodedColumn(codes, pl.Series(texts, dtype=pl.String), DATES)
    if dtype.type is str:
        texts = distinct.to_numpy(object).tolist()
        return EncodedColumn(codes, pl.Series(texts, dtype=pl.String), TEXT)
    values = encode_array(np.asarray(distinct))
    if isinstance(values, ListColumn):
        return encode_objects(series.tolist())
    column = replace(values, codes=recode(codes, values.codes))
    return replace(column, declared=NOMINAL) if is_pandas(dtype, "CategoricalDtype") else column


def nonzero_entries(series: Any) -> tuple[Array, Array] | None:
    """The rows and values of a boolean or sparse column's entries other than zero, or None for any other column."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "b":
        rows = np.flatnonzero(series.to_numpy())
        return rows, np.ones(len(rows))
    if not is_pandas(dtype, "SparseDtype") or dtype.kind not in "biuf":
        return None
    stored = series.array
    if stored.fill_value is sys.modules["pandas"].NA or stored.fill_value != 0:
        return None
    return stored.sp_index.to_int_index().indices, stored.sp_values
