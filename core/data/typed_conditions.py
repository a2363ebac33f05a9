"""Making items of the conditions that a user writes for a new rule.

`item_lookup` finds typed text among items that exist. Here the item need not exist: any condition on a column will do.
"""

import csv
import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from core.data.condition_text import MISSING_TEXT, format_condition
from core.data.conditions import ColumnCondition, Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Item
from core.data.notation import format_number, read_date
from core.data.table import ColumnType, NameIndex, normalise_text
from core.data.values import BOOLEANS, ValueIndex
from core.errors import InvalidInput, quote, quote_list

_OPERATOR = re.compile(r"[!<>=]=|<>|[=<>≠≤≥]|(?<=\s)(?:not\s+in|in)(?=\s*[{(\[])|(?<=\s)is(?=\s)", re.IGNORECASE)
_SYNONYMS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_INTERVAL = re.compile(r"(?P<opening>[(\[])(?P<low>[^,]+),(?P<high>[^,]+)(?P<closing>[)\]])")
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_INFINITIES = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_MICROSECOND = 1e-6  # the finest step in which a date is written
_WORDS_FOR_MISSING = ("missing", "null", MISSING_TEXT)
_FORMS = "age<=25, age=(30, 45], job=clerk, job!=clerk, job in {clerk, driver} or income=(missing)"


class ConditionReader:
    """Reads conditions on the columns of one table.

    types: the type of each column, by name.
    categories: gives the categories that occur in a nominal column.
    """

    def __init__(self, types: Mapping[str, ColumnType], categories: Callable[[str], list[str]]) -> None:
        self._types = types
        self._names = NameIndex(types)
        self._categories = cache(categories)

    def read(self, typed: str) -> list[Item]:
        """Return the items that together say what the text says. Only `not in` gives more than one.

        >>> reader = ConditionReader({"age": "numeric", "job": "nominal"}, lambda column: ["clerk", "driver"])
        >>> [item.name for text in ("AGE >= 25.0", "job in {Driver,clerk}") for item in reader.read(text)]
        ['age>=25', 'job in {clerk, driver}']
        """
        text = normalise_text(typed)
        operators = list(_OPERATOR.finditer(text))
        if not operators:
            raise _unreadable(f"Write a condition such as {_FORMS}.")
        # A column's name may hold an operator itself, so the longest name that fits is taken.
        after_a_column = [match for match in operators if self._names.get(text[: match.start()]) is not None]
        if not after_a_column:
            name = text[: operators[0].start()].strip()
            choices = quote_list(self._names.names, max_shown=30)
            raise InvalidInput("unknown_column", f"There is no column {quote(name)}. Choose from: {choices}.")
        match = after_a_column[-1]
        column = self._names.names[self._names.find(text[: match.start()], "a condition")]
        operator = " ".join(match[0].lower().split())
        return self._read(column, _SYNONYMS.get(operator, operator), operand=text[match.end() :].strip())

    def _read(self, column: str, operator: str, operand: str) -> list[Item]:
        if operator == "is" and operand.lower() not in _WORDS_FOR_MISSING:
            raise _unreadable(f"Write a condition such as {_FORMS}.")
        if operator == "is" or (operator == "=" and operand.lower() == MISSING_TEXT):
            return [named_item(IsMissing(column))]
        if operand.lower() == MISSING_TEXT:
            raise _unreadable(f"A rule can ask only that a value is missing, as in {column}={MISSING_TEXT}.")
        if self._types[column] == "nominal":
            return [named_item(condition) for condition in self._on_categories(column, operator, operand)]
        return _on_numbers(column, operator, operand, is_date=self._types[column] == "date")

    def _on_categories(self, column: str, operator: str, operand: str) -> list[ColumnCondition]:
        if operator == "=":
            return [Equals(column, self._category(column, operand))]
        if operator == "!=":
            return [NotEquals(column, self._category(column, operand))]
        if operator not in ("in", "not in"):
            raise _unreadable(
                f"Column {quote(column)} holds categories, which have no order. List them, as in {column} in {{a, b}}."
            )
        texts = sorted({self._category(column, member) for member in _members(operand)})
        if operator == "not in":
            return [NotEquals(column, text) for text in texts]
        return [one_of(column, texts)]

    def _category(self, column: str, typed: str) -> str:
        """Return the column's own spelling of a category. Another case or quotes will do, if just one category fits."""
        categories = self._categories(column)
        index = ValueIndex(categories)
        for text in (typed, _without_quotes(typed)):
            position = index.get(text)
            if position is not None:
                return categories[position]
            alike = [category for category in categories if category.casefold() == text.casefold()]
            if len(alike) == 1:
                return alike[0]
        raise InvalidInput(
            "unknown_item",
            f"Column {quote(column)} has no category {quote(typed)}. Choose from: {quote_list(categories, 30)}.",
        )


