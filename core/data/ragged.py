"""Lists of integers of different lengths, in two flat arrays."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import polars as pl

from core.kernels import Array, kernel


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
        return Ragged(offsets, _for_kernel(values, np.int32))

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
    def from_pairs(owners: Array, values: Array, n_lists: int) -> "Ragged":
        """Sets, sorted, from (owner, value) pairs in any order and with repeats."""
        keys = owners.astype(np.int64) << 32 | values
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return Ragged.from_lengths(np.bincount(keys >> 32, minlength=n_lists), keys.astype(np.int32))

    @staticmethod
    def from_series(lists: pl.Series) -> "Ragged":
        return Ragged.from_lengths(lists.list.len().to_numpy(), lists.explode().drop_nulls().to_numpy())

    @staticmethod
    def concat(parts: Sequence["Ragged"]) -> "Ragged":
        """Return the lists of all the parts, one part after another."""
        if not parts:
            return Ragged.from_lists([])
        lengths = np.concatenate([part.lengths for part in parts])
        values = np.concatenate([part.values for part in parts])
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
        """A polars column of lists: of the values, or of their `names`."""
        values = pl.Series(self.values) if names is None else names.gather(self.values)
        pairs = pl.DataFrame({"owner": self.row_ids, "value": values}).set_sorted("owner")
        lists = pairs.group_by("owner", maintain_order=True).agg("value")["value"]
        if len(lists) == self.size:
            return lists
        filled = self.lengths > 0
        empty = pl.Series([[]], dtype=lists.dtype)
        return pl.concat([empty, lists]).gather(np.cumsum(filled) * filled)

    def take(self, positions: Array) -> "Ragged":
        """Return the lists at these positions, which may repeat."""
        offsets, values = _take(self.offsets, self.values, _for_kernel(positions, np.int64))
        return Ragged(offsets, values)

    def renumber(self, new_values: Array) -> "Ragged":
        """Map each value through an array, leaving out those that map to -1. Lists come out as sorted sets."""
        values = new_values[self.values]
        return Ragged.from_pairs(self.row_ids[values >= 0], values[values >= 0], self.size)

    def union(self, other: "Ragged") -> "Ragged":
        """Return the union of each list with the other's list at the same position, as a sorted set."""
        row_ids = np.append(self.row_ids, other.row_ids)
        values = np.append(self.values, other.values)
        return Ragged.from_pairs(row_ids, values, self.size)

    def contains_any(self, wanted: Array) -> Array:
        """Return whether each list has a value for which the mask `wanted` is true (bool, n_lists)."""
        return _contains_any(self.offsets, self.values, wanted)


def _for_kernel(array: Array, dtype: type[np.integer]) -> Array:
    """Return the array as a contiguous, writable one of this dtype. Numba would compile again for any other sort."""
    return np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"])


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
