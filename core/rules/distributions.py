"""How a classifier's training rows were spread over each column's values, so that drift can be measured later.

A distribution is a short histogram. It names only common categories and rounded cuts, so it holds no ids.
"""

from collections.abc import Collection, Sequence
from itertools import islice, pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from core.data.bins import find_cuts
from core.data.table import Column, ColumnType
from core.kernels import Array
from core.model import MAX_COUNT, OutputModel

MAX_COLUMNS = 200
MAX_CATEGORIES = 30
MAX_CATEGORY_LENGTH = 200
MAX_INTERVALS = 10
MIN_ROWS_PER_BIN = 10

_MIN_CATEGORY_SHARE = 0.005
_MAX_COUNTER_STEP = 10  # Whole numbers that never repeat, and are on average no further apart, are taken for ids.
_MAX_DATE_SECONDS = 253_402_300_799  # the end of the year 9999
_MIN_DATE_SECONDS = -62_135_596_800  # the start of the year 1

_RowCount = Annotated[int, Field(ge=0, le=MAX_COUNT)]


class ColumnDistribution(OutputModel):
    column: str
    """The column's name."""
    type: ColumnType
    """What it was read as."""
    values: list[Annotated[str, Field(max_length=MAX_CATEGORY_LENGTH)]] = Field([], max_length=MAX_CATEGORIES)
    """The commonest categories."""
    cuts: list[FiniteFloat] = Field([], max_length=MAX_INTERVALS - 1)
    """Of numbers, or of dates as seconds from 1970. Each interval includes its upper end."""
    counts: list[_RowCount]
    """The rows with each of the values, or in each interval."""
    n_other: _RowCount = 0
    """The rows with any other category."""
    n_singletons: _RowCount = 0
    """Those of the other rows whose category occurs only once."""
    n_missing: _RowCount = 0
    """The training rows with no value in it."""

    @property
    def n_rows(self) -> int:
        return sum(self.counts) + self.n_other + self.n_missing

    @model_validator(mode="after")
    def _is_a_histogram(self) -> Self:
        is_nominal = self.type == "nominal"
        if (is_nominal and self.cuts) or (self.values and not is_nominal):
            raise ValueError("a nominal column has values, and any other has cuts")
        if len(self.counts) != (len(self.values) if is_nominal else len(self.cuts) + 1):
            raise ValueError("there must be a count for each value or interval")
        if len(set(self.values)) < len(self.values):
            raise ValueError("a value is repeated")
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise ValueError("the cuts must ascend")
        if self.type == "date" and not all(_MIN_DATE_SECONDS <= cut <= _MAX_DATE_SECONDS for cut in self.cuts):
            raise ValueError("a cut is no date")
        if self.n_singletons > self.n_other or not self.n_rows:
            raise ValueError("the counts do not add up")
        return self


def describe_columns(columns: Sequence[Column], used_names: Collection[str]) -> list[ColumnDistribution]:
    """Return the distributions of at most MAX_COLUMNS columns. Those that the rules use come first."""
    used_first = sorted(columns, key=lambda column: column.name not in used_names)
    distributions = (_describe(column, is_used=column.name in used_names) for column in used_first)
    return list(islice(filter(None, distributions), MAX_COLUMNS))


def _describe(column: Column, is_used: bool) -> ColumnDistribution | None:
    """Return the column's distribution, or None if it is not worth watching."""
    counts = column.counts()
    if column.numbers is None:
        return _describe_categories(column, counts, is_used)
    numbers = column.numbers[counts > 0]
    counts = counts[counts > 0]
    # Later data always has later dates and higher ids, which matters only if a rule reads them.
    if not is_used and (column.type == "date" or _is_counter(numbers, counts)):
        return None
    n_present = int(counts.sum())
    n_intervals = min(MAX_INTERVALS, n_present // MIN_ROWS_PER_BIN)
    cuts = []
    if n_intervals > 1 and len(numbers) > 1:
        cuts = find_cuts(numbers, counts, "equal_frequency", n_intervals)
    return ColumnDistribution(
        column=column.name,
        type=column.type,
        cuts=cuts,
        counts=count_by_interval(numbers, counts, cuts).tolist(),
        n_missing=len(column.codes) - n_present,
    )


def _describe_categories(column: Column, counts: Array, is_used: bool) -> ColumnDistribution | None:
    n_present = int(counts.sum())
    min_count = max(MIN_ROWS_PER_BIN, 0 if is_used else _MIN_CATEGORY_SHARE * n_present)
    is_short = column.values.str.len_chars().to_numpy() <= MAX_CATEGORY_LENGTH
    codes = np.flatnonzero((counts >= min_count) & is_short)
    codes = codes[np.argsort(-counts[codes], kind="stable")][:MAX_CATEGORIES]
    if not len(codes) and not is_used:
        return None  # ids or free text
    return ColumnDistribution(
        column=column.name,
        type=column.type,
        values=column.values.gather(codes).to_list(),
        counts=counts[codes].tolist(),
        n_other=n_present - int(counts[codes].sum()),
        n_singletons=int(np.count_nonzero(counts == 1)),
        n_missing=len(column.codes) - n_present,
    )


def _is_counter(numbers: Array, counts: Array) -> bool:
    if not len(numbers) or counts.max() > 1 or (numbers != np.floor(numbers)).any():
        return False
    return bool(numbers[-1] < numbers[0] + _MAX_COUNTER_STEP * len(numbers))


def count_by_interval(numbers: Array, counts: Array, cuts: list[float]) -> Array:
    """Add up the numbers' counts in each interval between the cuts: int64, (len(cuts) + 1,)."""
    intervals = np.searchsorted(cuts, numbers)
    return np.bincount(intervals, weights=counts, minlength=len(cuts) + 1).astype(np.int64)
