"""Discretisation: finding the cuts that turn a numeric column into bins.

A bin is closed on the right, and the outer ones are unbounded. The functions here work on `numbers`, a column's
distinct values in ascending order, as float64 (n_values). Gap g is the space between numbers[g] and numbers[g + 1].
"""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.data.codes import cross_tabulate
from core.data.table import Column
from core.kernels import Array, int64, kernel
from core.model import InputModel

MAX_BINS = 100

_WEKA_DECIMALS = 6
_FLOAT_DIGITS = 17  # the significant digits that give any float exactly
_MIN_GAIN_DIFFERENCE = 1e-12  # information gains that are closer than this differ only by rounding error

BinningMethod = Literal["equal_width", "equal_frequency", "mdl"]


class Discretize(InputModel):
    method: BinningMethod = "equal_frequency"
    """`mdl` cuts where the target's classes change, into as many bins as pay. It is the default for `train`."""
    bins: int = Field(5, ge=1, le=MAX_BINS)
    """A numeric column with no more distinct values than this is not binned: each value is an item."""
    cuts: dict[str, Annotated[list[float | str], Field(max_length=1000)]] = {}
    """Your own cuts, by column, such as {"age": [18, 65]}."""


def find_cuts(numbers: Array, counts: Array, method: BinningMethod, bins: int) -> list[float]:
    """Return the ascending cuts for bins of equal width or equal frequency. `counts` has each number's rows.

    >>> find_cuts(np.array([10.0, 20, 30, 40]), np.array([1, 1, 1, 1]), "equal_width", 2)
    [25.0]
    """
    if method == "equal_width":
        low = numbers[0]
        high = numbers[-1]
        width = high / bins - low / bins  # high - low could overflow
        cuts = [_without_rounding_error(low + width * step) for step in range(1, bins)]
    else:
        cuts = midpoints(numbers, _equal_frequency_gaps(counts, bins)).tolist()
    return sorted({round_cut(cut, numbers) for cut in cuts if cut < numbers[-1]})


def mdl_cuts(column: Column, classes: Column, weights: Array | None) -> list[float]:
    """Return the ascending cuts of Fayyad and Irani's supervised method.

    The values are cut where that gives the most information about the class, and each side is then cut in the same way.
    A cut is made only if its gain pays for describing it, by the minimum description length (MDL) principle.
    """
    assert column.numbers is not None
    n_values = len(column.numbers)
    n_classes = len(classes.values)
    has_value = column.codes >= 0
    row_weights = None if weights is None else weights[has_value]
    class_counts = cross_tabulate(column.codes[has_value], classes.codes[has_value], (n_values, n_classes), row_weights)
    class_counts = class_counts.astype(float)

    occurs = class_counts.any(axis=1)
    numbers = column.numbers[occurs]
    cumulative_counts = np.vstack([np.zeros(n_classes), class_counts[occurs].cumsum(axis=0)])
    gaps = np.flatnonzero(_mdl_gaps(cumulative_counts))
    return [round_cut(cut, numbers) for cut in midpoints(numbers, gaps).tolist()]


def midpoints(numbers: Array, gaps: Array) -> Array:
    """Return the middle of each gap. If no float lies inside a gap, its cut is the lower number."""
    lower = numbers[gaps]
    upper = numbers[gaps + 1]
    middles = lower / 2 + upper / 2  # lower + upper could overflow
    return np.where(middles < upper, middles, lower)


def round_cut(cut: float, numbers: Array, min_digits: int = 0) -> float:
    """Round a cut as far as it still splits the numbers in the same way, so that its label is both exact and short.

    It keeps at least `min_digits` significant digits, or by default six decimals.

    >>> round_cut(2.9666666, np.array([1.9, 3.0]), min_digits=1)
    2.97
    """
    n_below = np.searchsorted(numbers, cut, side="right")
    for digits in range(min_digits or _default_digits(cut), _FLOAT_DIGITS):
        rounded = float(f"{cut:.{digits}g}")
        if np.searchsorted(numbers, rounded, side="right") == n_below:
            return rounded
    return cut


def _default_digits(cut: float) -> int:
    """The significant digits that give six decimals, as in Weka."""
    if abs(cut) < 1e8:
        n_integer_digits = len(f"{abs(cut):.0f}")
        return n_integer_digits + _WEKA_DECIMALS
    return 7  # so large a number may be a date, which needs no fraction of a second


def _without_rounding_error(cut: float) -> float:
    """Undo an error in the last few bits. A cut of 0.8999999999999999 would put the value 0.9 in the bin above."""
    rounded = float(f"{cut:.14g}")
    return rounded if abs(rounded - cut) <= 16 * math.ulp(cut) else cut


