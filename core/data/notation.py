"""Numbers, dates and lists as people write them."""

import math
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from core.kernels import Array

# What people put in a column of numbers where there is none. In a column of text these are values.
NO_NUMBER = ["?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nil", "missing", "\\n"]

# How a one-hot table may say in words that a basket has a product, or lacks it.
TRUE_WORDS = ["true", "t", "yes", "y", "x"]
FALSE_WORDS = ["false", "f", "no", "n"]

# What a spreadsheet shows where a formula has failed. These are no values in any column.
SPREADSHEET_ERRORS = [
    *["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!"],
    *["#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#¡DIV/0!", "#¡VALOR!"],
]

# A list as a program prints it. Neither "(none)" nor "[new] tea, jam [old]" is taken for one.
_PRINTED_LISTS = [
    r"\[[^\[\]]*\]",
    r"\{[^{}]*\}",
    r"\(([^()]*,[^()]*)?\)",
    r"""[\[({][\[({\s]*(np\.str_\()?['"].*[\])}]""",  # quoted items may hold brackets themselves
    r"(frozenset|set)\((\{.*\})?\)",
    r'c\(".*"\)',
]
PRINTED_LIST = f"(?s)^({'|'.join(_PRINTED_LISTS)})$"

CURRENCIES = "$€£¥"
THOUSANDS = "'’ \u00a0\u202f"  # what may separate thousands, besides a comma or a point

_UNITS = f"^[{CURRENCIES}][ \u00a0]?|[ \u00a0\u202f]?[{CURRENCIES}%]$"
GROUP_MARKS = {".": f"[,{THOUSANDS}]", ",": f"[.{THOUSANDS}]"}  # what separates thousands, for each decimal mark

# The replacements, in order, that take the decoration off a number.
UNDECORATE = [
    ("−", "-"),  # a typographic minus sign
    (r"^\((.+)\)$", r"-\1"),  # (12) is an accountant's -12
    (r"^(.*[0-9])-$", r"-\1"),  # and so is 12-
    (f"^-[{CURRENCIES}]", "-"),  # -$12
    (_UNITS, ""),  # $12, 12 € and 12%
]
# Two cheap tests, which spare most texts the work above. The only letter in a number is the e of an exponent.
_MAY_BE_NUMBER = r"^[^A-DF-Za-df-z:/]*[0-9][^A-Za-z:/]*$"
_IS_DECORATED = f"[−(){CURRENCIES}%]|-$"


def _number_pattern(decimal: str) -> str:
    """The pattern of an undecorated number with this decimal mark.

    It allows no leading zeros, and no more than the 15 whole digits that a float keeps. Both are signs of a code, such
    as 007 or a card's number.
    """
    group_mark = GROUP_MARKS[decimal]
    ungrouped = "0|[1-9][0-9]{0,14}"
    # An inner group may have two digits, as in India's 12,34,567.
    grouped = f"[1-9][0-9]{{0,2}}({group_mark}[0-9]{{2,3}}){{0,3}}{group_mark}[0-9]{{3}}"
    with_whole_part = rf"({ungrouped}|{grouped})(\{decimal}[0-9]*)?"
    fraction_only = rf"\{decimal}[0-9]+"
    exponent = "[eE][+-]?[0-9]+"
    return f"^[+-]?({with_whole_part}|{fraction_only})({exponent})?$"


NUMBER_PATTERNS = {decimal: _number_pattern(decimal) for decimal in GROUP_MARKS}


def read_numbers(texts: pl.Series) -> dict[str, Array]:
    """Read the texts as numbers under each decimal mark. A text that is no number gives NaN.

    >>> read_numbers(pl.Series(["1,234", "2.5", "007"]))
    {'.': array([1234. ,    2.5,    nan]), ',': array([1.234,   nan,   nan])}
    """
    candidates = texts.str.contains(_MAY_BE_NUMBER).arg_true()
    undecorated = texts.gather(candidates)
    if undecorated.str.contains(_IS_DECORATED).any():
        for pattern, replacement in UNDECORATE:
            polars_replacement = replacement.replace(r"\1", "${1}")
            undecorated = undecorated.str.replace(pattern, polars_replacement)

    numbers_by_mark = {}
    for decimal, group_marks in GROUP_MARKS.items():
        is_number = undecorated.str.contains(NUMBER_PATTERNS[decimal])
        ungrouped = undecorated.filter(is_number).str.replace_all(group_marks, "")
        values = ungrouped.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
        values = values + 0.0  # turns -0.0 into 0.0
        numbers = np.full(len(texts), np.nan)
        numbers[candidates.filter(is_number).to_numpy()] = np.where(np.isfinite(values), values, np.nan)
        numbers_by_mark[decimal] = numbers
    return numbers_by_mark


def read_number(text: str, decimal: str = ".") -> float | None:
    """Read one number that a caller sent, in the file's notation or else as a plain number.

    >>> read_number("1.234,5 €", decimal=","), read_number("2.5", decimal=","), read_number("tea")
    (1234.5, 2.5, None)
    """
    if not text.isdigit():
        for pattern, replacement in UNDECORATE:
            text = re.sub(pattern, replacement, text, count=1)
        if re.match(NUMBER_PATTERNS[decimal], text):
            text = re.sub(GROUP_MARKS[decimal], "", text).replace(",", ".")
    if "_" in text:  # Python would read 1_000
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


