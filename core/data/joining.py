"""Looking keys up in a table, and copying its columns to the rows that have those keys."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from core.data.codes import drop_unused_codes, recode
from core.data.table import Column
from core.data.values import value_keys
from core.kernels import Array


def first_rows(key: Column) -> Array:
    """Return the first row that has each of the column's values, or -1 if none has (int32, n_values)."""
    rows = np.full(len(key.values), -1, np.int32)
    codes, first = np.unique(key.codes, return_index=True)
    rows[codes[codes >= 0]] = first[codes >= 0]
    return rows


def match_values(wanted: pl.Series, known: pl.Series) -> Array:
    """Return the position of each wanted value among the known ones, or -1 (int32, n_wanted).

    A value that is not there as it is spelled may be there in another letter case, if only one is.
    """
    positions = _positions(value_keys(wanted), value_keys(known), keep="first")
    in_any_case = _positions(value_keys(wanted, fold_case=True), value_keys(known, fold_case=True), keep="none")
    return np.where(positions >= 0, positions, in_any_case)


def _positions(wanted: pl.Series, known: pl.Series, keep: Literal["first", "none"]) -> Array:
    """`keep` says which of several equal known values is found."""
    index = known.to_frame("key").with_row_index("position").unique("key", keep=keep)
    found = wanted.to_frame("key").join(index, on="key", how="left", maintain_order="left")
    return found["position"].cast(pl.Int32).fill_null(-1).to_numpy()


def copied(column: Column, rows: Array) -> Column:
    """Return the column's values in these rows, where -1 gives a missing value. Unused values are dropped."""
    codes, is_used = drop_unused_codes(recode(rows, column.codes), len(column.values))
    return replace(
        column,
        codes=codes,
        values=column.values.filter(is_used),
        numbers=None if column.numbers is None else column.numbers[is_used],
    )


def conflicting_keys(key: Column, columns: list[Column]) -> pl.Series:
    """Return the keys that stand in several rows, which differ in one of these columns."""
    first_row_of_key = recode(key.codes, first_rows(key))
    differs = np.zeros(len(key.codes), bool)
    for column in columns:
        differs |= column.codes != column.codes[first_row_of_key]
    return key.values.gather(np.unique(key.codes[differs & (key.codes >= 0)]))
