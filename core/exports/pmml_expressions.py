"""PMML's expressions, as text. Regular expressions keep to what Java and PCRE share."""

import re
from collections.abc import Collection

from core.exports.pmml_xml import element

_BREAKS_CONSTANT = re.compile(r"\]\]>|[\r\n]")  # ends a CDATA section, or is changed by an XML parser


def apply(function: str, *arguments: str) -> str:
    return element("Apply", arguments, function=function)


def text_constant(text: str) -> str:
    """Return a constant. A user's text must go through `by_codes` first, or be given to `is_in`."""
    return _constant(text, "string")


def _constant(text: str, data_type: str) -> str:
    # Java's XML parser hands other text over in pieces, of which pypmml keeps only the last.
    return element("Constant", [f"<![CDATA[{text}]]>"], dataType=data_type)


def by_codes(text: str) -> str:
    """Return a pattern for these characters that names each by its code, so that none is special in it or in XML."""
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def number_constant(number: float) -> str:
    return _constant(repr(number), "double")


def if_else(condition: str, then: str, otherwise: str | None = None) -> str:
    """Return a choice between two expressions. With no `otherwise`, the result is missing where the condition fails."""
    if otherwise is None:
        return apply("if", condition, then)
    return apply("if", condition, then, otherwise)


def is_in(value: str, texts: Collection[str]) -> str:
    """Return an expression for whether the value is one of these texts, which may be a user's."""
    plain_texts = {text for text in texts if not _BREAKS_CONSTANT.search(text)}
    other_texts = set(texts) - plain_texts
    tests = []
    if plain_texts:
        tests.append(apply("isIn", value, *map(text_constant, sorted(plain_texts))))
    if other_texts:
        choices = "|".join(map(by_codes, sorted(other_texts)))
        tests.append(matches(value, rf"^(?:{choices})\z"))
    if len(tests) > 1:
        return apply("or", *tests)
    return tests[0] if tests else _constant("false", "boolean")


def matches(value: str, pattern: str) -> str:
    return apply("matches", value, text_constant(pattern))


def replace(value: str, pattern: str, replacement: str) -> str:
    return apply("replace", value, text_constant(pattern), text_constant(replacement))


def remove(value: str, pattern: str) -> str:
    """Return the value without the matches of a pattern that has no groups."""
    # An empty group stands in for an empty constant, which a scorer may take for a missing value.
    return replace(value, f"(?:{pattern})()", "$1")


def replace_first(value: str, pattern: str, python_replacement: str) -> str:
    """Return what `re.sub` gives with count=1. PMML replaces every match, so the pattern is tied to the start."""
    return replace(value, f"^(.*?)(?:{pattern})", "$1" + python_replacement.replace(r"\1", "$2"))
