"""Conditions: what a basket or a row must meet in order to hold an item.

Each has a column, an operator and its operands. A missing value meets no condition but `IsMissing`.
`condition_text` writes conditions for display, and parses those that users type.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import ClassVar


@dataclass(frozen=True, slots=True)
class HasProduct:
    """The basket holds this product."""

    column: ClassVar[None] = None
    operator: ClassVar[str] = "has"
    product: str


@dataclass(frozen=True, slots=True)
class Equals:
    """The column has this value. In a column of numbers or dates, `number` is what the text stands for."""

    operator: ClassVar[str] = "="
    column: str
    text: str
    number: float | None = field(default=None, compare=False)

    def holds_for(self, value: str | float) -> bool:
        return value == (self.text if self.number is None else self.number)


@dataclass(frozen=True, slots=True)
class NotEquals:
    """The column has a value, and it is not this one."""

    operator: ClassVar[str] = "!="
    column: str
    text: str
    number: float | None = field(default=None, compare=False)

    def holds_for(self, value: str | float) -> bool:
        return value != (self.text if self.number is None else self.number)


@dataclass(frozen=True, slots=True)
class InSet:
    """A column of categories has one of these values. There are two or more, and they are sorted."""

    operator: ClassVar[str] = "one_of"
    column: str
    texts: tuple[str, ...]

    def holds_for(self, value: str | float) -> bool:
        if not isinstance(value, str):
            return False
        position = bisect_left(self.texts, value)
        return position < len(self.texts) and self.texts[position] == value


@dataclass(frozen=True, slots=True)
class InInterval:
    """low < value <= high. Either end may be infinite, and dates are seconds from 1970."""

    operator: ClassVar[str] = "in"
    column: str
    low: float
    high: float

    def holds_for(self, value: str | float) -> bool:
        return not isinstance(value, str) and self.low < value <= self.high


@dataclass(frozen=True, slots=True)
class IsMissing:
    """The column has no value."""

    operator: ClassVar[str] = "missing"
    column: str

    def holds_for(self, value: str | float) -> bool:
        return False


ColumnCondition = Equals | NotEquals | InSet | InInterval | IsMissing
Condition = HasProduct | ColumnCondition
