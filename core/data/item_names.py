"""Turning the items of `Baskets.from_lists`, which may be any hashable objects, into a polars column."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

_NUMPY_SCALARS = (np.number, np.bool_)
_POLARS_SCALARS = (int, float, str, bytes, date, time, timedelta, Decimal, type(None))
# A column of nothing but nulls has no useful type, and Arrow has no integers of 128 bits.
_UNUSABLE_DTYPES = (pl.Null, pl.Object, pl.Int128, pl.UInt128)


def names_to_series(names: Sequence[Any]) -> pl.Series:
    """Return the names in a column of their own type if polars has one that holds them all, and otherwise as text.

    >>> names_to_series([7, 12]).to_list()
    [7, 12]
    >>> names_to_series([7, "7", ("size", 2), None]).to_list()
    ['7 (int)', '7', "('size', 2)", None]
    """
    plain_names = [name.item() if isinstance(name, _NUMPY_SCALARS) else name for name in names]
    typed = _typed_series(plain_names)
    return _text_series(plain_names) if typed is None else typed


def _typed_series(names: list[Any]) -> pl.Series | None:
    """Return the column that polars infers, or None if it would change a name."""
    name_types = set(map(type, names))
    if not all(issubclass(name_type, _POLARS_SCALARS) for name_type in name_types):
        return None
    if Decimal in name_types and any(isinstance(name, Decimal) and not name.is_finite() for name in names):
        return None  # polars panics on these
    try:
        series = pl.Series(names, strict=False)
        if series.dtype in _UNUSABLE_DTYPES:
            return None
        stored = series.to_list()
    except (TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
        return None
    is_exact = stored == names or all(map(_is_same, names, stored))
    return series if is_exact else None


def _is_same(name: Any, stored: Any) -> bool:
    # NaN is the one value that differs from itself.
    return name == stored or (name != name and stored != stored)


def _text_series(names: list[Any]) -> pl.Series:
    """Return the names as text. One that is not a string, and would read like another name, is given its type too."""
    n_uses = Counter(str(name) for name in names if name is not None)

    def text_of(name: Any) -> str | None:
        if name is None:
            return None
        text = str(name)
        if n_uses[text] > 1 and not isinstance(name, str):
            return f"{text} ({type(name).__name__})"
        return text

    return pl.Series([text_of(name) for name in names], dtype=pl.String)
