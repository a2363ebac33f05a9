"""SQL that reads numbers as `as_number` does.

Postgres fails the whole query on a cast of anything but a number in range, so a text is cast only once it is checked.
"""

from core.data.notation import CURRENCIES, THOUSANDS
from core.data.table import WHITESPACE
from core.exports.sql_syntax import (
    DIGITS,
    Steps,
    before,
    by_database,
    literal,
    literals,
    replaced,
    shape,
    trimmed,
    type_in_sqlite,
)

_MAX_NAME_LENGTH = 63  # of Postgres's type NAME
_MAX_WHOLE_DIGITS = 15  # of an ungrouped number in a file's notation
_MAX_EXPONENT_DIGITS = 9  # An integer holds these, and a longer exponent is as far out of range.
_MAX_SIGNIFICANT_DIGITS = 800  # more than can decide how a float is rounded

# A number is 0.DIGITS times 10 to its magnitude. From these on, it rounds to infinity and to more than zero.
_OVERFLOW_MAGNITUDE = 309
_OVERFLOW_DIGITS = "1797693134862315807"
_UNDERFLOW_MAGNITUDE = -323
_UNDERFLOW_DIGITS = "2470328229206232721"

_SPACES = "".join(filter(str.isspace, WHITESPACE))  # which `float` allows around a number


def _is_plain(text: str, decimal_mark: str) -> str:
    """Return a quick test for the usual text, such as -12.5, which can be cast as it is."""
    conditions = [
        f"trim(substr({text}, 2), '{DIGITS}') IN ('', '.')",
        f"ltrim(substr({text}, 1, 1), '-{DIGITS}') = ''",
        f"{text} NOT IN ('', '-', '-.')",
        f"length({text}) <= {_MAX_NAME_LENGTH}",
    ]
    if decimal_mark == ",":
        conditions.append(f"{text} NOT LIKE '%.___'")
    return " AND ".join(conditions)


def _is_plain_with_comma(text: str) -> str:
    """Return a quick test for the usual text with a decimal comma, such as 12,5."""
    is_short = f"length({text}) BETWEEN 2 AND {_MAX_WHOLE_DIGITS}"
    return f"trim({text}, '{DIGITS}') = ',' AND {text} NOT LIKE '0_%,%' AND {is_short}"


def read_plain_number(text: str, column: str, decimal_mark: str) -> str:
    """Return an expression for a plain cell's number, given its text. It is NULL for any other cell."""
    if_plain = f"CASE WHEN {_is_plain(text, decimal_mark)} THEN {column} END"
    number = f"CAST({_as_stored(if_plain)} AS DOUBLE PRECISION)"
    if decimal_mark != ",":
        return number
    with_point = f"CAST(replace({text}, ',', '.') AS DOUBLE PRECISION)"
    return f"CASE WHEN {_is_plain_with_comma(text)} THEN {with_point}\n      ELSE {number} END"


def _as_stored(column: str) -> str:
    """Return an expression for a cell of any type that can be cast to a float without loss.

    SQLite's text of a float has only 15 digits. NAME is a type of text to Postgres, and one of numbers to SQLite.
    """
    return f"CAST({column} AS NAME)"


def read_numbers(columns: dict[int, str], decimal_mark: str) -> Steps:
    """Return steps that end in a `place` and a `value` for each readable cell that is not plain.

    `columns` are the table's columns, by their place in the query.
    """
    rows = []
    for place, column in columns.items():
        is_native = _is_native_fraction(column) if decimal_mark == "," else "FALSE"
        rows.append(f"{place}, CAST({column} AS TEXT), {_as_stored(column)}, {is_native}")
    prefix = "comma_number" if decimal_mark == "," else "number"
    steps = Steps(prefix, "place, cell, as_stored, is_native", rows)
    _undecorate(steps, decimal_mark)
    _ungroup(steps, decimal_mark)
    _cast(steps)
    return steps


def _is_native_fraction(column: str) -> str:
    """Return a test that tells the number 1.234 from the text 1.234, whose point may separate thousands."""
    stored_type = by_database(postgres=f"json_typeof(to_json({column}))", sqlite=type_in_sqlite(column))
    return f"CASE WHEN CAST({column} AS TEXT) LIKE '%.%' THEN {stored_type} IN ('number', 'real') ELSE FALSE END"


