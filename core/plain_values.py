"""Converting Python values to the types that a JSON request holds, so that the library and the API answer alike.

This module imports no NumPy, pandas or polars, since an app that only calls a server should not wait for them.
"""

import math
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from core.errors import InvalidInput, quote

PlainValue = str | int | float | bool | None


def is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def builtin_scalar(value: Any) -> Any:
    """Convert a date, a duration, bytes or a NumPy scalar as reading a frame does. Any other value stays as it is."""
    if isinstance(value, date):
        return str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    is_numpy_scalar = hasattr(value, "dtype") and value.shape == ()
    if not is_numpy_scalar:
        return value
    if value.dtype.kind == "f":
        return float(str(value))  # by its spelling, or the float32 0.1 would become 0.10000000149
    if value.dtype.kind == "m":  # a duration
        return value.astype("timedelta64[us]").item().total_seconds()
    return value.item() if value.dtype.kind in "biu" else str(value)  # b, i and u are booleans and integers


def plain_parameter(value: Any) -> Any:
    """A job's parameter as a request would hold it. Users take values from frames, so NumPy's types are common."""
    if isinstance(value, Mapping):
        return {str(name): plain_parameter(entry) for name, entry in value.items()}
    if is_collection(value):
        return [plain_parameter(entry) for entry in value]
    return builtin_scalar(value)


def plain_value(value: Any) -> PlainValue:
    """Convert a cell or an item. A missing one becomes None, and any other a number, a bool or text."""
    if is_collection(value):
        return str(value)
    if value is None or str(value) == "<NA>":  # pandas' NA cannot be compared
        return None
    if value != value:  # NaN and NaT
        return None
    value = builtin_scalar(value)
    if isinstance(value, float) and math.isinf(value):  # JSON has no infinity
        return str(value)
    return value if isinstance(value, int | float | str) else str(value)


def records_of(data: Any) -> list[Any]:
    """A polars or pandas frame's rows as dicts, or the entries of any other iterable."""
    # Columns of floats are taken as arrays, since a frame's own rows would widen a float32.
    if hasattr(data, "get_columns"):  # polars
        columns = [column.to_numpy() if column.dtype.is_float() else column.to_list() for column in data]
    elif hasattr(data, "iloc") and hasattr(data, "columns"):  # pandas
        columns = [column.array for _, column in data.items()]
    else:
        return _as_list(data)
    names = list(data.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def plain_rows(rows: Any) -> list[dict[str, PlainValue]]:
    """
    >>> plain_rows([{"age": float("nan"), "job": "clerk"}])
    [{'age': None, 'job': 'clerk'}]
    """
    return [_plain_row(row) for row in records_of(rows)]


def _plain_row(row: Any) -> dict[str, PlainValue]:
    if not isinstance(row, Mapping):
        raise InvalidInput("invalid_row", f"{quote(row)} is no row. Give a list of dicts, of values by column.")
    return {str(name): plain_value(value) for name, value in row.items()}


def plain_baskets(baskets: Any) -> list[list[str | int | float | bool]]:
    return [plain_basket(basket) for basket in _as_list(baskets)]


def plain_basket(basket: Any) -> list[str | int | float | bool]:
    """The basket's items, without the missing ones."""
    if not is_collection(basket):
        raise InvalidInput("invalid_basket", f"{quote(basket)} is no basket. Give a list of items.")
    items = map(plain_value, basket)
    return [item for item in items if item is not None]


def _as_list(data: Any) -> list[Any]:
    # A frame yields its columns and a SciPy matrix yields matrices, which would both pass for baskets.
    if hasattr(data, "columns") or hasattr(data, "tocsr"):
        raise InvalidInput("invalid_basket", f"A {type(data).__name__} is no list of baskets. Give lists of items.")
    return list(data)
