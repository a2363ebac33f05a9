"""Conditions: what a basket or a row must meet in order to hold an item.

Each has a column, an operator and its operands. A missing value meets no condition but `IsMissing`.
`condition_text` writes conditions for display, and parses those that users type.
"""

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


ColumnCondition = Equals | NotEquals | InInterval | IsMissing
Condition = HasProduct | ColumnCondition
