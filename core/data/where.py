"""The parameter `where`: filters on columns, which choose some of a data set's rows."""

import math
import re
from typing import Self

import numpy as np
import polars as pl
from pydantic import model_validator

from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.notation import read_date, read_number
from core.data.table import Column, ColumnType
from core.data.values import Value, as_text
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
        return [_interval_of(value, name, column_type) for value in _as_list(column_filter)]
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
    number = read_date(text, order="") if is_date else read_number(text)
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


def _matching_categories(categories: pl.Series, values: list[Value]) -> Array:
    """A mask over the categories. A value that is not there as typed may be there in another case."""
    typed = {as_text(value) for value in values}
    matches_exactly = categories.is_in(list(typed))
    not_found = typed - set(categories.filter(matches_exactly))
    matches_loosely = categories.str.to_lowercase().is_in([text.lower() for text in not_found])
    return (matches_exactly | matches_loosely).to_numpy()


def _matching_rows(column: Column, column_filter: ColumnFilter) -> Array:
    ranges = intervals(column.name, column.type, column_filter)
    if ranges is None or column.numbers is None:
        matches = _matching_categories(column.values, _as_list(column_filter))
    else:
        matches = np.zeros(len(column.numbers), bool)
        for low, high in ranges:
            start = np.searchsorted(column.numbers, low, "left")
            stop = np.searchsorted(column.numbers, high, "right")
            matches[start:stop] = True
    return recode(column.codes, matches) == 1


def select(dataset: Dataset, where: Where) -> Dataset:
    """The rows or order lines that pass every filter."""
    if not where:
        return dataset
    masks = [_matching_rows(dataset.table.column(name, "where"), wanted) for name, wanted in where.items()]
    return dataset.keep_table_rows(np.logical_and.reduce(masks))
