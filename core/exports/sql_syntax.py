"""Pieces of SQL that both Postgres and SQLite run.

The two share no regular expressions and no function that finds one text in another. So texts are taken apart with
`ltrim`, which drops a run of certain characters, and they are checked by their `shape`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from core.data.table import WHITESPACE

# Each subquery ends with this, or a planner would copy its expressions into every place that uses them.
# No subquery has more rows than a table has columns.
EVALUATE_ONCE = "LIMIT 32767 OFFSET 0"

DIGITS = "0123456789"
_MAX_TERMS = 100  # without brackets, since SQLite limits how deep an expression may be

# A backslash is an escape under one of Postgres's settings, and editors and drivers change control characters.
_UNSAFE_CHARACTER = re.compile(r"([\\\x00-\x1f])")


def identifier(name: str) -> str:
    """Quote the name of a table or a column."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Return an expression for a text."""
    pieces = []
    for piece in _UNSAFE_CHARACTER.split(text):
        if _UNSAFE_CHARACTER.match(piece):
            pieces.append(f'CAST("char"({ord(piece)}) AS TEXT)')
        elif piece:
            pieces.append("'" + piece.replace("'", "''") + "'")
    if len(pieces) > 1:
        return f"({' || '.join(pieces)})"
    return pieces[0] if pieces else "''"


def literals(texts: Iterable[str]) -> str:
    """Return a list of texts for IN."""
    return f"({', '.join(map(literal, texts))})"


def double(number: float) -> str:
    """Return an expression for a float. Postgres would take the bare digits for an exact decimal."""
    return f"CAST({float(number)!r} AS DOUBLE PRECISION)"


def chained(terms: Sequence[str], operator: str) -> str:
    """Return the terms with an associative operator between them, in bracketed groups if there are many."""
    if len(terms) > _MAX_TERMS:
        groups = [terms[start : start + _MAX_TERMS] for start in range(0, len(terms), _MAX_TERMS)]
        return chained([f"({chained(group, operator)})" for group in groups], operator)
    return f"\n      {operator} ".join(terms)


# The entry of a WITH clause that `trimmed` needs.
CONSTANTS = f"constants AS (SELECT {literal(WHITESPACE)} AS white_space)"


def trimmed(text: str) -> str:
    """Return an expression for a text without the white space that an upload trims."""
    return f"trim({text}, (SELECT white_space FROM constants))"


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    """Return an expression that makes the replacements in order. SQLite can parse about a dozen in one expression."""
    for old, new in replacements.items():
        text = f"replace({text}, {literal(old)}, {literal(new)})"
    return text


def shape(text: str) -> str:
    """Return an expression for a text with a 9 for each digit, such as 99:99 for 10:30."""
    return replaced(text, dict.fromkeys(DIGITS.removesuffix("9"), "9"))


def before(text: str, suffix: str) -> str:
    """Return an expression for what precedes a suffix of a text."""
    return f"substr({text}, 1, length({text}) - length({suffix}))"


def by_database(*, postgres: str, sqlite: str) -> str:
    """Return an expression that is one thing in Postgres and another in SQLite.

    SQLite ignores the case of quoted names, so there the inner table hides the outer one, whose functions it never
    looks up. Postgres takes the outer one, but checks both: `sqlite` must be valid there too.
    """
    return (
        f"(WITH own AS (SELECT {postgres} AS answer)"
        f' SELECT (WITH "OWN" AS (SELECT {sqlite} AS answer) SELECT answer FROM own))'
    )


def type_in_sqlite(column: str) -> str:
    """Return an expression for a cell's type in SQLite, such as 'integer'. In Postgres it is an empty text.

    Postgres has no such function. It finds a row by that name and no column, and reads the row's field `typeof`.
    """
    row = f"""SELECT {column} AS "RULEMINE_CELL", CAST('' AS TEXT) AS typeof"""
    return f"(SELECT typeof(rulemine_cell) FROM ({row}) AS rulemine_cell)"


class Steps:
    """The entries of a WITH clause, each of which reads the one before. Unlike subqueries, they do not nest."""

    def __init__(self, prefix: str, columns: str, rows: Iterable[str]) -> None:
        self._prefix = prefix
        self.last_name = f"{prefix}_cells"
        values = ",\n      ".join(f"({row})" for row in rows)
        self.entries = [f"{self.last_name} ({columns}) AS (VALUES\n      {values})"]

    def add(self, name: str, /, *, where: Iterable[str] = (), **columns: str) -> None:
        """Add columns. They are computed only for the rows that meet all of `where`, which may thus guard a cast."""
        select = ",\n      ".join(["*", *(f"{value} AS {alias}" for alias, value in columns.items())])
        conditions = "\n        AND ".join(where)
        where_clause = f"\n      WHERE {conditions}" if conditions else ""
        source = self.last_name
        self.last_name = f"{self._prefix}_{name}"
        self.entries.append(f"{self.last_name} AS (SELECT {select}\n      FROM {source}{where_clause} {EVALUATE_ONCE})")
