"""The fixes for a column whose type or notation is in doubt."""

import numpy as np

from core.data.options import MAX_NAME_LENGTH
from core.errors import quote, quote_list
from core.fixes import Fix, fix
from core.kernels import Array

_MAX_GRADES = 6
_MAX_STRAY_WORDS = 5  # more different ones are the column's values, and no marks for a missing one


def as_numbers(name: str) -> Fix:
    return fix(f"Read column {quote(name)} as numbers, and any other value in it as missing.", numeric=[name])


def as_categories(name: str) -> Fix:
    return fix(f"Read column {quote(name)} as categories.", categorical=[name])


def as_missing(words: list[str]) -> list[Fix]:
    """Offer to read a few words as missing. The option would split one that has a comma."""
    can_be_named = all("," not in word and len(word) <= MAX_NAME_LENGTH for word in words)
    if not can_be_named or not 0 < len(words) <= _MAX_STRAY_WORDS:
        return []
    return [fix(f"Read {quote_list(words)} as missing, in every column.", missing=words)]


def nearly_typed(name: str, column_type: str, other_values: list[str], n_numbers: int) -> list[Fix]:
    """For a column of numbers or dates with some other values. Many of those, such as 85123A, are a sign of codes.

    `n_numbers` counts its distinct numbers. A few beside a word are likely to be grades, such as 1, 2, 3 and U.
    """
    if len(other_values) > _MAX_STRAY_WORDS:
        return [as_categories(name)]
    if column_type == "numeric" and n_numbers <= _MAX_GRADES:
        return [as_categories(name), as_numbers(name)]
    if column_type == "numeric":
        return [as_numbers(name), as_categories(name)]
    return [*as_missing(other_values), as_categories(name)]


def decimal_marks(comma_is_likelier: bool) -> list[Fix]:
    point = fix("Read numbers with a decimal point, as in 1,234.5.", decimal=".")
    comma = fix("Read numbers with a decimal comma, as in 1.234,5.", decimal=",")
    return [comma, point] if comma_is_likelier else [point, comma]


def date_orders(dates: dict[str, Array]) -> list[Fix]:
    """The orders that read the most dates. The one that puts them closer together is the likelier."""
    fixes = {
        "dmy": fix("Read dates with the day first, as in 31/12/2024.", date_order="dmy"),
        "mdy": fix("Read dates with the month first, as in 12/31/2024.", date_order="mdy"),
    }
    readable = {order: seconds[np.isfinite(seconds)] for order, seconds in dates.items()}
    most_dates = max(map(len, readable.values()))
    orders = [order for order in fixes if len(readable[order]) == most_dates]
    return [fixes[order] for order in sorted(orders, key=lambda order: np.ptp(readable[order]))]