@kernel
def _equal_frequency_gaps(counts: Array, bins: int) -> Array:
    """Return the gaps to cut, int64 (n_cuts), by Weka's method. `counts` is int64 (n_values), each number's rows.

    A bin's target is an equal share of the rows that are not yet in a bin. Values are added to the bin until it reaches
    its target. It is then closed before or after the last of them, whichever comes nearer to the target.
    """
    gaps = np.empty(bins, np.int64)
    n_cuts = 0
    n_remaining = counts.sum()
    target_size = n_remaining / bins
    size = 0  # the rows in the open bin
    previous_gap = -1  # the last gap inside the open bin, or -1 if there is none
    previous_size = 0  # the rows that the bin would have if it were closed there
    for gap in range(len(counts) - 1):
        if n_cuts == bins - 1:
            break
        size += counts[gap]
        if size < target_size:
            previous_gap = gap
            previous_size = size
            continue

        if previous_gap >= 0 and target_size - previous_size < size - target_size:
            # Close the bin before this value, which starts the next bin.
            gaps[n_cuts] = previous_gap
            n_remaining -= previous_size
            size -= previous_size
            previous_gap = gap
            previous_size = size
        else:
            gaps[n_cuts] = gap
            n_remaining -= size
            size = 0
            previous_gap = -1
        n_cuts += 1
        target_size = n_remaining / (bins - n_cuts)

    if n_cuts < bins - 1 and previous_gap >= 0:  # a cut is left over, so the highest value gets a bin of its own
        gaps[n_cuts] = previous_gap
        n_cuts += 1
    return gaps[:n_cuts]


@kernel
def _mdl_gaps(cumulative_counts: Array) -> Array:
    """Return a mask, bool (n_values), of the values that are followed by a cut.

    `cumulative_counts` is float64 (n_values + 1, n_classes). Row v has the class counts of the first v values.
    In place of recursion, the leftmost unfinished interval is cut until no cut pays, and then the next.
    """
    n_values = len(cumulative_counts) - 1
    is_cut = np.zeros(n_values, np.bool_)
    start = int64(0)
    while start < n_values:
        stop = start + 1
        while stop < n_values and not is_cut[stop - 1]:
            stop += 1
        split = _mdl_split(cumulative_counts, start, stop)
        if split >= 0:
            is_cut[split - 1] = True
        else:
            start = stop
    return is_cut


@kernel
def _mdl_split(cumulative_counts: Array, start: int, stop: int) -> int:
    """Find the best cut of the values `start:stop`. Return the first value above it, or -1 if it does not pay.

    `cumulative_counts` is as in `_mdl_gaps`. As in the paper, k is the number of classes present.
    """
    entropy, n_rows, k = _class_entropy(cumulative_counts, start, stop)
    best_split = -1
    best_gain = 0.0
    delta = 0.0  # the paper's name for the bits that it takes to describe the classes of the two sides
    for split in range(start + 1, stop):
        left_entropy, n_left, k_left = _class_entropy(cumulative_counts, start, split)
        right_entropy, n_right, k_right = _class_entropy(cumulative_counts, split, stop)
        gain = entropy - (n_left * left_entropy + n_right * right_entropy) / n_rows
        if gain > best_gain + _MIN_GAIN_DIFFERENCE:
            best_split = split
            best_gain = gain
            class_bits = k * math.log2(3) + math.log2(1 - 2 / 3.0**k)  # log2(3**k - 2), which cannot overflow
            delta = class_bits - (k * entropy - k_left * left_entropy - k_right * right_entropy)
    if best_split >= 0 and best_gain > (math.log2(n_rows - 1) + delta) / n_rows:
        return best_split
    return -1


@kernel
def _class_entropy(cumulative_counts: Array, start: int, stop: int) -> tuple[float, float, int]:
    """For the values `start:stop`, return the classes' entropy in bits, the rows, and the number of classes present.

    `cumulative_counts` is as in `_mdl_gaps`.
    """
    n_rows = 0.0
    sum_of_count_log_count = 0.0
    n_classes_present = 0
    for class_number in range(cumulative_counts.shape[1]):
        count = cumulative_counts[stop, class_number] - cumulative_counts[start, class_number]
        if count:
            n_rows += count
            sum_of_count_log_count += count * math.log2(count)
            n_classes_present += 1
    entropy = math.log2(n_rows) - sum_of_count_log_count / n_rows
    return entropy, n_rows, n_classes_present
