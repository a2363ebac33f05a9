"""Lists of integers of different lengths, in two flat arrays."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import polars as pl
from arro3.core import Array as ArrowArray
from arro3.core import list_array

from core.data.codes import for_kernel
from core.kernels import Array, kernel

# A kernel sorts the lists of up to this many values. NumPy is quicker for a longer one, even with a call for each.
_MAX_SHORT_LENGTH = 64
_INT32_MAX = 2**31 - 1


class Ragged(NamedTuple):
    """A ragged array, laid out like a CSR matrix or an Arrow list: list i is values[offsets[i]:offsets[i + 1]].

    >>> Ragged.from_lists([[1, 2], [], [3]]).take(np.array([2, 0])).to_lists()
    [[3], [1, 2]]
    """

    offsets: Array  # int64, n_lists + 1; starts at 0
    values: Array  # int32, n_entries

    @staticmethod
    def from_lengths(lengths: Array, values: Array) -> "Ragged":
        """Cut `values` into lists of these lengths."""
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return Ragged(offsets, for_kernel(values, np.int32))

    @staticmethod
    def from_lists(lists: Iterable[Sequence[int]]) -> "Ragged":
        """Copy Python lists of integers, as they are."""
        lists = list(lists)
        offsets = np.fromiter(accumulate(map(len, lists), initial=0), np.int64)
        values = np.fromiter(chain.from_iterable(lists), np.int32)
        return Ragged(offsets, values)

    @staticmethod
    def from_matrix(matrix: Array) -> "Ragged":
        """Make a list of each row of a matrix. Negative entries are padding, and are left out."""
        present = matrix >= 0
        return Ragged.from_lengths(present.sum(axis=1), matrix[present])

    @staticmethod
    def from_pairs(row_ids: Array, values: Array, n_lists: int) -> "Ragged":
        """Make sorted sets from pairs of a list's number and a value. The pairs may repeat, and come in any order.

        >>> Ragged.from_pairs(np.array([2, 0, 2, 2]), np.array([5, 1, 4, 5]), n_lists=3).to_lists()
        [[1], [], [4, 5]]
        """
        if len(row_ids) != len(values):
            raise ValueError(f"There are {len(row_ids)} row ids for {len(values)} values.")
        if len(row_ids) and not 0 <= row_ids.min() <= row_ids.max() < n_lists:
            raise ValueError(f"A row id lies outside the {n_lists} lists.")
        offsets, grouped = _group_by_row(for_kernel(row_ids, np.int32), for_kernel(values, np.int32), int(n_lists))
        return _into_sorted_sets(offsets, grouped)

    @staticmethod
    def from_series(lists: pl.Series) -> "Ragged":
        """Copy a polars column of lists of integers, which holds no nulls."""
        values = lists.explode(empty_as_null=False, keep_nulls=False)
        return Ragged.from_lengths(lists.list.len().to_numpy(), values.to_numpy())

    @staticmethod
    def concat(arrays: Sequence["Ragged"]) -> "Ragged":
        """Return the lists of all the parts, one part after another."""
        if not arrays:
            return Ragged.from_lists([])
        lengths = np.concatenate([part.lengths for part in arrays])
        values = np.concatenate([part.values for part in arrays])
        return Ragged.from_lengths(lengths, values)

    @property
    def size(self) -> int:
        """The number of lists. `len` gives the number of the tuple's fields instead."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        """The length of each list (int64, n_lists)."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def row_ids(self) -> Array:
        """For each value, the number of the list that it is in (int32, n_entries)."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def at(self, position: int) -> list[int]:
        """Return one list."""
        start = self.offsets.item(position)
        stop = self.offsets.item(position + 1)
        return self.values[start:stop].tolist()

    def to_lists(self) -> list[list[int]]:
        """Return all the lists as Python lists."""
        values = self.values.tolist()
        offsets = self.offsets.tolist()
        return [values[offsets[i] : offsets[i + 1]] for i in range(self.size)]

    def to_matrix(self) -> Array:
        """Return a matrix with a row for each list, padded with -1."""
        lengths = self.lengths
        matrix = np.full((self.size, lengths.max(initial=0)), -1, np.int32)
        is_filled = np.arange(matrix.shape[1]) < lengths[:, None]
        matrix[is_filled] = self.values
        return matrix

    def to_series(self, names: pl.Series | None = None) -> pl.Series:
        """Return a polars column of the lists. With `names`, each value is replaced by the name at that position.

        Without `names` the column shares this array's memory.
        """
        values = pl.Series(self.values) if names is None else _gather(names, self.values)
        if values.is_empty():  # its type may be Null, which does not pass through Arrow
            return pl.Series([[]], dtype=pl.List(values.dtype)).new_from_index(0, self.size)
        return pl.Series(list_array(_to_arrow(pl.Series(self.offsets)), _to_arrow(values)))

    def take(self, positions: Array) -> "Ragged":
        """Return the lists at these positions, which may repeat."""
        offsets, values = _take(self.offsets, self.values, for_kernel(positions, np.int64))
        return Ragged(offsets, values)

    def renumber(self, new_values: Array) -> "Ragged":
        """Map each value through an array, leaving out those that map to -1. Lists come out as sorted sets."""
        values = for_kernel(new_values, np.int32)[self.values]
        return _into_sorted_sets(self.offsets, values)

    def union(self, other: "Ragged") -> "Ragged":
        """Return the union of each list with the other's list at the same position, as a sorted set."""
        row_ids = np.append(self.row_ids, other.row_ids)
        values = np.append(self.values, other.values)
        return Ragged.from_pairs(row_ids, values, self.size)

    def transposed(self, n_values: int) -> "Ragged":
        """Return, for each value below `n_values`, the ascending numbers of the lists that have it.

        >>> Ragged.from_lists([[0, 2], [2]]).transposed(3).to_lists()
        [[0], [], [0, 1]]
        """
        offsets, row_ids = _group_by_row(for_kernel(self.values, np.int32), self.row_ids, int(n_values))
        return Ragged(offsets, row_ids)

    def find(self, row_ids: Array, values: Array) -> Array:
        """Return where each value is in `self.values`, within the sorted list of that number, or -1 (int64).

        >>> Ragged.from_lists([[0, 2], [2]]).find(np.array([1, 1]), np.array([2, 0])).tolist()
        [2, -1]
        """
        return _find(self.offsets, self.values, for_kernel(row_ids, np.int32), for_kernel(values, np.int32))

    def contains_any(self, wanted: Array) -> Array:
        """Return whether each list has a value for which the mask `wanted` is true (bool, n_lists)."""
        return _contains_any(self.offsets, self.values, wanted)


