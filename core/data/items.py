"""Items, and the columns that they are made from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from core.data.condition_text import format_condition, format_inequality
from core.data.conditions import Condition, Equals, HasProduct, InInterval, InSet, IsMissing, NotEquals
from core.data.table import Column, ColumnType


class Item(NamedTuple):
    """A condition that rules can be made of. Its name is for display: only the condition has a meaning."""

    name: str
    condition: Condition
    label: str | None = None  # a product's description
    n_rows: int = 0  # that hold it, in the data that was mined

    @property
    def column(self) -> str | None:
        """None for a product."""
        return self.condition.column

    @property
    def class_name(self) -> str:
        """The class that an item of the target column stands for."""
        if not isinstance(self.condition, Equals):
            raise ValueError(f"the item {self.name} is not a class")
        return self.condition.text


class Feature(NamedTuple):
    """A column that items are made from."""

    name: str
    type: ColumnType
    notation: str = "."  # as in `Column`
    values: list[str] | None = None  # the categories that were seen
    numbers: list[float] | None = None  # the numbers that were seen, if they are few and stand for categories


def product_item(name: str, label: str | None = None) -> Item:
    return Item(name, HasProduct(name), label)


def value_item(column: Column, code: int, negated: bool = False) -> Item:
    """The item `column=value`, or `column!=value`, for the value with this code."""
    text = column.values[code]
    number = None if column.numbers is None else float(column.numbers[code])
    condition = NotEquals(column.name, text, number) if negated else Equals(column.name, text, number)
    return Item(format_condition(condition), condition)


def set_item(column: Column, codes: Sequence[int]) -> Item:
    """The item `column in {...}`, for the two or more categories with these codes."""
    texts = sorted({column.values[int(code)] for code in codes})
    if column.type != "nominal" or len(texts) < 2:
        raise ValueError("a set needs two or more categories of a nominal column")
    condition = InSet(column.name, tuple(texts))
    return Item(format_condition(condition), condition)


def bin_item(column: Column, low: float, high: float) -> Item:
    condition = InInterval(column.name, low, high)
    return Item(format_condition(condition, column.type == "date"), condition)


def sides_of_cut(column: Column, cut: float) -> tuple[Item, Item]:
    """The items `column<=cut` and `column>cut`."""
    is_date = column.type == "date"
    at_most = InInterval(column.name, -math.inf, cut)
    over = InInterval(column.name, cut, math.inf)
    return Item(format_inequality(at_most, is_date), at_most), Item(format_inequality(over, is_date), over)


def missing_item(column: Column) -> Item:
    condition = IsMissing(column.name)
    return Item(format_condition(condition), condition)
