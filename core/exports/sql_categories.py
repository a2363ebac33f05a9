"""SQL that finds a cell's category as `CategoryEncoder` does."""

import re
import unicodedata
from collections.abc import Iterable

from core.data.condition_text import MISSING_TEXT
from core.data.values import BOOLEANS, ValueIndex, value_key
from core.exports.sql_syntax import DIGITS, Steps, literal, literals, replaced, type_in_sqlite

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)")
_MAX_NESTED_REPLACEMENTS = 8
_SQLITE_BOOLEANS = {"1": "true", "0": "false"}


class CategoryReader:
    """Turns a column's cells into keys, which are equal where the cells are the same category.

    `categories` are all that were seen, and `tested` those that the query must recognise. The SQL has only the cases
    that the latter need.
    """

    def __init__(self, categories: list[str], tested: Iterable[str], fold_case: bool) -> None:
        self._categories = categories
        self._fold_case = fold_case
        self._index = ValueIndex(categories, fold_case)
        self._tested_keys = {self._shared_key(category) for category in tested}

        # Of two categories that are one value, the last gets every spelling but the other's own.
        last_by_key = {value_key(category, fold_case): category for category in categories}
        self._exact_only = set(categories) - set(last_by_key.values())

    def _shared_key(self, category: str) -> str:
        key = value_key(category, self._fold_case)
        # A capital sigma has two small forms, which `replace` cannot choose between.
        return key.replace("ς", "σ") if self._fold_case else key

    def keys(self, category: str) -> list[str]:
        """Return the keys of the cells that are this category."""
        if category in self._exact_only:
            return _unicode_forms(f" {category}")  # No other key starts with a space.
        return _unicode_forms(self._shared_key(category))

    def key(self, text: str, column: str) -> str:
        """Return an expression for a cell's key, given its trimmed text. It is NULL for a missing value."""
        missing = [""] if self._has(MISSING_TEXT) else ["", MISSING_TEXT]
        cases = [f"WHEN {text} IN {literals(missing)} THEN NULL"]

        exact = [category for category in sorted(self._exact_only) if self._shared_key(category) in self._tested_keys]
        if exact:
            spellings = [form for category in exact for form in _unicode_forms(category)]
            cases.append(f"WHEN {text} IN {literals(spellings)} THEN ' ' || {text}")

        if any(_WHOLE_NUMBER.fullmatch(key) for key in self._tested_keys):
            cases.append(f"WHEN {_is_whole_float(text)} THEN rtrim(rtrim({text}, '0'), '.')")

        if any(key in BOOLEANS for key in self._tested_keys):
            cases.append(f"WHEN lower({text}) IN {literals(BOOLEANS)} THEN lower({text})")
            for digit, word in _SQLITE_BOOLEANS.items():
                if not self._has(digit):
                    cases.append(
                        f"WHEN {text} = '{digit}' AND {type_in_sqlite(column)} = 'integer' THEN {literal(word)}"
                    )

        cases.append(f"ELSE {self._lowercase(text) if self._fold_case else text}")
        return "CASE " + "\n      ".join(cases) + " END"

    def _has(self, text: str) -> bool:
        return self._index.get(text) is not None

    def _lowercase(self, text: str) -> str:
        """Return an expression for a text in lower case. `lower` may know only ASCII, so other letters are replaced."""
        letters = {letter for key in self._tested_keys for form in _unicode_forms(key) for letter in form}
        seen = {letter for category in self._categories for letter in category}
        capitals = seen | {letter.upper() for letter in letters}
        replacements = [
            (capital, capital.lower())
            for capital in sorted(capitals)
            if len(capital) == 1 and not capital.isascii() and capital.lower() != capital
            if set(capital.lower()) <= letters
        ]
        if "σ" in letters:
            replacements.append(("ς", "σ"))
        if len(replacements) <= _MAX_NESTED_REPLACEMENTS:
            return f"lower({replaced(text, dict(replacements))})"

        steps = Steps("folded", "text0", [text])
        starts = range(0, len(replacements), _MAX_NESTED_REPLACEMENTS)
        for i, start in enumerate(starts):
            some = dict(replacements[start : start + _MAX_NESTED_REPLACEMENTS])
            steps.add(str(i), where=(), **{f"text{i + 1}": replaced(f"text{i}", some)})
        return f"(WITH {', '.join(steps.entries)} SELECT lower(text{len(starts)}) FROM {steps.last_name})"


def _is_whole_float(text: str) -> str:
    """Return an expression for whether a text matches WHOLE_NUMBER_AS_FLOAT, as 501.0 does and 0042.0 does not."""
    unsigned = f"ltrim({text}, '-')"
    checks = [
        f"{text} LIKE '%_.%0'",
        f"{text} NOT LIKE '--%'",
        f"rtrim(ltrim({unsigned}, '{DIGITS}'), '0') = '.'",
        f"({unsigned} LIKE '0.%' OR substr({unsigned}, 1, 1) NOT IN ('0', '.'))",
    ]
    return " AND ".join(checks)


def _unicode_forms(text: str) -> list[str]:
    """Return a text as it is and, if it has accents, with those as characters of their own."""
    return list(dict.fromkeys([text, unicodedata.normalize("NFD", text)]))
