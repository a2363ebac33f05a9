"""Conditions that choose a part of a data set."""

import math
import re
from typing import Self

import numpy as np
from pydantic import StrictBool, StrictInt, model_validator

from core.data.dataset import Dataset
from core.data.notation import format_number, read_date, read_number
from core.data.table import Column, ColumnType, normalise_text, recode
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import InputModel

Value = StrictBool | StrictInt | float | str


class Range(InputModel):
    """Both ends are included; a date with no time includes its whole day."""

    min: float | str | None = None
    max: float | str | None = None

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        return self


Condition = Value | list[Value] | Range
Where = dict[str, Condition]


def as_text(value: Value) -> str:
    """A JSON value as a file would spell it."""
    if isinstance(value, str):
        return normalise_text(value)
    return format_number(value) if isinstance(value, float) else str(value).lower()


def intervals(name: str, column_type: ColumnType, condition: Condition) -> list[tuple[float, float]] | None:
    """A condition on numbers or dates as closed intervals; None for categories. Refuses one that cannot apply."""
    if column_type == "nominal":
        if isinstance(condition, Range):
            raise InvalidInput(
                "invalid_parameter",
                f"where: column {quote(name)} was read as categories, so it has no min or max. List the values, or see "
                "the data set's warnings for why it is not numbers or dates.",
            )
        return None

    def end(value: Value | None, upper: bool) -> float:
        if value is None:
            return math.inf if upper else -math.inf
        text = as_text(value)
        number = read_date(text, "") if column_type == "date" else read_number(text)
        if number is None:
            expected = "date such as 2024-12-31" if column_type == "date" else "number"
            raise InvalidInput(
                "invalid_parameter", f"where: column {quote(name)} needs a {expected}, not {quote(text)}."
            )
        whole_day = upper and column_type == "date" and not re.search(r":|T\d", text)
        return math.nextafter(number + 86400, 0) if whole_day else number

    if isinstance(condition, Range):
        low, high = end(condition.min, False), end(condition.max, True)
        if low > high:
            raise InvalidInput("invalid_parameter", f"where: for column {quote(name)}, min is above max. Swap them.")
        return [(low, high)]
    return [(end(value, False), end(value, True)) for value in _listed(condition)]


def _listed(condition: Condition) -> list[Value]:
    assert not isinstance(condition, Range)
    return condition if isinstance(condition, list) else [condition]


def _meets(column: Column, condition: Condition) -> Array:
    ranges = intervals(column.name, column.type, condition)
    if ranges is None or column.numbers is None:
        wanted = {as_text(value) for value in _listed(condition)}
        # A value that is not there as typed may be there in another case.
        loose = [text.lower() for text in wanted - set(column.values.filter(column.values.is_in(list(wanted))))]
        chosen = (column.values.is_in(list(wanted)) | column.values.str.to_lowercase().is_in(loose)).to_numpy()
    else:
        chosen = np.zeros(len(column.numbers), bool)
        for low, high in ranges:
            chosen[np.searchsorted(column.numbers, low) : np.searchsorted(column.numbers, high, "right")] = True
    return recode(column.codes, chosen) == 1


def select(dataset: Dataset, where: Where, max_basket_size: int | None = None) -> Dataset:
    """The rows or order lines that meet every condition, and of those the baskets that are small enough."""
    if where:
        masks = [_meets(dataset.table.column(name, "where"), condition) for name, condition in where.items()]
        dataset = dataset.keep_table_rows(np.logical_and.reduce(masks))
    if max_basket_size:
        dataset = dataset.keep_records(dataset.baskets.items.lengths <= max_basket_size)
    return dataset
