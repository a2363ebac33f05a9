"""SQL that reads a row's values as a prediction does, and tests conditions on them.

Every column is read from its text, so that it may have any type. A column has a place in the query, which numbers its
aliases: t0 is its text, v0 its value, m0 whether it is missing, and g0 whether it is a gap. The long way to read a
number or a date is written once for all the columns with one notation. Their cells go through it as rows, and come back
as r0, r1 and so on.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from core.data.column_encoder import MISSING_NUMBERS
from core.data.conditions import ColumnCondition, Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature
from core.data.notation import format_number
from core.exports.sql_categories import CategoryReader
from core.exports.sql_dates import read_dates
from core.exports.sql_numbers import read_numbers, read_plain_number
from core.exports.sql_syntax import CONSTANTS, EVALUATE_ONCE, identifier, literal, literals, trimmed

TABLE_ALIAS = "t"


def select_list(entries: Iterable[str]) -> str:
    return ",\n    ".join(entries)


class InputColumn:
    """A column of the table that is scored. `conditions` are those that the rules put on it.

    With `finds_gaps`, the query tells every category that training saw from one that it did not.
    """

    def __init__(
        self,
        feature: Feature,
        place: int,
        conditions: Sequence[ColumnCondition],
        fold_case: bool,
        finds_gaps: bool = False,
    ) -> None:
        self.feature = feature
        self.place = place
        self.source = f"{TABLE_ALIAS}.{identifier(feature.name)}"
        self._text = f"t{place}"
        self._value = f"v{place}"
        self._is_missing = f"m{place}"
        self.is_gap = f"g{place}"
        self._needs_missing = any(isinstance(condition, IsMissing) for condition in conditions)
        seen = feature.values or []
        tested = seen if finds_gaps else _categories_in(conditions)
        self._categories = CategoryReader(seen, tested, fold_case)

    def select_text(self) -> str:
        """Return the entry of a select list for the column's text. Only a category's is trimmed."""
        text = f"CAST({self.source} AS TEXT)"
        return f"{trimmed(text) if self.feature.type == 'nominal' else text} AS {self._text}"

    def select_values(self) -> list[str]:
        """Return the entries of a select list that the predicates use. A value that cannot be read is NULL."""
        if self.feature.type == "nominal":
            return [f"{self._categories.key(self._text, self.source)} AS {self._value}"]
        value = f"r{self.place}"
        if self.feature.type == "numeric":
            value = f"COALESCE({value}, {read_plain_number(self._text, self.source, self.feature.notation)})"
        entries = [f"{value} AS {self._value}"]
        if self._needs_missing:
            markers = literals(sorted(MISSING_NUMBERS))
            entries.append(f"COALESCE(lower({trimmed(self._text)}), '') IN {markers} AS {self._is_missing}")
        return entries

    def select_is_gap(self) -> str:
        """Return the entry of a select list for whether the value is missing, unreadable or an unseen category."""
        if self.feature.type != "nominal":
            return f"{self._value} IS NULL AS {self.is_gap}"
        if not self.feature.values:
            return f"1 = 1 AS {self.is_gap}"
        return f"({self._value} IS NULL OR NOT {self._is_one_of(self.feature.values)}) AS {self.is_gap}"

    def predicate(self, condition: ColumnCondition) -> str:
        """Return an expression that is true where the column meets the condition."""
        match condition:
            case IsMissing():
                return f"{self._value} IS NULL" if self.feature.type == "nominal" else self._is_missing
            case InInterval():
                return self._in_interval(condition)
            case Equals() | NotEquals():
                return self._comparison(condition)
            case InSet():
                return self._is_one_of(condition.texts)

    def _is_one_of(self, categories: Iterable[str]) -> str:
        keys = [key for category in categories for key in self._categories.keys(category)]
        return f"{self._value} IN {literals(keys)}"

    def _in_interval(self, interval: InInterval) -> str:
        bounds = []
        if math.isfinite(interval.low):
            bounds.append(f"{self._value} > {self._constant(interval.low)}")
        if math.isfinite(interval.high):
            bounds.append(f"{self._value} <= {self._constant(interval.high)}")
        return " AND ".join(bounds) or f"{self._value} IS NOT NULL"

    def _comparison(self, condition: Equals | NotEquals) -> str:
        is_equality = isinstance(condition, Equals)
        operator = "=" if is_equality else "<>"
        if condition.number is not None:
            return f"{self._value} {operator} {self._constant(condition.number)}"
        keys = self._categories.keys(condition.text)
        if len(keys) == 1:
            return f"{self._value} {operator} {literal(keys[0])}"
        return f"{self._value} {'IN' if is_equality else 'NOT IN'} {literals(keys)}"

    def _constant(self, number: float) -> str:
        """Return an operand. A date is a number of seconds, so a comment spells it out."""
        if self.feature.type == "date":
            return f"{format_number(number)} /* {format_number(number, is_date=True)} */"
        return repr(float(number))


def _categories_in(conditions: Iterable[ColumnCondition]) -> list[str]:
    """Return the texts that the conditions name."""
    texts = []
    for condition in conditions:
        if isinstance(condition, Equals | NotEquals):
            texts.append(condition.text)
        elif isinstance(condition, InSet):
            texts.extend(condition.texts)
    return texts


def row_values(columns: Sequence[InputColumn]) -> str:
    """Return a subquery of one row, with all that the columns' predicates use."""
    if not columns:
        return "(SELECT 1 AS nothing_read) AS readings"
    texts = select_list(column.select_text() for column in columns)
    entries = [CONSTANTS, f"texts AS (SELECT\n    {texts}\n  {EVALUATE_ONCE})"]
    sources = ["texts"]
    for (column_type, notation), group in _by_notation(columns).items():
        read = read_dates if column_type == "date" else read_numbers
        steps = read(group, notation)
        name = f"{steps.last_name}_by_column"
        results = select_list(f"max(value) FILTER (WHERE place = {place}) AS r{place}" for place in group)
        entries += [*steps.entries, f"{name} AS (SELECT\n    {results}\n  FROM {steps.last_name})"]
        sources.append(name)
    values = select_list(entry for column in columns for entry in column.select_values())
    query = f"WITH {select_list(entries)}\n  SELECT\n    {values}\n  FROM {', '.join(sources)}"
    return f"({query} {EVALUATE_ONCE}) AS readings"


def _by_notation(columns: Sequence[InputColumn]) -> dict[tuple[str, str], dict[int, str]]:
    """Return the columns of numbers and dates by their type and notation, and then by their place."""
    groups: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for column in columns:
        feature = column.feature
        if feature.type == "date":
            order = feature.notation if feature.notation in ("dmy", "mdy") else ""
            groups["date", order][column.place] = column.source
        elif feature.type == "numeric":
            decimal_mark = "," if feature.notation == "," else "."
            groups["numeric", decimal_mark][column.place] = column.source
    return groups
