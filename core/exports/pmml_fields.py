"""PMML's derived fields that read a column's cells as a prediction does, and the predicates that test them.

Every column comes in as text, since a scorer fails on `N/A` in a field that is declared as a number. Each derived field
is one step of `core.data.column_encoder`.
"""

import math
import re
import sys
from collections.abc import Collection, Iterable, Iterator

from core.data.column_encoder import MISSING_NUMBERS
from core.data.condition_text import MISSING_TEXT
from core.data.conditions import ColumnCondition, Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature
from core.data.notation import GROUP_MARKS, NUMBER_PATTERNS, UNDECORATE
from core.data.table import WHITESPACE
from core.data.values import BOOLEANS, WHOLE_NUMBER_AS_FLOAT, value_key
from core.exports.pmml_expressions import (
    apply,
    by_codes,
    if_else,
    is_in,
    matches,
    number_constant,
    remove,
    replace,
    replace_first,
    text_constant,
)
from core.exports.pmml_xml import element

_PLAIN_NUMBER = r"^ *[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)? *\z"
# Scorers differ in how they read these in an Array.
_UNSAFE_IN_ARRAY = re.compile(r'["\\\r\n\t]|\]\]>')
_INFINITY = "1e999"
_EXACT_SPELLING = "(as spelled)"


def unused_name(name: str, taken_names: Collection[str]) -> str:
    """Return the name, with as many underscores in front as make it differ from those that are taken."""
    while name in taken_names:
        name = f"_{name}"
    return name


class InputField:
    """A column of the rows that are scored. `taken_names` are those that no derived field may have."""

    def __init__(self, feature: Feature, taken_names: Collection[str]) -> None:
        self.feature = feature
        self._taken_names = taken_names

    def derived_fields(self) -> Iterator[str]:
        """Yield the DerivedFields. That of the step `text` is missing where the cell is, and `value` is compared."""
        raise NotImplementedError

    def predicates(self, condition: ColumnCondition) -> list[str]:
        """Return the predicates that together say the same as the condition."""
        match condition:
            case IsMissing():
                return [element("SimplePredicate", field=self._name("text"), operator="isMissing")]
            case InInterval():
                ends = [("greaterThan", condition.low), ("lessOrEqual", condition.high)]
                bounds = [self._comparison(operator, end) for operator, end in ends if math.isfinite(end)]
                return bounds or [self._comparison("isNotMissing", None)]
            case Equals():
                return [self._comparison("equal", self._operand(condition))]
            case NotEquals():
                return [self._comparison("notEqual", self._operand(condition))]
            case InSet():
                return [self._set_predicate(condition)]

    def known_field(self, allows_unseen: bool) -> str:
        """Return the DerivedField that `test` and `is_gap` read. It is the value, and is missing at a gap."""
        value = self._reference("value")
        if self.feature.type != "nominal":
            return self._derive("known", value, source=value, data_type="double")
        if allows_unseen:
            return self._derive("known", value, source=value)
        was_seen = is_in(value, self._category_operands(self.feature.values or []))
        return self._derive("known", if_else(was_seen, value), source=value)

    def is_gap(self) -> str:
        """Return an expression for whether the value is missing, unreadable or an unseen category."""
        return apply("isMissing", self._reference("known"))

    def test(self, condition: ColumnCondition) -> str:
        """Return an expression for whether the condition holds. At a gap, only that of IsMissing has a value."""
        value = self._reference("known")
        match condition:
            case IsMissing():
                return apply("isMissing", self._reference("text"))
            case InInterval():
                ends = [("greaterThan", condition.low), ("lessOrEqual", condition.high)]
                bounds = [apply(name, value, number_constant(float(end))) for name, end in ends if math.isfinite(end)]
                if len(bounds) > 1:
                    return apply("and", *bounds)
                return bounds[0] if bounds else apply("isNotMissing", value)
            case Equals() | NotEquals():
                if condition.number is None:
                    is_equal = is_in(value, self._category_operands([condition.text]))
                else:
                    is_equal = apply("equal", value, number_constant(float(condition.number)))
                return is_equal if isinstance(condition, Equals) else apply("not", is_equal)
            case InSet():
                return is_in(value, self._category_operands(condition.texts))

    def _category_operands(self, categories: Iterable[str]) -> list[str]:
        return [str(self._operand(Equals(self.feature.name, category))) for category in categories]

    def _set_predicate(self, condition: InSet) -> str:
        operands = self._category_operands(condition.texts)
        if any(_UNSAFE_IN_ARRAY.search(operand) for operand in operands):
            comparisons = [self._comparison("equal", operand) for operand in operands]
            return element("CompoundPredicate", comparisons, booleanOperator="or")
        quoted = " ".join(f'"{operand}"' for operand in operands)
        array = element("Array", [f"<![CDATA[{quoted}]]>"], n=len(operands), type="string")
        return element("SimpleSetPredicate", [array], field=self._name("value"), booleanOperator="isIn")

    def _operand(self, condition: Equals | NotEquals) -> str | float | None:
        raise NotImplementedError

    def _comparison(self, operator: str, operand: str | float | None) -> str:
        return element("SimplePredicate", field=self._name("value"), operator=operator, value=operand)

    def _name(self, step: str) -> str:
        """Return the name of a step's field, such as text(age)."""
        return unused_name(f"{step}({self.feature.name})", self._taken_names)

    def _reference(self, step: str) -> str:
        return element("FieldRef", field=self._name(step))

    def _derive(self, step: str, expression: str, source: str, data_type: str = "string") -> str:
        """Return a step's DerivedField. It is missing where the field that `source` refers to is."""
        guarded = if_else(apply("isNotMissing", source), expression)
        optype = "categorical" if data_type == "string" else "continuous"
        return element("DerivedField", [guarded], name=self._name(step), optype=optype, dataType=data_type)

    def _trimmed_field(self) -> str:
        """Return the DerivedField of the cell without its outer white space. It is missing if the cell is blank."""
        cell = element("FieldRef", field=self.feature.name)
        spaces = by_codes(WHITESPACE)
        trimmed = replace(cell, rf"^[{spaces}]+|([^{spaces}])[{spaces}]+\z", "$1")
        return self._derive("trimmed", if_else(matches(cell, f"[^{spaces}]"), trimmed), source=cell)