def _gather(names: pl.Series, positions: Array) -> pl.Series:
    """Return the names at `positions` (int32, none negative)."""
    if names.dtype in (pl.Int64, pl.Float64) and not names.has_nulls():
        # NumPy fills a large array of numbers faster than polars does.
        return pl.Series(names.to_numpy()[positions])
    # Polars would copy signed positions to unsigned ones, which takes longer than the gathering.
    return names.gather(positions.view(np.uint32))


def _to_arrow(series: pl.Series) -> ArrowArray:
    """Return a column as one Arrow array that shares its memory."""
    return ArrowArray.from_arrow(series.rechunk())


def _into_sorted_sets(offsets: Array, values: Array) -> Ragged:
    """Return the lists sorted, without repeats and without negative values. This overwrites and reuses `values`."""
    long_rows = np.flatnonzero(np.diff(offsets) > _MAX_SHORT_LENGTH)
    for start, stop in zip(offsets[long_rows].tolist(), offsets[long_rows + 1].tolist(), strict=True):
        values[start:stop].sort()
    _sort_short_lists(offsets, values)
    new_offsets = _drop_repeats_and_negatives(offsets, values)
    n_kept = new_offsets[-1]
    if n_kept < len(values):
        values = values[:n_kept].copy()  # a view would keep the whole array alive
    return Ragged(new_offsets, values)


@kernel
def _group_by_row(row_ids: Array, values: Array, n_lists: int) -> tuple[Array, Array]:
    """Return the offsets and values of a `Ragged`, by a counting sort of `values` on `row_ids` (both int32)."""
    offsets = np.zeros(n_lists + 1, np.int64)
    for entry in range(len(row_ids)):
        offsets[np.uint32(row_ids[entry] + 1)] += 1
    for i in range(n_lists):
        offsets[i + 1] += offsets[i]
    cursors = offsets.copy()
    grouped = np.empty(len(values), np.int32)
    for entry in range(len(row_ids)):
        row = np.uint32(row_ids[entry])
        grouped[np.uint64(cursors[row])] = values[entry]
        cursors[row] += 1
    return offsets, grouped


