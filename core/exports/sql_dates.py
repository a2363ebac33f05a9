"""SQL that reads dates and times as `read_date` does, as seconds from 1970 in UTC.

Postgres and SQLite share no function for dates, so the fields are cut from the text and counted up.
"""

from string import ascii_letters

from core.exports.sql_syntax import DIGITS, Steps, before, by_database, literals, shape, trimmed

_FIRST_TWO_DIGIT_YEAR = 70  # 70 is 1970, and 69 is 2069.
_MIN_YEAR = 1000  # of a date that is not in ISO form
_EPOCH_DAY = 719_469  # the number of 1 January 1970, where 1 March of the year 0 is day 1

# Python's own names of the months follow the locale.
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

_ISO_DAYS = ["9999-99-99", "99999999"]
_ISO_CLOCKS = ["99", "9999", "999999", "99:99", "99:99:99"]
_ISO_ZONES = ["", "Z", "+99", "+9999", "+99:99", "+99:99:99"]
_OTHER_CLOCKS = ["9:99", "99:99", "9:99:99", "99:99:99"]
_OTHER_ZONES = ["", "Z", "UTC", "+9999", "+99:99"]


def read_dates(columns: dict[int, str], order: str) -> Steps:
    """Return steps that end in a `place` and a `value` for each readable cell.

    `columns` are the table's columns, by their place in the query. `order` is as in `read_date`.
    """
    rows = [f"{place}, {_text_of(column)}" for place, column in columns.items()]
    steps = Steps(f"{order}_date" if order else "date", "place, cell", rows)
    _number_month(steps)
    _split(steps)
    _check_shapes(steps)
    _read_fields(steps, order)
    _count_seconds(steps)
    return steps


def _text_of(column: str) -> str:
    """Return an expression for a cell's text. Postgres's JSON has dates in ISO form, whatever the session's style."""
    from_json = f"json_array_element_text(json_build_array({column}), 0)"
    return trimmed(by_database(postgres=from_json, sqlite=f"CAST({column} AS TEXT)"))


def _integer(text: str) -> str:
    """Return an expression for the number that a few digits stand for, or for 0 if there are none."""
    return f"CAST('0' || {text} AS INTEGER)"


def _number_month(steps: Steps) -> None:
    """Add `in_digits`: the text with 1/3/2024 for 1 March 2024, 1-Mar-2024 or March 1, 2024, and the month's `name`."""
    from_name = f"ltrim(cell, '{DIGITS} -')"
    steps.add("name", lead=before("cell", from_name), after_name=f"ltrim({from_name}, '{ascii_letters}')")
    name = f"lower(substr({before('cell', 'after_name')}, length(lead) + 1))"
    steps.add(
        "named",
        # The T between a day and its time is no name.
        name=f"CASE WHEN length(cell) - length(lead) - length(after_name) > 2 THEN {name} ELSE '' END",
        after_number=f"ltrim(substr(after_name, 2), '{DIGITS}')",
    )
    months = [f"WHEN name IN {literals([month[:3], month])} THEN '/{i}/'" for i, month in enumerate(_MONTHS, start=1)]
    month = "CASE " + "\n          ".join(months) + " END"

    mark = f"ltrim(lead, '{DIGITS}')"
    number = before("substr(after_name, 2)", "after_number")
    is_day_first = f"{mark} = substr(after_name, 1, 1) AND ({mark} = '-' OR length({number}) = 4)"
    from_year = "ltrim(after_number, ', ')"
    is_month_first = (
        f"lead = '' AND after_name LIKE ' %' AND {before('after_number', from_year)} IN (' ', ', ')"
        f" AND length({from_year}) - length(ltrim({from_year}, '{DIGITS}')) = 4"
    )
    steps.add(
        "month",
        day_number=f"CASE WHEN {is_day_first} THEN rtrim(lead, ' -')\n        WHEN {is_month_first} THEN {number} END",
        from_year=f"CASE WHEN lead = '' THEN {from_year} ELSE substr(after_name, 2) END",
    )
    steps.add("numbered", in_digits=f"CASE WHEN name = '' THEN cell ELSE day_number || {month} || from_year END")


