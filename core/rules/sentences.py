"""A rule's conditions and rates in words, for a reader who has not seen the rule set."""

import math
import re
from collections.abc import Sequence

from core.data.conditions import Equals, HasProduct, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Item
from core.data.notation import format_number

_READS_AS_SEVERAL = re.compile(r", | or | and ")


def join_words(words: Sequence[str], conjunction: str) -> str:
    """Join one or more words as a sentence would list them.

    >>> join_words(["a", "b", "c"], "or")
    'a, b or c'
    """
    if len(words) == 1:
        return words[0]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def format_percent(share: float) -> str:
    """Write a share with enough digits to tell it from 0% and from 100%.

    >>> [format_percent(share) for share in (0.143, 0.0599, 0.00123, 0.9996, 1)]
    ['14%', '6%', '0.12%', '99.96%', '100%']
    """
    percent = 100 * share
    distance = min(percent, 100 - percent)
    n_decimals = 1 - math.floor(math.log10(distance)) if distance > 0 else 0
    return f"{round(percent, n_decimals):.12g}%"


def format_expected(count: float) -> str:
    """Write an expected count, which is only an estimate.

    >>> [format_expected(count) for count in (1234.5, 3.14, 0.02)]
    ['1,234', '3.1', 'under 0.1']
    """
    if count < 0.1:
        return "under 0.1"
    return f"{count:.2g}" if count < 10 else f"{count:,.0f}"


def item_in_words(item: Item, is_date: bool) -> str:
    """Return a clause that says what the item does, such as "age is over 30 and at most 45"."""
    condition = item.condition
    match condition:
        case HasProduct():
            product = f"{item.label} ({item.name})" if item.label else item.name
            return f"the basket has {product}"
        case Equals():
            return f"{condition.column} is {_category_in_words(condition.text)}"
        case NotEquals():
            return f"{condition.column} is not {_category_in_words(condition.text)}"
        case InSet():
            categories = [_category_in_words(text) for text in condition.texts]
            return f"{condition.column} is {join_words(categories, 'or')}"
        case InInterval():
            return f"{condition.column} is {_interval_in_words(condition, is_date)}"
        case IsMissing():
            return f"{condition.column} is missing"


def _category_in_words(text: str) -> str:
    """Quote a category that would otherwise read as several, or as no value."""
    if _READS_AS_SEVERAL.search(text) or text == "missing":
        return f'"{text}"'
    return text


def _interval_in_words(interval: InInterval, is_date: bool) -> str:
    phrases = []
    if math.isfinite(interval.low):
        end = _round_value_above(interval.low, is_date)
        if end is None:
            phrases.append(f"{'after' if is_date else 'over'} {format_number(interval.low, is_date)}")
        else:
            phrases.append(f"{'no earlier than' if is_date else 'at least'} {format_number(end, is_date)}")
    if math.isfinite(interval.high):
        end = _round_value_above(interval.high, is_date)
        if end is None:
            phrases.append(f"{'no later than' if is_date else 'at most'} {format_number(interval.high, is_date)}")
        else:
            phrases.append(f"{'before' if is_date else 'under'} {format_number(end, is_date)}")
    return " and ".join(phrases) or "known"


def _round_value_above(end: float, is_date: bool) -> float | None:
    """Return the next value up, if it is shorter to write. A typed `age>=25` is held as `age>24.999999999999996`."""
    above = round(end, 5) if is_date else math.nextafter(end, math.inf) + 0.0
    return above if above > end and len(repr(above)) < len(repr(end)) else None
