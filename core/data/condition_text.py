"""Conditions as text: written for display, and parsed where a user types one."""

import csv
import math
import re
from collections.abc import Iterable, Iterator

from core.data.conditions import ColumnCondition, Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.notation import format_number, read_date

MISSING_TEXT = "(missing)"

_OPERATOR = re.compile("!=|<=|>|=")
_INTERVAL = re.compile(r"\(([^,]+), ([^,]+)[\])]")
_START_OF_SET = re.compile(r"\sin\s*\{", re.IGNORECASE)
_NEEDS_QUOTES = re.compile(r'[,{}"\r\n]')


def format_condition(condition: ColumnCondition, is_date: bool = False) -> str:
    """The name of the item with this condition.

    >>> format_condition(InInterval("age", 30, 45)), format_condition(NotEquals("job", "clerk"))
    ('age=(30, 45]', 'job!=clerk')
    """
    match condition:
        case Equals() | NotEquals():
            return f"{condition.column}{condition.operator}{condition.text}"
        case InSet():
            return f"{condition.column} in {format_set(condition.texts)}"
        case InInterval():
            return f"{condition.column}={format_interval(condition.low, condition.high, is_date)}"
        case IsMissing():
            return f"{condition.column}={MISSING_TEXT}"


def format_set(categories: Iterable[str]) -> str:
    """Categories between braces. One that holds a comma, a brace or a quote is quoted as in CSV.

    >>> format_set(["clerk", "driver, heavy goods"])
    '{clerk, "driver, heavy goods"}'
    """
    return "{" + ", ".join(map(_quote_if_needed, categories)) + "}"


def _quote_if_needed(category: str) -> str:
    if not _NEEDS_QUOTES.search(category):
        return category
    return '"' + category.replace('"', '""') + '"'


def format_interval(low: float, high: float, is_date: bool) -> str:
    closing_bracket = ")" if high == math.inf else "]"
    return f"({format_number(low, is_date)}, {format_number(high, is_date)}{closing_bracket}"


def format_inequality(condition: InInterval, is_date: bool) -> str:
    """A shorter name for an interval that has one end.

    >>> format_inequality(InInterval("age", -math.inf, 30), is_date=False)
    'age<=30'
    """
    if condition.low == -math.inf:
        return f"{condition.column}<={format_number(condition.high, is_date)}"
    return f"{condition.column}>{format_number(condition.low, is_date)}"


def parse_condition(text: str) -> Iterator[ColumnCondition]:
    """Every condition that the text could mean. There can be several, since a name or a value may hold an operator.

    >>> list(parse_condition("age > 30"))
    [InInterval(column='age', low=30.0, high=inf)]
    """
    for operator in _OPERATOR.finditer(text):
        column = text[: operator.start()].strip()
        operand = text[operator.end() :].strip()
        yield from _readings(column, operator[0], operand)
    yield from _set_readings(text.strip())


def _set_readings(text: str) -> Iterator[InSet]:
    if not text.endswith("}"):
        return
    for start in _START_OF_SET.finditer(text):
        column = text[: start.start()].strip()
        listed = text[start.end() : -1]
        try:
            categories = next(csv.reader([listed], skipinitialspace=True))
        except csv.Error:
            continue
        texts = sorted({category.strip() for category in categories})
        if len(texts) > 1:
            yield InSet(column, tuple(texts))


def _readings(column: str, operator: str, operand: str) -> Iterator[ColumnCondition]:
    if operator == "=":
        yield Equals(column, operand)
        if operand == MISSING_TEXT:
            yield IsMissing(column)
        if ends := parse_interval(operand):
            low, high = ends
            yield InInterval(column, low, high)
    elif operator == "!=":
        yield NotEquals(column, operand)
    elif (cut := _parse_end(operand)) is not None:
        yield InInterval(column, cut, math.inf) if operator == ">" else InInterval(column, -math.inf, cut)


def parse_interval(text: str, dates: bool = True) -> tuple[float, float] | None:
    """The ends of an interval that `format_interval` wrote. None for any other text, and without `dates` for dates."""
    match = _INTERVAL.fullmatch(text)
    if not match:
        return None
    low = _parse_end(match[1], dates)
    high = _parse_end(match[2], dates)
    return None if low is None or high is None else (low, high)


def _parse_end(text: str, dates: bool = True) -> float | None:
    try:
        return float(text)
    except ValueError:
        return read_date(text, order="") if dates else None
