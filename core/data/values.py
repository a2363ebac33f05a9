"""When two values are the same, however the tools that wrote them spell them.

Whatever compares a user's value with a category or a product goes by `value_key`: predictions, recommendations,
`where`, constraints on items, and the exports. Numbers and dates in columns of those types are compared as numbers.
"""

import re
from collections.abc import Iterable
from functools import cached_property

import polars as pl
from pydantic import StrictBool, StrictInt

from core.data.notation import format_number, read_date, read_number
from core.data.table import ColumnType, normalise_text

Value = StrictBool | StrictInt | float | str

BOOLEANS = ("true", "false")
# pandas writes the whole numbers of a column that has gaps as 501.0. Zeros in front mark a code, as in 0042.
WHOLE_NUMBER_AS_FLOAT = r"^(-?(?:0|[1-9][0-9]*))\.0+$"
_match_whole_number = re.compile(WHOLE_NUMBER_AS_FLOAT).match


def as_text(value: Value) -> str:
    """A JSON value as a file would spell it."""
    if isinstance(value, str):
        return normalise_text(value)
    return format_number(value) if isinstance(value, float) else str(value).lower()


def as_number(value: Value, column_type: ColumnType, notation: str | None = None) -> float | None:
    """What a value stands for in a column of numbers or dates; None if it cannot be read.

    `notation` is the column's decimal mark or order of dates. Among numbers, true is 1 and false is 0.
    """
    text = as_text(value)
    if column_type == "date":
        return read_date(text, order=notation or "")
    if text.lower() in BOOLEANS:
        return float(text.lower() == "true")
    return read_number(text, decimal=notation or ".")


def value_key(value: Value, fold_case: bool = False) -> str:
    """A text that is equal for two values exactly if they are the same.

    >>> [value_key(value) for value in ("TRUE", True, "501.0", 501, "0042", "1.50", "Tea")]
    ['true', 'true', '501', '501', '0042', '1.50', 'Tea']
    """
    text = as_text(value)
    if whole_number := _match_whole_number(text):
        return whole_number[1]
    lowercase = text.lower()
    return lowercase if fold_case or lowercase in BOOLEANS else text


def value_keys(texts: pl.Series, fold_case: bool = False) -> pl.Series:
    """`value_key` of many texts that are normalised already, such as a column's values."""
    if texts.str.contains(".0", literal=True).any():  # a much quicker test, which most ids fail
        texts = texts.str.replace(WHOLE_NUMBER_AS_FLOAT, "${1}")
    lowercase = texts.str.to_lowercase()
    return lowercase if fold_case else lowercase.zip_with(lowercase.is_in(BOOLEANS), texts)


class ValueIndex:
    """Finds a value among distinct texts.

    A text that is spelled exactly so wins. That matters only for stored data that holds one value in two spellings.
    """

    def __init__(self, texts: Iterable[str], fold_case: bool = False) -> None:
        self._fold_case = fold_case
        self._position_by_text = {text: position for position, text in enumerate(texts)}

    @cached_property
    def _position_by_key(self) -> dict[str, int]:
        return {value_key(text, self._fold_case): position for text, position in self._position_by_text.items()}

    def get(self, value: Value) -> int | None:
        """The position of the text that is the same as this value."""
        if isinstance(value, str) and value in self._position_by_text:
            return self._position_by_text[value]
        text = as_text(value)
        if text in self._position_by_text:
            return self._position_by_text[text]
        return self._position_by_key.get(value_key(text, self._fold_case))
