"""Numbers and dates as people write them."""

import math
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from core.kernels import Array

# What people put in a column of numbers where there is none. In a column of text these are values.
NO_NUMBER = ["?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nil", "missing", "\\n"]

CURRENCIES = "$€£¥"
THOUSANDS = "'’ \u00a0\u202f"  # besides the comma or the point

_UNITS = f"^[{CURRENCIES}][ \u00a0]?|[ \u00a0\u202f]?[{CURRENCIES}%]$"
_GROUP_MARKS = {".": f"[,{THOUSANDS}]", ",": f"[.{THOUSANDS}]"}
# Steps from a spelled number to a bare one: true minus signs, accountants' brackets, a sign after or before a unit.
_TIDY = [("−", "-"), (r"^\((.+)\)$", r"-\1"), (r"^(.*[0-9])-$", r"-\1"), (f"^-[{CURRENCIES}]", "-"), (_UNITS, "")]


def _number_pattern(decimal: str) -> str:
    """No padding with zeros, and no more whole digits than a float keeps: both mark a code, not a number."""
    mark = _GROUP_MARKS[decimal]
    whole = f"(0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}({mark}[0-9]{{2,3}}){{0,3}}{mark}[0-9]{{3}})"
    return rf"^[+-]?({whole}(\{decimal}[0-9]*)?|\{decimal}[0-9]+)([eE][+-]?[0-9]+)?$"


def read_numbers(texts: pl.Series) -> dict[str, Array]:
    """The texts as numbers under each decimal mark, NaN where they are none.

    >>> read_numbers(pl.Series(["1,234", "2.5", "007"]))
    {'.': array([1234. ,    2.5,    nan]), ',': array([1.234,   nan,   nan])}
    """
    numbers = {decimal: np.full(len(texts), np.nan) for decimal in _GROUP_MARKS}
    maybe = texts.str.contains(r"^[^A-DF-Za-df-z:/]*[0-9][^A-Za-z:/]*$").arg_true()
    bare = texts.gather(maybe)
    if bare.str.contains(f"[−(){CURRENCIES}%]|-$").any():
        for pattern, replacement in _TIDY:
            bare = bare.str.replace(pattern, replacement.replace(r"\1", "${1}"))
    for decimal, marks in _GROUP_MARKS.items():
        fits = bare.str.contains(_number_pattern(decimal))
        plain = bare.filter(fits).str.replace_all(marks, "").str.replace(",", ".", literal=True)
        values = plain.cast(pl.Float64, strict=False).to_numpy()
        numbers[decimal][maybe.filter(fits).to_numpy()] = np.where(np.isfinite(values), values + 0.0, np.nan)
    return numbers


def read_number(text: str, decimal: str = ".") -> float | None:
    """One number that a caller sent: in the file's notation, or else a plain one."""
    bare = text
    if not text.isdigit():
        for pattern, replacement in _TIDY:
            bare = re.sub(pattern, replacement, bare, count=1)
        if re.match(_number_pattern(decimal), bare):
            bare = re.sub(_GROUP_MARKS[decimal], "", bare).replace(",", ".")
    try:
        number = float(bare)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in bare else None


LOOKS_LIKE_DATE = r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]\pL{3,9}[- ]\d{2,4}|\pL{3,9} \d{1,2},? \d{4})($|[ T,])"
_EITHER_ORDER = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%B %d, %Y", "%B %d %Y"]
_DAYS = {
    order: [*_EITHER_ORDER, *(mark.join((*parts, year)) for mark in "/.-" for year in ("%y", "%Y"))]
    for order, parts in (("dmy", ("%d", "%m")), ("mdy", ("%m", "%d")))
}
_TIMES = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
_DATE_PARTS = r"^(?<day>.*?\d)(?:(?:T|,? +)(?<time>\d{1,2}:[\d:.]+(?: [AaPp][Mm])?) ?(?<zone>Z|UTC|[+-]\d\d:?\d\d)?)?$"


def read_dates(texts: pl.Series) -> dict[str, Array]:
    """The texts as seconds from 1970, with the day or the month first; NaN where they are no date.

    A time with no zone is taken as UTC.
    """
    parts = texts.str.extract_groups(_DATE_PARTS).struct.unnest()
    time = pl.coalesce(pl.col("time").str.to_time(pattern, strict=False) for pattern in _TIMES).cast(pl.Int64) / 1e9
    zone = pl.col("zone").str.replace(":", "").cast(pl.Int64, strict=False).fill_null(0)
    offset = zone.sign() * (zone.abs() // 100 * 3600 + zone.abs() % 100 * 60)
    seconds = parts.select(pl.when(pl.col("time").is_null()).then(0.0).otherwise(time - offset)).to_series()
    days = parts["day"].unique().drop_nulls()
    dates = {}
    for order, patterns in _DAYS.items():
        readings = [pl.first().str.to_date(pattern, strict=False) for pattern in patterns]
        # %Y also takes one or two digits, which nobody means as a year.
        parsed = days.to_frame().select(pl.coalesce(pl.when(day.dt.year() >= 1000).then(day) for day in readings))
        numbers = parsed.to_series().cast(pl.Float64) * 86400
        dates[order] = (parts["day"].replace_strict(days, numbers, default=None).cast(pl.Float64) + seconds).to_numpy()
    return dates


@lru_cache(maxsize=4096)
def read_date(text: str, order: str) -> float | None:
    """One date that a caller sent: in ISO form, or in the file's notation if that says which part comes first."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        if not re.search(r"\d[-/. ]\w+[-/. ]\d|\d, \d", text):
            return None
    readings = {float(dates[0]) for key, dates in read_dates(pl.Series([text])).items() if order in (key, "")}
    known = {seconds for seconds in readings if not math.isnan(seconds)}
    return known.pop() if len(known) == 1 else None


def format_number(number: float, is_date: bool = False) -> str:
    """A number or date for a label, exactly.

    >>> format_number(25.0), format_number(86400.0, is_date=True)
    ('25', '1970-01-02')
    """
    if is_date and math.isfinite(number):
        return (datetime(1970, 1, 1) + timedelta(seconds=number)).isoformat(" ").removesuffix(" 00:00:00")
    return repr(float(number)).removesuffix(".0")
