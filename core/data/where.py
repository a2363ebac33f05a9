"""Applying the parameter `where`, whose filters on columns choose some of a data set's rows."""

import math
import re

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.condition_text import MISSING_TEXT
from core.data.dataset import Dataset
from core.data.filters import ColumnFilter, Negation, Range, Where
from core.data.profile import Profile
from core.data.table import Column, ColumnType
from core.data.times import SECONDS_A_DAY
from core.data.values import Value, as_number, as_text, value_key, value_keys
from core.errors import InvalidInput, quote
from core.kernels import Array

_TIME_OF_DAY = re.compile(r":|T\d")


def check_where(where: Where, profile: Profile, option: str = "where") -> None:
    """Refuse a filter that cannot apply to its column. `option` is the parameter's name, for the error."""
    for name, column_filter in where.items():
        _check_filter(column_filter, name, profile, option)


def _check_filter(column_filter: ColumnFilter, name: str, profile: Profile, option: str) -> None:
    column_type = profile.column(name, option).type
    if isinstance(column_filter, Negation):
        _check_filter(column_filter.negated, name, profile, option)
    if isinstance(column_filter, Range) and column_filter.date_parts:
        profile.suitable_column(name, option, "a column of dates", lambda column: column.type == "date")
    try:
        _intervals(column_filter, name, column_type)
    except InvalidInput as error:
        raise InvalidInput(error.code, f"{option}: {error.detail}") from None


def _intervals(column_filter: ColumnFilter, name: str, column_type: ColumnType) -> list[tuple[float, float]]:
    """The values or the ends of a filter on numbers or dates, as closed intervals. Categories have none."""
    if column_type == "nominal":
        if isinstance(column_filter, Range) and column_filter.has_ends:
            raise InvalidInput(
                "invalid_parameter",
                f"column {quote(name)} was read as categories, so it has no min or max. List the values, or see "
                "the data set's warnings for why it is not numbers or dates.",
            )
        return []
    if not isinstance(column_filter, Range):
        return [_interval_of(value, name, column_type) for value in _as_list(column_filter) if value != MISSING_TEXT]
    low = -math.inf
    high = math.inf
    if column_filter.min is not None:
        low, _ = _interval_of(column_filter.min, name, column_type)
    if column_filter.max is not None:
        _, high = _interval_of(column_filter.max, name, column_type)
    if low > high:
        raise InvalidInput("invalid_parameter", f"for column {quote(name)}, min is above max. Swap them.")
    return [(low, high)]


def _interval_of(value: Value, name: str, column_type: ColumnType) -> tuple[float, float]:
    """The numbers that one value stands for: only itself, unless it is a date with no time."""
    text = as_text(value)
    is_date = column_type == "date"
    number = as_number(value, column_type)
    if number is None:
        expected = "date such as 2024-12-31" if is_date else "number"
        raise InvalidInput("invalid_parameter", f"column {quote(name)} needs a {expected}, not {quote(text)}.")
    if is_date and not _TIME_OF_DAY.search(text):
        end_of_day = math.nextafter(number + SECONDS_A_DAY, -math.inf)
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


def _matching_values(dataset: Dataset, column: Column, values: list[Value]) -> Array:
    """A mask of the rows that have one of these values."""
    if column.numbers is None:
        matches = _matching_categories(column.values, dataset.labels_of(column), values)
    else:
        matches = _matching_numbers(column.numbers, _intervals(values, column.name, column.type))
    rows = recode(column.codes, matches) == 1
    if MISSING_TEXT in values:
        rows |= column.codes < 0
    return rows


def _within_bounds(column: Column, bounds: Range) -> Array:
    """A mask of the rows whose numbers or dates are within the bounds."""
    ranges = _intervals(bounds, column.name, column.type)
    if column.numbers is None or not (bounds.has_ends or bounds.date_parts):
        return np.ones(len(column.codes), bool)
    matches = _matching_numbers(column.numbers, ranges)
    for part, wanted in bounds.date_parts.items():
        matches &= np.isin(part.of(column.numbers), wanted)
    return recode(column.codes, matches) == 1


def _matching_rows(dataset: Dataset, column: Column, column_filter: ColumnFilter) -> Array:
    if not isinstance(column_filter, Range):
        return _matching_values(dataset, column, _as_list(column_filter))
    rows = _within_bounds(column, column_filter)
    if isinstance(column_filter, Negation):
        rows &= ~_matching_rows(dataset, column, column_filter.negated)
    return rows


def passing_rows(dataset: Dataset, where: Where) -> Array:
    """A mask of the table's rows, or of the order lines, that pass every filter."""
    passes = np.ones(dataset.table.n_rows, bool)
    for name, column_filter in where.items():
        passes &= _matching_rows(dataset, dataset.table.column(name, "where"), column_filter)
    return passes


def select(dataset: Dataset, where: Where) -> Dataset:
    """The rows or order lines that pass every filter."""
    if not where:
        return dataset
    return dataset.keep_table_rows(passing_rows(dataset, where))
