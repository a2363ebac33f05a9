"""Where a scorecard may cut a column of numbers or dates: at round values, near those that the data suggests.

As in `core.data.bins`, `numbers` are a column's distinct values in ascending order, and gap g is the space between
numbers[g] and numbers[g + 1]. Any cut in one gap splits the rows in the same way.
"""

import math
from decimal import ROUND_CEILING, Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.data.table import Column
from core.kernels import Array

N_QUANTILES = 24
EVEN_QUANTILES = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
MAX_DIGITS = 17  # these give any float exactly
CALENDAR_UNITS = ("Y", "M", "D", "h", "m", "s")


class RoundValue(NamedTuple):
    value: float
    n_digits: float  # significant ones, of which a last 5 counts half; for a date, its calendar fields


def roundest_number(low: float, high: float) -> RoundValue:
    """Return the number with the fewest digits from `low` up to, but not including, `high`. Of several, the middle one.

    >>> [roundest_number(low, high).value for low, high in [(0, 114), (30, 31), (6849, 7298), (0.21, 0.27)]]
    [0.0, 30.0, 7000.0, 0.25]
    """
    if low <= 0 < high:
        return RoundValue(0.0, 1)
    start = Decimal(repr(float(low)))
    stop = Decimal(repr(float(high)))
    leading_exponent = max(abs(start), abs(stop)).adjusted()
    for exponent in range(leading_exponent, leading_exponent - MAX_DIGITS, -1):
        n_digits = leading_exponent - exponent + 1
        for step, extra_digits in ((Decimal(1).scaleb(exponent), 0), (Decimal(5).scaleb(exponent - 1), 0.5)):
            first = (start / step).to_integral_value(ROUND_CEILING)
            last = (stop / step).to_integral_value(ROUND_CEILING) - 1
            value = float((first + last) // 2 * step)
            if first <= last and low <= value < high:
                return RoundValue(value, n_digits + extra_digits)
    return RoundValue(float(low), MAX_DIGITS)


def roundest_date(low: float, high: float) -> RoundValue:
    """Like `roundest_number`, for seconds from 1970: the start of a year if there is one, or of a month, and so on."""
    start = np.datetime64(math.ceil(low), "s")
    for n_fields, unit in enumerate(CALENDAR_UNITS, start=1):
        rounded = start.astype(f"datetime64[{unit}]")
        if rounded < start:
            rounded += 1
        seconds = float(rounded.astype("datetime64[s]").astype(np.int64))
        if seconds < high:
            return RoundValue(seconds, n_fields)
    return RoundValue(float(low), len(CALENDAR_UNITS) + 1)


def round_cuts(
    numbers: Array, counts: Array, exact_cuts: list[float], is_date: bool, quantiles: Array = EVEN_QUANTILES
) -> list[RoundValue]:
    """Return ascending cuts: one that splits the rows as each exact cut does, and a round one between quantiles."""
    roundest = roundest_date if is_date else roundest_number
    if len(numbers) <= len(quantiles):
        gaps = set(range(len(numbers) - 1))
    else:
        windows = _quantile_windows(counts, quantiles)
        if len(quantiles) * counts.max() > counts.sum():
            # One value fills more than a bin, so the rows' quantiles can miss a thin tail. The distinct values' do not.
            windows += _quantile_windows(np.ones_like(counts), quantiles)
        cuts = exact_cuts + [roundest(numbers[first], numbers[last]).value for first, last in windows]
        gaps = set((np.searchsorted(numbers, cuts, side="right") - 1).tolist())
    return [roundest(numbers[gap], numbers[gap + 1]) for gap in sorted(gaps)]


def round_cuts_of(column: Column, exact_cuts: list[float], quantiles: Array = EVEN_QUANTILES) -> list[RoundValue]:
    """Like `round_cuts`, for the values that occur in a column of numbers or dates."""
    assert column.numbers is not None
    counts = column.counts()
    occurs = counts > 0
    return round_cuts(column.numbers[occurs], counts[occurs], exact_cuts, column.type == "date", quantiles)


def _quantile_windows(counts: Array, quantiles: Array) -> list[tuple[int, int]]:
    """Return the positions of the first and last value that lie between each two quantiles.

    Where a single value fills that span, there is a window on each side of it.
    """
    ends = np.searchsorted(counts.cumsum(), quantiles * counts.sum()).tolist()
    windows = set()
    for first, last in pairwise(ends):
        if first < last:
            windows.add((first, last))
        else:
            windows |= {(first - 1, first), (first, first + 1)}
    return [(first, last) for first, last in sorted(windows) if first >= 0 and last < len(counts)]