def _split(steps: Steps) -> None:
    """Cut a text such as `1/2/2024, 9:30:15.5 PM +01:00` into its day, gap, clock, fraction, half of day and zone."""
    steps.add("day", after_day=f"ltrim(in_digits, '{DIGITS}-/.')")
    steps.add("gap", day_text=before("in_digits", "after_day"), after_gap="ltrim(after_day, 'Tt, ')")
    steps.add(
        "clock",
        gap=before("after_day", "after_gap"),
        after_clock=f"ltrim(after_gap, '{DIGITS}:')",
        after_fraction=f"ltrim(ltrim(after_gap, '{DIGITS}:'), '{DIGITS}.,')",
    )
    has_half = "upper(substr(after_fraction, 1, 3)) IN (' AM', ' PM')"
    steps.add(
        "zone",
        clock=before("after_gap", "after_clock"),
        fraction=before("after_clock", "after_fraction"),
        half=f"CASE WHEN {has_half} THEN upper(substr(after_fraction, 2, 2)) ELSE '' END",
        spaced_zone=f"CASE WHEN {has_half} THEN substr(after_fraction, 4) ELSE after_fraction END",
    )


def _check_shapes(steps: Steps) -> None:
    """Keep the texts that are in ISO form or in one of the other forms. Add the digits of their parts."""
    steps.add(
        "shapes",
        where=["spaced_zone NOT LIKE '  %'", "substr(ltrim(spaced_zone, ' +-'), 1, 2) NOT BETWEEN '24' AND '99'"],
        day_shape=shape("day_text"),
        clock_shape=shape("clock"),
        zone_shape=shape("replace(ltrim(spaced_zone), '-', '+')"),
    )
    is_iso_time = (
        f"length(gap) = 1 AND clock_shape IN {literals(_ISO_CLOCKS)} AND half = ''"
        f" AND zone_shape IN {literals(_ISO_ZONES)} AND (fraction = '' OR spaced_zone NOT LIKE ' %')"
    )
    is_other_time = (
        f"(gap = 'T' OR gap LIKE '% ' AND rtrim(gap) IN ('', ',')) AND clock_shape IN {literals(_OTHER_CLOCKS)}"
        f" AND fraction NOT LIKE ',%' AND zone_shape IN {literals(_OTHER_ZONES)}"
    )
    has_seconds = "(clock_shape LIKE '%:%:%' OR clock_shape = '999999')"
    is_fraction = f"rtrim(fraction, '{DIGITS}') IN ('.', ',') AND length(fraction) > 1 AND {has_seconds}"
    dashed_day = "substr(day_text, 1, 4) || '-' || substr(day_text, 5, 2) || '-' || substr(day_text, 7)"
    steps.add(
        "forms",
        where=[f"(fraction = '' OR {is_fraction} AND half = '')"],
        is_iso=f"day_shape IN {literals(_ISO_DAYS)} AND (after_day = '' OR {is_iso_time})",
        is_other=f"day_shape <> '99999999' AND (after_day = '' OR {is_other_time})",
        day_fields=f"CASE WHEN day_shape = '99999999' THEN {dashed_day} ELSE day_text END",
    )
    steps.add(
        "digits",
        where=["(is_iso OR is_other)"],
        first_field=before("day_fields", f"ltrim(day_fields, '{DIGITS}')"),
        marked_field=f"trim(day_fields, '{DIGITS}')",
        last_field=f"substr(day_fields, length(rtrim(day_fields, '{DIGITS}')) + 1)",
        clock_digits="CASE WHEN clock LIKE '_:%' THEN '0' ELSE '' END || replace(clock, ':', '')",
        zone_digits="replace(ltrim(spaced_zone, ' +-ZUTC'), ':', '')",
    )


