"""SQL that reads a column's values as an upload does, and tests conditions on them.

It uses only what Postgres and SQLite share. Every column is read from its text, so that it may have any type.
"""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from core.data.conditions import ColumnCondition, Equals, InInterval, IsMissing, NotEquals
from core.data.items import Feature
from core.data.notation import CURRENCIES, NO_NUMBER, THOUSANDS

# Each subquery ends with this, or a planner would copy its expressions into every place that uses them.
EVALUATE_ONCE = "LIMIT 1 OFFSET 0"

_BOOLEAN_DIGITS = {"true": "1", "false": "0"}  # SQLite keeps booleans as numbers.
_EPOCH = datetime(1970, 1, 1)
# The marks that are dropped from a number's text, and those that stand for a minus sign.
_NUMBER_REPLACEMENTS = dict.fromkeys(f"{CURRENCIES}%{THOUSANDS},)", "") | dict.fromkeys("(−", "-")


def identifier(name: str) -> str:
    """Quote the name of a table or a column."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quote a text."""
    return "'" + text.replace("'", "''") + "'"


class InputColumn(NamedTuple):
    """A column of the table that is scored. The query gives its text one alias, and the value read from it another."""

    feature: Feature
    number: int
    fold_case: bool

    @property
    def text_alias(self) -> str:
        return f"t{self.number}"

    @property
    def value_alias(self) -> str:
        return f"v{self.number}"

    def select_text(self, table_alias: str) -> str:
        """Return the entry of a select list for the column's trimmed text, which is NULL if it is empty."""
        return f"NULLIF(trim(CAST({table_alias}.{identifier(self.feature.name)} AS TEXT)), '') AS {self.text_alias}"

    def select_value(self) -> str:
        """Return the entry of a select list for the column's value, which is NULL if the text cannot be read."""
        if self.feature.type == "nominal":
            value = self.text_alias
        elif self.feature.type == "date":
            value = _read_date(self.text_alias)
        else:
            value = _read_number(self.text_alias, decimal_mark=self.feature.notation)
        return f"{value} AS {self.value_alias}"

    def predicate(self, condition: ColumnCondition) -> str:
        """Return an expression that is true where the column meets the condition."""
        match condition:
            case IsMissing():
                return self._is_missing()
            case InInterval():
                return self._in_interval(condition)
            case Equals() | NotEquals():
                return self._comparison(condition)

    def _is_missing(self) -> str:
        markers = [""] if self.feature.type == "nominal" else ["", *NO_NUMBER]
        marker_list = ", ".join(map(literal, markers))
        return f"COALESCE(lower({self.text_alias}), '') IN ({marker_list})"

    def _in_interval(self, interval: InInterval) -> str:
        bounds = []
        if math.isfinite(interval.low):
            bounds.append(f"{self.value_alias} > {self._constant(interval.low)}")
        if math.isfinite(interval.high):
            bounds.append(f"{self.value_alias} <= {self._constant(interval.high)}")
        return " AND ".join(bounds) or f"{self.value_alias} IS NOT NULL"

    def _comparison(self, condition: Equals | NotEquals) -> str:
        value = self.value_alias
        is_equality = isinstance(condition, Equals)
        operator = "=" if is_equality else "<>"
        if condition.number is not None:
            return f"{value} {operator} {self._constant(condition.number)}"
        if _is_boolean(self.feature):
            membership = "IN" if is_equality else "NOT IN"
            word = condition.text.lower()
            return f"lower({value}) {membership} ({literal(word)}, {literal(_BOOLEAN_DIGITS[word])})"
        if self.fold_case:
            return f"lower({value}) {operator} lower({literal(condition.text)})"
        return f"{value} {operator} {literal(condition.text)}"

    def _constant(self, number: float) -> str:
        """Return an operand in the form that the column's values have."""
        if self.feature.type == "date":
            moment = _EPOCH + timedelta(seconds=math.floor(number))
            return literal(moment.isoformat(" "))
        return repr(number)


def _is_boolean(feature: Feature) -> bool:
    """Return whether the column's only values are true and false, each in one spelling."""
    spellings = [value.lower() for value in feature.values or ()]
    return len(set(spellings)) == len(spellings) and set(spellings) <= _BOOLEAN_DIGITS.keys()


def _read_date(text: str) -> str:
    """Return an expression for an ISO date or time as 'YYYY-MM-DD HH:MM:SS', which sorts as text in time's order."""
    padding = f"substr('0000-00-00 00:00:00', length({text}) + 1)"
    moment = f"substr(replace({text}, 'T', ' ') || {padding}, 1, 19)"
    is_iso_date = f"substr({text}, 5, 1) = '-' AND substr({text}, 8, 1) = '-'"
    return f"CASE WHEN {is_iso_date} THEN {moment} END"


def _read_number(text: str, decimal_mark: str) -> str:
    """Return an expression that does what `read_number` does, but with no regular expression, which SQLite lacks."""
    bare = _with_decimal_point(text) if decimal_mark == "," else text
    for mark, replacement in _NUMBER_REPLACEMENTS.items():
        bare = f"replace({bare}, {literal(mark)}, {literal(replacement)})"

    # Postgres fails on a cast of anything but a number. ltrim leaves nothing of a text that has only these characters.
    unsigned = "replace(replace(lower(trim(bare, '+-')), 'e-', 'e'), 'e+', 'e')"
    has_only_number_characters = f"ltrim({unsigned}, '0123456789.e') = ''"
    has_a_digit = "ltrim(bare, '+-.eE') <> ''"
    has_one_point_at_most = "bare NOT LIKE '%.%.%'"
    with_sign_in_front = "CASE WHEN bare LIKE '%-' THEN '-' || rtrim(bare, '-') ELSE bare END"
    return (
        f"(SELECT CAST({with_sign_in_front} AS DOUBLE PRECISION)\n"
        f"      FROM (SELECT {bare} AS bare {EVALUATE_ONCE}) AS tidied\n"
        f"      WHERE {has_only_number_characters} AND {has_a_digit} AND {has_one_point_at_most})"
    )


def _with_decimal_point(text: str) -> str:
    """Return an expression that turns 1.200,5 into 1200.5."""
    # The database writes its own numbers with a point, whatever the file had, so those are left alone.
    is_native_number = f"ltrim({text}, '0123456789+-.eE') = '' AND {text} NOT LIKE '%.%.%'"
    converted = f"replace(replace({text}, '.', ''), ',', '.')"
    return f"CASE WHEN {is_native_number} THEN {text} ELSE {converted} END"
