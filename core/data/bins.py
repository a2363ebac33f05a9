"""Cuts that turn numbers into bins. A bin is closed on the right, and the outer ones are unbounded."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.data.profile import MOST_BINS
from core.kernels import Array, kernel
from core.model import Strict

Method = Literal["equal_width", "equal_frequency"]


class Discretize(Strict):
    method: Method = "equal_frequency"
    bins: int = Field(5, ge=1, le=MOST_BINS)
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


def _without_noise(cut: float) -> float:
    """Arithmetic gives 0.8999999999999999 for 0.9, which would put the value 0.9 in the bin above."""
    rounded = float(f"{cut:.14g}")
    return rounded if abs(rounded - cut) <= 16 * math.ulp(cut) else cut


def midpoints(numbers: Array, gaps: Array) -> Array:
    """Gap g lies after numbers[g]. Between neighbouring floats, the cut is the lower."""
    middles = numbers[gaps] / 2 + numbers[gaps + 1] / 2
    return np.where(middles < numbers[gaps + 1], middles, numbers[gaps])


def shorten(cut: float, numbers: Array) -> float:
    """Round a cut as far as it splits the numbers alike, so that its label can be both exact and short."""
    side = np.searchsorted(numbers, cut, "right")
    for digits in range(7, 17):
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
