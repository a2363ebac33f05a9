"""Estimates of how much work a search for rules takes, from counts alone.

A unit is about a nanosecond of one core. No clock is read, so the same data gives the same estimates on any machine.
"""

import math

import numpy as np

from core.data.baskets import Baskets
from core.kernels import Array
from core.kernels.projection import WORD_BITS

MAX_WORK = 20e9  # for one length of antecedent, in a search that need not be exhaustive
MIN_WORK_PER_ENTRY = 1000  # Large data is slow to read too, so its limit grows with it.

TALLY_WORK = 1  # to count one item of one row
WORD_WORK = 0.125  # to count the bits that two bitsets share in one word
BITSET_ENTRY_WORK = 10  # to enter one item of one row in its bitset
SCREEN_WORK = 6  # to rule out a rule of one condition by its counts
JOIN_WORK = 10  # to look up the generalisations of a candidate
JUDGE_WORK = 100  # to test or score a candidate that has been counted
KEEP_WORK = 200  # to store a rule that is accepted or open
FILTER_WORK = 1000  # to put such a rule through the `RuleFilter`s


def default_max_work(baskets: Baskets) -> float:
    return max(MAX_WORK, MIN_WORK_PER_ENTRY * len(baskets.items.values))


def candidate_work(n_rows: int) -> float:
    """Return the work of counting and judging a rule of several conditions. Each of its two counts reads a bitset."""
    return JUDGE_WORK + 2 * _bitset_work(n_rows)


def tally_work(baskets: Baskets) -> Array:
    """Return, for each item, the work of counting all others in the rows that hold it (float64, n_items)."""
    rows = baskets.items
    row_lengths = np.repeat(rows.lengths, rows.lengths)  # one for each entry
    return TALLY_WORK * np.bincount(rows.values, weights=row_lengths, minlength=len(baskets.names))


def intersection_work(n_rows: int, n_items: int) -> float:
    """Return the work of counting one item with each of `n_items` others by their bitsets."""
    return n_items * (TALLY_WORK + _bitset_work(n_rows))


def _bitset_work(n_rows: int) -> float:
    return WORD_WORK * math.ceil(n_rows / WORD_BITS)