@kernel
def _sort_short_lists(offsets: Array, values: Array) -> None:
    """Sort in place each list of a `Ragged` that has up to _MAX_SHORT_LENGTH values. Repeats may become -1.

    This is a rank sort: a value's position is the number of smaller values. It makes more comparisons than other
    sorts, but they are vectorised, and there is no branch to mispredict.
    """
    padded = np.full(_MAX_SHORT_LENGTH, _INT32_MAX, np.int32)  # a fixed length lets the compiler unroll the count
    for row in range(len(offsets) - 1):
        start = offsets[row]
        length = offsets[row + 1] - start
        if length > _MAX_SHORT_LENGTH:
            continue
        n_descents = 0
        for entry in range(start + 1, start + length):
            n_descents += values[np.uint64(entry)] < values[np.uint64(entry - 1)]
        if n_descents == 0:
            continue

        for i in range(length):
            padded[i] = values[np.uint64(start + i)]
            values[np.uint64(start + i)] = -1  # equal values get one position, which leaves the others unfilled
        for i in range(length):
            value = padded[i]
            n_smaller = np.int32(0)
            for j in range(_MAX_SHORT_LENGTH):
                n_smaller = np.int32(n_smaller + (padded[j] < value))
            values[np.uint64(start + n_smaller)] = value
        for i in range(length):
            padded[i] = _INT32_MAX


@kernel
def _drop_repeats_and_negatives(offsets: Array, values: Array) -> Array:
    """Move to the front of `values` those that are not negative, and above the earlier ones of their list.

    The arrays are those of a `Ragged`. Return its new offsets.
    """
    new_offsets = np.zeros(len(offsets), np.int64)
    n_kept = 0
    for row in range(len(offsets) - 1):
        largest = -1
        for entry in range(offsets[row], offsets[row + 1]):
            value = values[np.uint64(entry)]
            values[np.uint64(n_kept)] = value
            n_kept += value > largest
            largest = max(largest, value)
        new_offsets[row + 1] = n_kept
    return new_offsets


@kernel
def _take(offsets: Array, values: Array, positions: Array) -> tuple[Array, Array]:
    """Return the offsets and values of the lists at `positions` (int64), given those of a `Ragged`."""
    new_offsets = np.empty(len(positions) + 1, np.int64)
    new_offsets[0] = 0
    for i in range(len(positions)):
        new_offsets[i + 1] = new_offsets[i] + offsets[positions[i] + 1] - offsets[positions[i]]
    taken = np.empty(new_offsets[-1], np.int32)
    for i in range(len(positions)):
        shift = offsets[positions[i]] - new_offsets[i]
        for entry in range(new_offsets[i], new_offsets[i + 1]):
            taken[entry] = values[entry + shift]
    return new_offsets, taken


@kernel
def _find(offsets: Array, values: Array, row_ids: Array, wanted: Array) -> Array:
    """Search a `Ragged` of sorted lists by bisection, for each pair of `row_ids` and `wanted` (both int32)."""
    entries = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        low = offsets[row_ids[i]]
        length = offsets[row_ids[i] + 1] - low
        while length > 1:
            half = length >> 1
            low += half & -np.int64(values[np.uint64(low + half)] <= wanted[i])  # a mask, in place of a branch
            length -= half
        entries[i] = low if length and values[low] == wanted[i] else -1
    return entries


@kernel
def _contains_any(offsets: Array, values: Array, wanted: Array) -> Array:
    """Return which lists of a `Ragged` have a value in `wanted` (bool, one entry for each possible value)."""
    found = np.zeros(len(offsets) - 1, np.bool_)
    # One flat loop is quicker than a loop for each short list. The list is looked for only when a value is wanted.
    row = 0
    for entry in range(len(values)):
        if wanted[np.uint32(values[entry])]:
            while offsets[row + 1] <= entry:
                row += 1
            found[row] = True
    return found
