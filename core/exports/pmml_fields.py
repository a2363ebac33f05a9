"""PMML's derived fields that read a column's cells as a prediction does, and the predicates that test them.

Every column comes in as text, since a scorer fails on `N/A` in a field that is declared as a number. Each derived field
is one step of `core.data.column_encoder`. Regular expressions keep to what Java and PCRE share.
"""

import math
import re
import sys
from collections.abc import Collection, Iterator

from core.data.column_encoder import MISSING_NUMBERS
from core.data.condition_text import MISSING_TEXT
from core.data.conditions import ColumnCondition, Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature
from core.data.notation import GROUP_MARKS, NUMBER_PATTERNS, UNDECORATE
from core.data.table import WHITESPACE
from core.data.values import BOOLEANS, WHOLE_NUMBER_AS_FLOAT, value_key
from core.exports.pmml_xml import element

_PLAIN_NUMBER = r"^ *[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)? *\z"
# Scorers differ in how they read these in an Array.
_UNSAFE_IN_ARRAY = re.compile(r'["\\\r\n\t]|\]\]>')
_INFINITY = "1e999"
_EXACT_SPELLING = "(as spelled)"


def _apply(function: str, *arguments: str) -> str:
    return element("Apply", arguments, function=function)


def _text(text: str) -> str:
    """Return a constant. A user's text must go through `_by_codes` first."""
    return _constant(text, "string")


def _constant(text: str, data_type: str) -> str:
    # Java's XML parser hands other text over in pieces, of which pypmml keeps only the last.
    return element("Constant", [f"<![CDATA[{text}]]>"], dataType=data_type)


def _by_codes(text: str) -> str:
    """Return a pattern for these characters that names each by its code, so that none is special in it or in XML."""
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def _number(number: float) -> str:
    return _constant(repr(number), "double")


def _if(condition: str, then: str, otherwise: str | None = None) -> str:
    """Return a choice between two expressions. With no `otherwise`, the result is missing where the condition fails."""
    if otherwise is None:
        return _apply("if", condition, then)
    return _apply("if", condition, then, otherwise)


def _is_in(value: str, texts: Collection[str]) -> str:
    return _apply("isIn", value, *map(_text, sorted(texts)))


def _matches(value: str, pattern: str) -> str:
    return _apply("matches", value, _text(pattern))


def _replace(value: str, pattern: str, replacement: str) -> str:
    return _apply("replace", value, _text(pattern), _text(replacement))


def _remove(value: str, pattern: str) -> str:
    """Return the value without the matches of a pattern that has no groups."""
    # An empty group stands in for an empty constant, which a scorer may take for a missing value.
    return _replace(value, f"(?:{pattern})()", "$1")


def _replace_first(value: str, pattern: str, python_replacement: str) -> str:
    """Return what `re.sub` gives with count=1. PMML replaces every match, so the pattern is tied to the start."""
    return _replace(value, f"^(.*?)(?:{pattern})", "$1" + python_replacement.replace(r"\1", "$2"))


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

    def _set_predicate(self, condition: InSet) -> str:
        operands = [str(self._operand(Equals(condition.column, text))) for text in condition.texts]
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
        name = f"{step}({self.feature.name})"
        while name in self._taken_names:
            name = f"_{name}"
        return name

    def _reference(self, step: str) -> str:
        return element("FieldRef", field=self._name(step))

    def _derive(self, step: str, expression: str, source: str, data_type: str = "string") -> str:
        """Return a step's DerivedField. It is missing where the field that `source` refers to is."""
        guarded = _if(_apply("isNotMissing", source), expression)
        optype = "categorical" if data_type == "string" else "continuous"
        return element("DerivedField", [guarded], name=self._name(step), optype=optype, dataType=data_type)

    def _trimmed_field(self) -> str:
        """Return the DerivedField of the cell without its outer white space. It is missing if the cell is blank."""
        cell = element("FieldRef", field=self.feature.name)
        spaces = _by_codes(WHITESPACE)
        trimmed = _replace(cell, rf"^[{spaces}]+|([^{spaces}])[{spaces}]+\z", "$1")
        return self._derive("trimmed", _if(_matches(cell, f"[^{spaces}]"), trimmed), source=cell)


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
            present = _if(_apply("notEqual", trimmed, _text(MISSING_TEXT)), trimmed)
        yield self._derive("text", present, source=trimmed)

        text = self._reference("text")
        value = self._key(text)
        if self._exact_spellings:
            spellings = "|".join(map(_by_codes, sorted(self._exact_spellings)))
            value = _if(_matches(text, rf"^(?:{spellings})\z"), _apply("concat", text, _text(_EXACT_SPELLING)), value)
        yield self._derive("value", value, source=text)

    def _key(self, text: str) -> str:
        """Return the expression for `value_key`."""
        lowercase = _apply("lowercase", text)
        folded = lowercase if self._fold_case else _if(_is_in(lowercase, BOOLEANS), lowercase, text)
        return _replace(folded, WHOLE_NUMBER_AS_FLOAT, "$1")

    def _operand(self, condition: Equals | NotEquals) -> str:
        if condition.text in self._exact_spellings:
            return condition.text + _EXACT_SPELLING
        return value_key(condition.text, self._fold_case)


class NumberField(InputField):
    """A column of numbers. A text that is no number meets no condition, not even that of being missing."""

    def derived_fields(self) -> Iterator[str]:
        yield self._trimmed_field()

        trimmed = self._reference("trimmed")
        is_marker = _is_in(_apply("lowercase", trimmed), MISSING_NUMBERS - {""})
        yield self._derive("text", _if(_apply("not", is_marker), trimmed), source=trimmed)

        text = self._reference("text")
        yield self._derive("undecorated", self._undecorated(text), source=text)
        yield self._derive("plain", self._plain(self._reference("undecorated")), source=text)

        # Casting any other text would fail. It becomes infinite, and is then dropped like a number that is too large.
        plain = self._reference("plain")
        castable = _if(_matches(plain, _PLAIN_NUMBER), plain, _text(_INFINITY))
        yield self._derive("number", castable, source=text, data_type="double")

        number = self._reference("number")
        is_finite = _apply("lessOrEqual", _apply("abs", number), _number(sys.float_info.max))
        without_negative_zero = _apply("+", number, _number(0.0))
        yield self._derive("value", _if(is_finite, without_negative_zero), source=text, data_type="double")

    def _undecorated(self, text: str) -> str:
        """Return the expression for the text without units, with its sign in front, and with booleans as digits."""
        text = _replace(text, r"(?i)^true\z", "1")
        text = _replace(text, r"(?i)^false\z", "0")
        for pattern, replacement in UNDECORATE:
            text = _replace_first(text, pattern, replacement)
        return text

    def _plain(self, text: str) -> str:
        """Return the expression that turns a number in the column's notation, such as 1.200,5, into 1200.5."""
        decimal_mark = self.feature.notation or "."
        ungrouped = _remove(text, GROUP_MARKS[decimal_mark])
        return _if(_matches(text, NUMBER_PATTERNS[decimal_mark]), _replace(ungrouped, ",", "."), text)

    def _operand(self, condition: Equals | NotEquals) -> float | None:
        return condition.number


def make_field(feature: Feature, taken_names: Collection[str], fold_case: bool) -> InputField:
    """Return the field of a column of categories or numbers."""
    if feature.type == "nominal":
        return CategoryField(feature, taken_names, fold_case)
    return NumberField(feature, taken_names)