class CategoryField(InputField):
    """A column of categories, which are compared by their `value_key`."""

    def __init__(self, feature: Feature, taken_names: Collection[str], fold_case: bool) -> None:
        super().__init__(feature, taken_names)
        self._fold_case = fold_case
        categories = feature.values or []
        self._category_by_key = {value_key(category, fold_case): category for category in categories}
        # Stored data may hold one value in two spellings. As in `ValueIndex`, the last one stands for all the others.
        self._exact_spellings = set(categories) - set(self._category_by_key.values())

    def derived_fields(self) -> Iterator[str]:
        yield self._trimmed_field()

        trimmed = self._reference("trimmed")
        present = trimmed
        if MISSING_TEXT not in self._category_by_key:
            present = if_else(apply("notEqual", trimmed, text_constant(MISSING_TEXT)), trimmed)
        yield self._derive("text", present, source=trimmed)

        text = self._reference("text")
        value = self._key(text)
        if self._exact_spellings:
            spellings = "|".join(map(by_codes, sorted(self._exact_spellings)))
            value = if_else(
                matches(text, rf"^(?:{spellings})\z"), apply("concat", text, text_constant(_EXACT_SPELLING)), value
            )
        yield self._derive("value", value, source=text)

    def _key(self, text: str) -> str:
        """Return the expression for `value_key`."""
        lowercase = apply("lowercase", text)
        folded = lowercase if self._fold_case else if_else(is_in(lowercase, BOOLEANS), lowercase, text)
        return replace(folded, WHOLE_NUMBER_AS_FLOAT, "$1")

    def _operand(self, condition: Equals | NotEquals) -> str:
        if condition.text in self._exact_spellings:
            return condition.text + _EXACT_SPELLING
        return value_key(condition.text, self._fold_case)


class NumberField(InputField):
    """A column of numbers. A text that is no number meets no condition, not even that of being missing."""

    def derived_fields(self) -> Iterator[str]:
        yield self._trimmed_field()

        trimmed = self._reference("trimmed")
        is_marker = is_in(apply("lowercase", trimmed), MISSING_NUMBERS - {""})
        yield self._derive("text", if_else(apply("not", is_marker), trimmed), source=trimmed)

        text = self._reference("text")
        yield self._derive("undecorated", self._undecorated(text), source=text)
        yield self._derive("plain", self._plain(self._reference("undecorated")), source=text)

        # Casting any other text would fail. It becomes infinite, and is then dropped like a number that is too large.
        plain = self._reference("plain")
        castable = if_else(matches(plain, _PLAIN_NUMBER), plain, text_constant(_INFINITY))
        yield self._derive("number", castable, source=text, data_type="double")

        number = self._reference("number")
        is_finite = apply("lessOrEqual", apply("abs", number), number_constant(sys.float_info.max))
        without_negative_zero = apply("+", number, number_constant(0.0))
        yield self._derive("value", if_else(is_finite, without_negative_zero), source=text, data_type="double")

    def _undecorated(self, text: str) -> str:
        """Return the expression for the text without units, with its sign in front, and with booleans as digits."""
        text = replace(text, r"(?i)^true\z", "1")
        text = replace(text, r"(?i)^false\z", "0")
        for pattern, replacement in UNDECORATE:
            text = replace_first(text, pattern, replacement)
        return text

    def _plain(self, text: str) -> str:
        """Return the expression that turns a number in the column's notation, such as 1.200,5, into 1200.5."""
        decimal_mark = self.feature.notation or "."
        ungrouped = remove(text, GROUP_MARKS[decimal_mark])
        return if_else(matches(text, NUMBER_PATTERNS[decimal_mark]), replace(ungrouped, ",", "."), text)

    def _operand(self, condition: Equals | NotEquals) -> float | None:
        return condition.number


def make_field(feature: Feature, taken_names: Collection[str], fold_case: bool) -> InputField:
    """Return the field of a column of categories or numbers."""
    if feature.type == "nominal":
        return CategoryField(feature, taken_names, fold_case)
    return NumberField(feature, taken_names)
