"""Rows and baskets as the JSON of a request, with each value taken as a local rule set takes it.

This module imports no NumPy, pandas or polars, since an app that only predicts should not wait for them.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from core.errors import InvalidInput, quote

JsonValue = str | int | float | bool | None


def json_rows_or_baskets(data: Any) -> tuple[Literal["rows", "baskets"], list[Any]]:
    """The field of a predict request that the data belongs in, and its value.

    >>> json_rows_or_baskets([{"age": float("nan")}]), json_rows_or_baskets([("tea", None)])
    (('rows', [{'age': None}]), ('baskets', [['tea']]))
    """
    if hasattr(data, "iter_rows"):  # a polars frame
        entries = list(data.iter_rows(named=True))
    elif hasattr(data, "itertuples"):  # a pandas frame
        entries = data.to_dict("records")
    else:
        entries = _as_list(data)

    if entries and _is_basket(entries[0]):
        return "baskets", json_baskets(entries)
    return "rows", [_json_row(row) for row in entries]


def json_baskets(baskets: Iterable[Any]) -> list[list[JsonValue]]:
    return [json_basket(basket) for basket in _as_list(baskets)]


def json_basket(basket: Any) -> list[JsonValue]:
    """The basket's items, without the missing ones."""
    if not _is_basket(basket):
        raise InvalidInput("invalid_basket", f"{quote(basket)} is no basket. Give a list of items.")
    items = map(_json_value, basket)
    return [item for item in items if item is not None]


def _as_list(data: Any) -> list[Any]:
    # A frame yields its columns and a sparse matrix yields matrices, which would both pass for baskets.
    if hasattr(data, "columns") or hasattr(data, "tocsr"):
        raise InvalidInput("invalid_basket", f"A {type(data).__name__} is no list of baskets. Give lists of items.")
    return list(data)


def _is_basket(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _json_row(row: Any) -> dict[str, JsonValue]:
    if not isinstance(row, Mapping):
        raise InvalidInput("invalid_row", f"{quote(row)} is no row. Give a list of dicts, of values by column.")
    return {str(name): _json_value(value) for name, value in row.items()}


def _json_value(value: Any) -> JsonValue:
    """None for a missing value, a number or a bool as Python's own, and anything else, such as a date, as text."""
    if _is_numpy_number(value):
        value = value.item()
    if value is None or str(value) == "<NA>":  # pandas' NA cannot be compared.
        return None
    if value != value:  # NaN and NaT
        return None
    if isinstance(value, float) and math.isinf(value):  # JSON has no infinity.
        return str(value)
    if isinstance(value, int | float | str):
        return value
    return str(value)


def _is_numpy_number(value: Any) -> bool:
    """Whether the value is a NumPy bool, integer or float."""
    return hasattr(value, "dtype") and value.shape == () and value.dtype.kind in "biuf"
