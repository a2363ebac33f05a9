"""A table's rows, grouped into the baskets that they would be under some key."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.data.table import Column
from core.kernels import Array

_SAMPLE_ROWS = 3000
_MAX_SAMPLE_ROWS = 10_000
# Real exports have a few exceptions to every rule, such as an invoice whose lines were stamped a minute apart.
_TOLERANCE = 1.1


@dataclass(frozen=True, eq=False)
class Grouping:
    """A sample of whole groups."""

    key: Sequence[Column]
    rows: Array  # (n_sampled,): positions in the table, ascending
    groups: Array  # int64, (n_sampled,): each row's group, numbered from 0
    n_groups_in_table: float  # an estimate

    @staticmethod
    def by(column: Column) -> "Grouping":
        """Sample every so many of the column's values, with all of their rows wherever those stand."""
        # The step is a power of two, so that a mask finds its multiples.
        n_samples_in_table = max(1, len(column.codes) // _SAMPLE_ROWS)
        step = 2 ** int(math.log2(n_samples_in_table))
        is_sampled = (column.codes & (step - 1)) == 0
        rows = np.flatnonzero(is_sampled & (column.codes >= 0))[:_MAX_SAMPLE_ROWS]
        _, groups = np.unique(column.codes[rows], return_inverse=True)
        return Grouping([column], rows, groups, len(column.values))

    def split_by(self, column: Column) -> "Grouping":
        """The grouping under a key that has one more column."""
        _, groups = np.unique(_pairs(self.groups, self.codes(column)), return_inverse=True)
        growth = (groups.max() + 1) / self.n_groups
        return Grouping([*self.key, column], self.rows, groups, self.n_groups_in_table * growth)

    def codes(self, column: Column) -> Array:
        return column.codes[self.rows]

    @cached_property
    def n_groups(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    @property
    def mean_size(self) -> float:
        return len(self.rows) / self.n_groups

    @cached_property
    def continues_run(self) -> Array:
        """For each sampled row, whether the row above it in the table is in the same group."""
        is_next_row = np.diff(self.rows) == 1
        is_same_group = np.diff(self.groups) == 0
        return np.append(False, is_next_row & is_same_group)

    @property
    def n_runs(self) -> int:
        return len(self.rows) - int(self.continues_run.sum())

    @property
    def is_contiguous(self) -> bool:
        """Whether each group's rows stand together."""
        return self.n_runs <= _TOLERANCE * self.n_groups and self.n_runs - self.n_groups <= self.continues_run.sum() / 2

    def is_constant(self, column: Column) -> bool:
        """Whether the column has one value in each group, blanks aside."""
        return determines(self.groups, self.codes(column))

    def is_constant_in_runs(self, column: Column) -> bool:
        runs = np.cumsum(~self.continues_run)
        return determines(runs, self.codes(column))

    def share_of_repeats(self, column: Column) -> float:
        """The share of the rows whose value an earlier row of their group has too."""
        codes = self.codes(column)
        is_given = codes >= 0
        return 1 - n_distinct(_pairs(self.groups[is_given], codes[is_given])) / max(1, int(is_given.sum()))

    def numbers_the_lines(self, column: Column) -> bool:
        """Whether the column counts up within each group, as the number of a line or of a visit does."""
        if column.numbers is None:
            return False
        order = np.argsort(self.groups, kind="stable")
        is_same_group = np.diff(self.groups[order]) == 0
        steps = np.diff(self.codes(column)[order])[is_same_group]
        return bool((steps == 1).sum() * _TOLERANCE >= len(steps))

    def is_on_first_lines_only(self, column: Column) -> bool:
        """Whether most groups of several rows have a value in their first row, and none has one in another."""
        is_given = self.codes(column) >= 0
        starts_longer_run = ~self.continues_run & np.append(self.continues_run[1:], False)
        n_given = is_given[starts_longer_run].sum()
        return not is_given[self.continues_run].any() and n_given >= max(2, starts_longer_run.sum() / 2)


def n_distinct(codes: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(codes)))) + 1 if len(codes) else 0


def determines(codes: Array, other_codes: Array) -> bool:
    """Whether rows that agree in `codes` agree in `other_codes` too, blanks and a few exceptions aside."""
    is_given = (codes >= 0) & (other_codes >= 0)
    n_values = n_distinct(codes[is_given])
    n_exceptions = n_distinct(_pairs(codes[is_given], other_codes[is_given])) - n_values
    n_chances = int(is_given.sum()) - n_values  # only a row that repeats a value can be an exception
    return n_exceptions <= (_TOLERANCE - 1) * min(n_values, n_chances)


def _pairs(codes: Array, other_codes: Array) -> Array:
    """One int64 for each pair of codes. The second of them may be -1."""
    return (codes.astype(np.int64) << 32) + other_codes