_DAY_SHAPES = [
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}",  # 2024-03-01 or 1/3/24
    r"\d{1,2}[- ]\pL{3,9}[- ]\d{2,4}",  # 1 March 2024 or 1-Mar-24
    r"\pL{3,9} \d{1,2},? \d{4}",  # March 1, 2024
]
LOOKS_LIKE_DATE = f"^({'|'.join(_DAY_SHAPES)})($|[ T,])"
_MAY_BE_DATE = re.compile(r"\d[-/. ]\w+[-/. ]\d|\d,? \d")  # a looser test, for Python's own regular expressions
_ONE_DIGIT_YEAR = r"^\d{1,2}\D.*\D\d$"  # 1.2.3 is the number of a version or a section
_DAY_THEN_SIGN = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}[+-]")  # Python would take an offset for the time of day

_UNAMBIGUOUS_DAY_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%B %d %Y",
]
_DAY_FORMATS = {
    "dmy": [*_UNAMBIGUOUS_DAY_FORMATS, "%d/%m/%y", "%d/%m/%Y", "%d.%m.%y", "%d.%m.%Y", "%d-%m-%y", "%d-%m-%Y"],
    "mdy": [*_UNAMBIGUOUS_DAY_FORMATS, "%m/%d/%y", "%m/%d/%Y", "%m.%d.%y", "%m.%d.%Y", "%m-%d-%y", "%m-%d-%Y"],
}
_TIME_FORMATS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]

_DAY = r"(?<day>.*?\d)"
_TIME = r"(?<time>\d{1,2}:[\d:.]+(?: [AaPp][Mm])?)"
_ZONE = r"(?<zone>Z|UTC|[+-](?:[01]\d|2[0-3]):?\d\d)"
_DATE_PARTS = f"^{_DAY}(?:(?:T|,? +){_TIME} ?{_ZONE}?)?$"

_MIN_YEAR = 1000  # %Y also takes one or two digits, which nobody means as a year
_SECONDS_PER_DAY = 86_400


def read_dates(texts: pl.Series) -> dict[str, Array]:
    """Read the texts as seconds from 1970, both with the day first ("dmy") and with the month first ("mdy").

    A text that is no date gives NaN. A time with no zone is taken as UTC.
    """
    parts = texts.str.extract_groups(_DATE_PARTS).struct.unnest()
    time_of_day = _seconds_from_midnight_utc(parts)
    distinct_days = parts["day"].unique().drop_nulls()
    dates_by_order = {}
    for order, formats in _DAY_FORMATS.items():
        distinct_midnights = _parse_days(distinct_days, formats)
        midnights = parts["day"].replace_strict(distinct_days, distinct_midnights, default=None).cast(pl.Float64)
        dates_by_order[order] = (midnights + time_of_day).to_numpy()
    return dates_by_order


def _seconds_from_midnight_utc(parts: pl.DataFrame) -> pl.Series:
    """The columns `time` and `zone` as seconds. They are 0 where there is no time, and null where it is invalid."""
    times = [pl.col("time").str.to_time(time_format, strict=False) for time_format in _TIME_FORMATS]
    local_seconds = pl.coalesce(times).cast(pl.Int64) / 1e9
    zone = pl.col("zone").str.replace(":", "").cast(pl.Int64, strict=False).fill_null(0)  # +05:30 becomes 530
    zone_hours = zone.abs() // 100
    zone_minutes = zone.abs() % 100
    zone_seconds = zone.sign() * (zone_hours * 3600 + zone_minutes * 60)
    seconds = pl.when(pl.col("time").is_null()).then(0.0).otherwise(local_seconds - zone_seconds)
    return parts.select(seconds).to_series()


def _parse_days(days: pl.Series, formats: list[str]) -> pl.Series:
    """Each day's midnight as seconds from 1970, by the first of the formats that fits it."""
    attempts = []
    for day_format in formats:
        date = pl.first().str.to_date(day_format, strict=False)
        attempts.append(pl.when(date.dt.year() >= _MIN_YEAR).then(date))
    has_year = ~pl.first().str.contains(_ONE_DIGIT_YEAR)
    dates = days.to_frame().select(pl.when(has_year).then(pl.coalesce(attempts))).to_series()
    return dates.cast(pl.Float64) * _SECONDS_PER_DAY


@lru_cache(maxsize=4096)
def read_date(text: str, order: str) -> float | None:
    """Read one date that a caller sent, in ISO form or in the file's notation.

    `order` is "dmy" or "mdy". If it is "", a date that could be read both ways, such as 01/02/2024, gives None.
    """
    if _DAY_THEN_SIGN.match(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        if not _MAY_BE_DATE.search(text):
            return None
    readings = set()
    for candidate_order, seconds in read_dates(pl.Series([text])).items():
        if order in (candidate_order, "") and not math.isnan(seconds[0]):
            readings.add(float(seconds[0]))
    return readings.pop() if len(readings) == 1 else None


def format_number(number: float, is_date: bool = False) -> str:
    """Write a number or a date for a label, without rounding it.

    >>> format_number(25.0), format_number(86400.0, is_date=True)
    ('25', '1970-01-02')
    """
    if is_date and math.isfinite(number):
        moment = datetime(1970, 1, 1) + timedelta(seconds=number)
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return repr(float(number)).removesuffix(".0")
