"""Quick questions about a column's values, which several checks ask."""

import re

import numpy as np

from core.data.notation import LOOKS_LIKE_DATE
from core.data.table import Column, even_sample

_N_SAMPLED_VALUES = 30
_NEARLY_ALL = 0.9
_DIGITS = re.compile(r"\d+")
# One word that holds a digit, such as 85123A or #1001. A short word may stand before it, as in "Order 17".
_CODE = re.compile(r"(\w{1,12} (?=#?\d+$))?\S*\d\S*")
_DATE = re.compile(LOOKS_LIKE_DATE.replace(r"\pL", r"[^\W\d]"))


def sample_of_values(column: Column, size: int = _N_SAMPLED_VALUES) -> list[str]:
    """Distinct values, evenly spread over all of the column's."""
    return even_sample(column.values, size).to_list()


def first_texts(column: Column, n_rows: int) -> list[str]:
    """The texts of the first rows, in which a missing value is empty."""
    codes = column.codes[:n_rows]
    if not len(column.values):
        return [""] * len(codes)
    texts = column.values.gather(np.maximum(codes, 0)).to_list()
    return [text if code >= 0 else "" for text, code in zip(texts, codes.tolist(), strict=True)]


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def is_date(text: str) -> bool:
    return _DATE.match(text) is not None


def digit_pattern(text: str) -> str:
    """The text with each run of digits as one 0, so that A17 and A102 have the same pattern."""
    return _DIGITS.sub("0", text)


def holds_whole_numbers(column: Column) -> bool:
    return column.type == "numeric" and column.has_whole_numbers


def holds_dates(column: Column) -> bool:
    """Whether the column holds dates, though they may have been kept as text."""
    if column.type != "nominal" or not len(column.values):
        return column.type == "date"
    return is_date(column.values[0]) and is_date(column.values[-1])


def holds_codes(column: Column) -> bool:
    """Whether the values could be ids: whole numbers from 0 up, or words with digits in them."""
    if column.numbers is not None:
        return holds_whole_numbers(column) and column.numbers[0] >= 0
    values = sample_of_values(column)
    return bool(values) and not holds_dates(column) and sum(map(is_code, values)) >= _NEARLY_ALL * len(values)


def is_unique(column: Column) -> bool:
    """Whether each row has a value of its own."""
    return len(column.values) == len(column.codes)


def ascends(column: Column) -> bool:
    """Whether the values that are given rise from row to row."""
    return bool((np.diff(column.codes[column.codes >= 0]) > 0).all())


def name_is_data(column: Column) -> bool:
    """Whether the name of a column of ids looks like one of them, as it does in a file with no header."""
    if not is_code(column.name) or not len(column.values):
        return False
    return digit_pattern(column.name) in map(digit_pattern, sample_of_values(column))
