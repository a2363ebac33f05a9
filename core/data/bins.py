"""Cuts that turn numbers into bins. A bin is closed on the right, and the outer ones are unbounded."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.data.table import Column
from core.kernels import Array, int64, kernel
from core.model import InputModel

MAX_BINS = 100

Method = Literal["equal_width", "equal_frequency", "mdl"]


class Discretize(InputModel):
    method: Method = "equal_frequency"
    """`mdl` cuts where the target's classes change, into as many bins as pay. It is the default for `train`."""
    bins: int = Field(5, ge=1, le=MAX_BINS)
    """A numeric column with no more distinct values than this is not binned: each value is an item."""
    cuts: dict[str, Annotated[list[float | str], Field(max_length=1000)]] = {}
    """Your own cuts, by column, such as {"age": [18, 65]}."""


def find_cuts(numbers: Array, counts: Array, method: Method, bins: int) -> list[float]:
    """`numbers` are distinct and ascending, and `counts` are their rows.

    >>> find_cuts(np.array([10.0, 20, 30, 40]), np.array([1, 1, 1, 1]), "equal_width", 2)
    [25.0]
    """
    if method == "equal_width":
        low, high = numbers[0], numbers[-1]
        cuts = [_without_noise(low + (high / bins - low / bins) * step) for step in range(1, bins)]
    else:
        cuts = midpoints(numbers, _equal_frequency_gaps(counts, bins)).tolist()
    return sorted({shorten(cut, numbers) for cut in cuts if cut < numbers[-1]})


def mdl_cuts(column: Column, classes: Column, weights: Array | None) -> list[float]:
    """Fayyad and Irani's method."""
    assert column.numbers is not None
    known, n_classes = column.codes >= 0, len(classes.values)
    cells = column.codes[known].astype(np.int64) * n_classes + classes.codes[known]
    table = np.bincount(cells, None if weights is None else weights[known], len(column.numbers) * n_classes)
    table = table.reshape(-1, n_classes).astype(float)
    occurs = table.any(axis=1)
    numbers, below = column.numbers[occurs], np.vstack([np.zeros(n_classes), table[occurs].cumsum(axis=0)])
    return [shorten(cut, numbers) for cut in midpoints(numbers, np.flatnonzero(_mdl_gaps(below))).tolist()]


def _without_noise(cut: float) -> float:
    """Arithmetic gives 0.8999999999999999 for 0.9, which would put the value 0.9 in the bin above."""
    rounded = float(f"{cut:.14g}")
    return rounded if abs(rounded - cut) <= 16 * math.ulp(cut) else cut


def midpoints(numbers: Array, gaps: Array) -> Array:
    """Gap g lies after numbers[g]. Between neighbouring floats, the cut is the lower."""
    middles = numbers[gaps] / 2 + numbers[gaps + 1] / 2
    return np.where(middles < numbers[gaps + 1], middles, numbers[gaps])


def shorten(cut: float, numbers: Array, least_digits: int = 0) -> float:
    """Round a cut as far as it splits the numbers alike, so that its label can be both exact and short."""
    side = np.searchsorted(numbers, cut, "right")
    # Six decimals, as in Weka; but a date needs no fraction of a second.
    for digits in range(least_digits or (len(f"{abs(cut):.0f}") + 6 if abs(cut) < 1e8 else 7), 17):
        rounded = float(f"{cut:.{digits}g}")
        if np.searchsorted(numbers, rounded, "right") == side:
            return rounded
    return cut


@kernel
def _equal_frequency_gaps(counts: Array, bins: int) -> Array:
    """Weka's method: cut where a bin comes nearest to its share of the rows that are left."""
    gaps = np.empty(bins, np.int64)
    n_cuts, remaining = 0, counts.sum()
    target = remaining / bins
    size, size_before, gap_before = 0, 0, -1
    for gap in range(len(counts) - 1):
        if n_cuts == bins - 1:
            break
        size += counts[gap]
        if size < target:
            gap_before, size_before = gap, size
            continue
        if gap_before >= 0 and target - size_before < size - target:
            gaps[n_cuts] = gap_before
            remaining -= size_before
            size -= size_before
            gap_before, size_before = gap, size
        else:
            gaps[n_cuts] = gap
            remaining -= size
            size, gap_before = 0, -1
        n_cuts += 1
        target = remaining / (bins - n_cuts)
    if n_cuts < bins - 1 and gap_before >= 0:
        gaps[n_cuts] = gap_before
        n_cuts += 1
    return gaps[:n_cuts]


@kernel
def _entropy(below: Array, start: int, stop: int) -> tuple[float, float, int]:
    """Of the values from start to stop: the classes' entropy in bits, the rows, and the classes present."""
    n_rows, total, n_present = 0.0, 0.0, 0
    for number in range(below.shape[1]):
        count = below[stop, number] - below[start, number]
        if count:
            n_rows, total, n_present = n_rows + count, total + count * math.log2(count), n_present + 1
    return math.log2(n_rows) - total / n_rows, n_rows, n_present


@kernel
def _mdl_gaps(below: Array) -> Array:
    """A mask of the gaps to cut. Row v of `below` has each class's rows with one of the first v values."""
    cut = np.zeros(len(below) - 1, np.bool_)
    start = int64(0)
    while start < len(cut):
        stop = start + 1
        while stop < len(cut) and not cut[stop - 1]:
            stop += 1
        entropy, n_rows, k = _entropy(below, start, stop)
        gain, best, delta = 0.0, -1, 0.0
        for middle in range(start + 1, stop):
            left, n_left, k_left = _entropy(below, start, middle)
            right, n_right, k_right = _entropy(below, middle, stop)
            if entropy - (n_left * left + n_right * right) / n_rows > gain + 1e-12:
                gain, best = entropy - (n_left * left + n_right * right) / n_rows, middle
                delta = k * math.log2(3) + math.log2(1 - 2 / 3.0**k) - (k * entropy - k_left * left - k_right * right)
        if best >= 0 and gain > (math.log2(n_rows - 1) + delta) / n_rows:
            cut[best - 1] = True
        else:
            start = stop
    return cut
