"""The parameter `where`: filters on columns, which choose some of a data set's rows."""

import math
import re
from typing import Self

import numpy as np
import polars as pl
from pydantic import model_validator

from core.data.codes import recode
from core.data.condition_text import MISSING_TEXT
from core.data.dataset import Dataset
from core.data.table import Column, ColumnType
from core.data.values import Value, as_number, as_text, value_key, value_keys
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import InputModel


class Range(InputModel):
    """Both ends are included; a date with no time includes its whole day."""

    min: float | str | None = None
    max: float | str | None = None

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        return self


ColumnFilter = Value | list[Value] | Range
Where = dict[str, ColumnFilter]

_SECONDS_A_DAY = 86_400
_TIME_OF_DAY = re.compile(r":|T\d")


def intervals(name: str, column_type: ColumnType, column_filter: ColumnFilter) -> list[tuple[float, float]] | None:
    """A filter on numbers or dates as closed intervals; None for categories. Refuses one that cannot apply."""
    if column_type == "nominal":
        if isinstance(column_filter, Range):
            raise InvalidInput(
                "invalid_parameter",
                f"where: column {quote(name)} was read as categories, so it has no min or max. List the values, or see "
                "the data set's warnings for why it is not numbers or dates.",
            )
        return None
    if not isinstance(column_filter, Range):
        return [_interval_of(value, name, column_type) for value in _as_list(column_filter) if value != MISSING_TEXT]
    low = -math.inf
    high = math.inf
    if column_filter.min is not None:
        low, _ = _interval_of(column_filter.min, name, column_type)
    if column_filter.max is not None:
        _, high = _interval_of(column_filter.max, name, column_type)
    if low > high:
        raise InvalidInput("invalid_parameter", f"where: for column {quote(name)}, min is above max. Swap them.")
    return [(low, high)]


def _interval_of(value: Value, name: str, column_type: ColumnType) -> tuple[float, float]:
    """The numbers that one value stands for: only itself, unless it is a date with no time."""
    text = as_text(value)
    is_date = column_type == "date"
    number = as_number(value, column_type)
    if number is None:
        expected = "date such as 2024-12-31" if is_date else "number"
        raise InvalidInput("invalid_parameter", f"where: column {quote(name)} needs a {expected}, not {quote(text)}.")
    if is_date and not _TIME_OF_DAY.search(text):
        end_of_day = math.nextafter(number + _SECONDS_A_DAY, 0)
        return number, end_of_day
    return number, number


def _as_list(column_filter: ColumnFilter) -> list[Value]:
    assert not isinstance(column_filter, Range)
    return column_filter if isinstance(column_filter, list) else [column_filter]


def _matching_categories(categories: pl.Series, labels: pl.Series | None, values: list[Value]) -> Array:
    """A mask over the categories. A value that is not among them may be there in another case, or as a label."""
    keys = value_keys(categories)
    wanted = {value_key(value) for value in values}
    matches = keys.is_in(list(wanted))
    not_found = [key.lower() for key in wanted - set(keys.filter(matches))]
    matches |= keys.str.to_lowercase().is_in(not_found)
    if labels is not None:
        matches |= labels.str.to_lowercase().is_in(not_found).fill_null(False)
    return matches.to_numpy()


def _matching_numbers(numbers: Array, ranges: list[tuple[float, float]]) -> Array:
    """A mask over ascending numbers."""
    matches = np.zeros(len(numbers), bool)
    for low, high in ranges:
        start = np.searchsorted(numbers, low, "left")
        stop = np.searchsorted(numbers, high, "right")
        matches[start:stop] = True
    return matches


def _matching_rows(dataset: Dataset, column: Column, column_filter: ColumnFilter) -> Array:
    ranges = intervals(column.name, column.type, column_filter)
    if ranges is None or column.numbers is None:
        matches = _matching_categories(column.values, dataset.labels_of(column), _as_list(column_filter))
    else:
        matches = _matching_numbers(column.numbers, ranges)
    rows = recode(column.codes, matches) == 1
    if not isinstance(column_filter, Range) and MISSING_TEXT in _as_list(column_filter):
        rows |= column.codes < 0
    return rows


def select(dataset: Dataset, where: Where) -> Dataset:
    """The rows or order lines that pass every filter."""
    if not where:
        return dataset
    masks = [_matching_rows(dataset, dataset.table.column(name, "where"), wanted) for name, wanted in where.items()]
    return dataset.keep_table_rows(np.logical_and.reduce(masks))