def _undecorate(steps: Steps, decimal_mark: str) -> None:
    """Add `bare`: the text with a plain minus sign in front, and without its currency or percent sign."""
    is_not_plain = [f"NOT ({_is_plain('cell', decimal_mark)})"]
    if decimal_mark == ",":
        is_not_plain.append(f"NOT ({_is_plain_with_comma('cell')})")
    steps.add(
        "trimmed",
        where=[*is_not_plain, "cell NOT LIKE '%−%−%'"],
        written=f"replace(lower({trimmed('cell')}), '−', '-')",
    )
    steps.add(
        "negated",
        signed=(
            "CASE WHEN written = 'true' THEN '1' WHEN written = 'false' THEN '0'"
            " WHEN written LIKE '(_%)' THEN '-' || substr(written, 2, length(written) - 2)"
            " WHEN written LIKE '%-' THEN '-' || substr(written, 1, length(written) - 1)"
            " ELSE written END"
        ),
        # A minus sign may follow only a digit.
        where=[f"(written NOT LIKE '%_-' OR rtrim(substr(written, length(written) - 1, 1), '{DIGITS}') = '')"],
    )
    negative_currencies = literals(f"-{currency}" for currency in CURRENCIES)
    steps.add(
        "with_units",
        amount=f"CASE WHEN substr(signed, 1, 2) IN {negative_currencies} THEN '-' || substr(signed, 3) ELSE signed END",
    )
    space_after = "CASE WHEN substr(amount, 2, 1) IN (' ', '\u00a0') THEN 1 ELSE 0 END"
    space_before = "CASE WHEN substr(amount, length(amount) - 1, 1) IN (' ', '\u00a0', '\u202f') THEN 1 ELSE 0 END"
    steps.add(
        "without_units",
        bare=(
            f"CASE WHEN substr(amount, 1, 1) IN {literals(CURRENCIES)} THEN substr(amount, 2 + {space_after})"
            f"\n        WHEN length(amount) > 1 AND substr(amount, length(amount)) IN {literals(CURRENCIES + '%')}"
            f"\n        THEN substr(amount, 1, length(amount) - 1 - {space_before}) ELSE amount END"
        ),
    )


def _without_sign(text: str) -> str:
    return f"CASE WHEN substr({text}, 1, 1) IN ('+', '-') THEN substr({text}, 2) ELSE {text} END"


def _ungroup(steps: Steps, decimal_mark: str) -> None:
    """Add `plain`: the text as a program writes it, if it is in the file's notation, or else as it is."""
    group_marks = THOUSANDS + ("." if decimal_mark == "," else ",")
    steps.add("unsigned", body=_without_sign("bare"))
    steps.add("split", tail=f"ltrim(body, {literal(DIGITS + group_marks)})")
    steps.add("whole_part", whole=replaced(before("body", "tail"), dict.fromkeys(group_marks, ",")))
    steps.add("shaped", whole_shape=shape("whole"))

    # An inner group may have two digits, and there are four marks at most.
    first_group = "rtrim(replace(replace(whole_shape, ',999', 'g'), ',99', 'g'), 'g')"
    is_grouped = f"whole_shape LIKE '%,999' AND whole NOT LIKE '%,%,%,%,%,%' AND {first_group} IN ('9', '99', '999')"
    is_ungrouped = f"whole NOT LIKE '%,%' AND length(whole) <= {_MAX_WHOLE_DIGITS}"
    tail = "replace(tail, ',', '.')" if decimal_mark == "," else "tail"
    steps.add(
        "ungrouped",
        plain=(
            f"CASE WHEN NOT is_native AND whole NOT LIKE '0_%' AND ({is_ungrouped}"
            f"\n          OR {is_grouped})"
            f"\n        THEN {before('bare', 'body')} || replace(whole, ',', '') || {tail}"
            f"\n        ELSE trim(bare, {literal(_SPACES)}) END"
        ),
    )


def _cast(steps: Steps) -> None:
    """Add `value`, for the texts that are numbers. One that is too large for a float is unreadable."""
    steps.add("absolute", digits=_without_sign("plain"))
    exponent = f"ltrim(digits, '{DIGITS}.')"
    steps.add("parts", mantissa=before("digits", exponent), exponent=exponent)

    exponent_digits = f"'0' || substr(ltrim(exponent, 'e+-0'), 1, {_MAX_EXPONENT_DIGITS})"
    steps.add(
        "checked",
        where=[
            "mantissa NOT IN ('', '.')",
            "mantissa NOT LIKE '%.%.%'",
            f"rtrim(exponent, '{DIGITS}') IN ('', 'e', 'e+', 'e-')",
            "exponent NOT IN ('e', 'e+', 'e-')",
        ],
        significant="ltrim(replace(mantissa, '.', ''), '0')",
        n_decimals=f"length(substr(ltrim(mantissa, '{DIGITS}'), 2))",
        power=f"CAST({exponent_digits} AS INTEGER) * CASE WHEN exponent LIKE 'e-%' THEN -1 ELSE 1 END",
    )
    steps.add("scaled", magnitude="length(significant) - n_decimals + power")

    significant = f"substr(significant, 1, {_MAX_SIGNIFICANT_DIGITS})"
    scientific = f"{before('plain', 'digits')} || '0.' || {significant} || 'e' || magnitude"
    cases = [
        f"WHEN significant = '' OR (magnitude, significant) < ({_UNDERFLOW_MAGNITUDE}, '{_UNDERFLOW_DIGITS}') THEN 0",
        f"WHEN (magnitude, significant) >= ({_OVERFLOW_MAGNITUDE}, '{_OVERFLOW_DIGITS}') THEN NULL",
        f"WHEN plain = cell AND length(cell) <= {_MAX_NAME_LENGTH} THEN CAST(as_stored AS DOUBLE PRECISION)",
        f"ELSE CAST({scientific} AS DOUBLE PRECISION)",
    ]
    steps.add("values", value="CASE " + "\n        ".join(cases) + " END")