def named_item(condition: ColumnCondition) -> Item:
    """Return the item of a condition that is not an interval of dates."""
    return Item(format_condition(condition), condition)


def one_of(column: str, texts: Iterable[str]) -> Equals | InSet:
    """Return the condition that a column has one of these categories."""
    distinct = sorted(set(texts))
    return Equals(column, distinct[0]) if len(distinct) == 1 else InSet(column, tuple(distinct))


def _members(operand: str) -> list[str]:
    """Return what is listed between brackets, where quotes work as in CSV."""
    members = []
    if operand[0] + operand[-1] in ("{}", "()", "[]"):
        try:
            members = next(csv.reader([operand[1:-1].strip()], skipinitialspace=True))
        except csv.Error:  # a line break outside quotes
            members = []
    if not members:
        raise _unreadable('Write a set as {clerk, driver}, with quotes around a value that has a comma: {"a, b", c}.')
    return [member.strip() for member in members]


def _without_quotes(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def _on_numbers(column: str, operator: str, operand: str, is_date: bool) -> list[Item]:
    interval = _INTERVAL.fullmatch(operand)
    if interval and operator in ("=", "in"):
        return [_interval_item(column, interval, is_date)]
    if operator == "not in" and operand.startswith("{"):
        return [_comparison_item(column, "!=", member, is_date) for member in _members(operand)]
    if operator in ("in", "not in"):
        raise _unreadable(
            f"Column {quote(column)} holds {'dates' if is_date else 'numbers'}, so it takes one value or one range, "
            f"such as {column}=[low, high]. For values that lie apart, add a rule for each."
        )
    return [_comparison_item(column, operator, operand, is_date)]


def _comparison_item(column: str, operator: str, operand: str, is_date: bool) -> Item:
    number = _number(operand, is_date)
    text = format_number(number, is_date)
    conditions: dict[str, ColumnCondition] = {
        "=": Equals(column, text, number),
        "!=": NotEquals(column, text, number),
        "<=": InInterval(column, -math.inf, number),
        "<": InInterval(column, -math.inf, _just_below(number, is_date)),
        ">": InInterval(column, number, math.inf),
        ">=": InInterval(column, _just_below(number, is_date), math.inf),
    }
    return Item(f"{column}{operator}{text}", conditions[operator])


def _interval_item(column: str, interval: re.Match[str], is_date: bool) -> Item:
    low = _end(interval["low"].strip(), is_date)
    high = _end(interval["high"].strip(), is_date)
    opening = "(" if math.isinf(low) else interval["opening"]
    closing = ")" if math.isinf(high) else interval["closing"]
    condition = InInterval(
        column,
        low=_just_below(low, is_date) if opening == "[" else low,
        high=_just_below(high, is_date) if closing == ")" and math.isfinite(high) else high,
    )
    if condition.low >= condition.high:
        raise _unreadable("No value lies in this range. Put the lower end first.")
    if math.isinf(low) and math.isinf(high):
        raise _unreadable("Every value lies in this range. Give it an end, or leave the condition out.")
    return Item(f"{column}={opening}{format_number(low, is_date)}, {format_number(high, is_date)}{closing}", condition)


def _just_below(number: float, is_date: bool) -> float:
    """Return the next value down. An interval is open below and closed above, so `x>=25` is `x>` that value."""
    next_float = math.nextafter(number, -math.inf)
    return min(next_float, number - _MICROSECOND) if is_date else next_float


def _end(text: str, is_date: bool) -> float:
    return _INFINITIES.get(text.lower()) or _number(text, is_date)


def _number(typed: str, is_date: bool) -> float:
    """Read a number or a date. Only forms that mean the same in every country are taken, unlike 1,500 or 01/02/2024."""
    text = _without_quotes(typed)
    if is_date:
        seconds = read_date(text, order="")
        if seconds is None:
            raise _unreadable(f"{quote(text)} is not a clear date. Write one such as 2024-12-31 or 2024-12-31 18:30.")
        return seconds
    if text.lower() in BOOLEANS:
        return float(text.lower() == "true")
    if not _PLAIN_NUMBER.fullmatch(text) or math.isinf(float(text)):
        raise _unreadable(f"{quote(text)} is not a plain number. Write one such as 1500 or 2.5.")
    return float(text) + 0.0  # turns -0.0 into 0.0


def _unreadable(detail: str) -> InvalidInput:
    return InvalidInput("invalid_condition", detail)