def _read_fields(steps: Steps, order: str) -> None:
    """Add the numbers of the year, month, day, hour and so on."""
    mark = "substr(marked_field, 1, 1)"
    middle_field = "trim(marked_field, '-/.')"
    offset_fields = [_integer(f"substr(zone_digits, {start}, 2)") for start in (1, 3, 5)]
    offset = f"3600 * {offset_fields[0]} + 60 * {offset_fields[1]} + {offset_fields[2]}"
    steps.add(
        "fields",
        where=[
            f"marked_field = {mark} || {middle_field} || {mark} AND rtrim({middle_field}, '{DIGITS}') = ''",
            f"length({middle_field}) IN (1, 2) AND (name = '' OR length(first_field) <= 2)",
            "(length(first_field) = 4 AND length(last_field) IN (1, 2)"
            " OR length(first_field) IN (1, 2) AND length(last_field) IN (2, 4))",
        ],
        is_year_first="length(first_field) = 4",
        n1=_integer("first_field"),
        n2=_integer(middle_field),
        n3=_integer("last_field"),
        hours=_integer("substr(clock_digits, 1, 2)"),
        minutes=_integer("substr(clock_digits, 3, 2)"),
        seconds=_integer("substr(clock_digits, 5, 2)"),
        microseconds=_integer("substr(substr(fraction, 2) || '000000', 1, 6)"),
        zone_seconds=f"CASE WHEN spaced_zone LIKE '%-%' THEN -1 ELSE 1 END * ({offset})",
    )
    # With no order, a date is read only if it cannot be read both ways.
    is_day_first = {"dmy": "TRUE", "mdy": "name <> ''", "": "name <> '' OR n1 > 12"}[order]
    is_clear = [] if order else ["(is_year_first OR name <> '' OR n1 > 12 OR n2 > 12 OR n1 = n2)"]
    century = f"CASE WHEN length(last_field) = 4 THEN 0 WHEN n3 < {_FIRST_TWO_DIGIT_YEAR} THEN 2000 ELSE 1900 END"
    steps.add(
        "calendar",
        where=["minutes < 60 AND seconds < 60", "(half = '' AND hours < 24 OR hours BETWEEN 1 AND 12)", *is_clear],
        y=f"CASE WHEN is_year_first THEN n1 ELSE n3 + {century} END",
        m=f"CASE WHEN is_year_first OR {is_day_first} THEN n2 ELSE n1 END",
        d=f"CASE WHEN is_year_first THEN n3 WHEN {is_day_first} THEN n1 ELSE n2 END",
        hour_of_day="CASE half WHEN 'AM' THEN hours % 12 WHEN 'PM' THEN hours % 12 + 12 ELSE hours END",
    )


def _count_seconds(steps: Steps) -> None:
    """Add `value`, for the days that exist."""
    is_leap_year = "y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0)"
    days_in_month = f"CASE WHEN m IN (4, 6, 9, 11) THEN 30 WHEN m <> 2 THEN 31 WHEN {is_leap_year} THEN 29 ELSE 28 END"
    # Years are counted from March, so that a leap day comes last. Every five months from then on have 153 days.
    steps.add(
        "days",
        where=[f"(y >= {_MIN_YEAR} OR is_iso AND y > 0)", "m BETWEEN 1 AND 12", f"d BETWEEN 1 AND {days_in_month}"],
        years="CAST(CASE WHEN m > 2 THEN y ELSE y - 1 END AS BIGINT)",
        day_of_year="(153 * ((m + 9) % 12) + 2) / 5 + d",
    )
    days = f"365 * years + years / 4 - years / 100 + years / 400 + day_of_year - {_EPOCH_DAY}"
    seconds = f"86400 * ({days}) + 3600 * hour_of_day + 60 * minutes + seconds - zone_seconds"
    steps.add("values", value=f"CAST(1000000 * ({seconds}) + microseconds AS DOUBLE PRECISION) / 1000000")
