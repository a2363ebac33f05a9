"""Lists of integers of different lengths, in two flat arrays."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import polars as pl

from core.kernels import Array, kernel


class Ragged(NamedTuple):
    """List i is values[offsets[i]:offsets[i + 1]].

    >>> Ragged.from_lists([[1, 2], [], [3]]).take(np.array([2, 0])).to_lists()
    [[3], [1, 2]]
    """

    offsets: Array  # int64
    values: Array  # int32

    @staticmethod
    def from_lengths(lengths: Array, values: Array) -> "Ragged":
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return Ragged(offsets, np.require(values, np.int32, ["C", "W"]))

    @staticmethod
    def from_lists(lists: Iterable[Sequence[int]]) -> "Ragged":
        lists = list(lists)
        offsets = np.fromiter(accumulate(map(len, lists), initial=0), np.int64)
        return Ragged(offsets, np.fromiter(chain.from_iterable(lists), np.int32))

    @staticmethod
    def from_matrix(matrix: Array) -> "Ragged":
        """A list a row. Negative entries are gaps."""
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
        parts = parts or [Ragged.from_lists([])]
        return Ragged.from_lengths(
            np.concatenate([part.lengths for part in parts]), np.concatenate([part.values for part in parts])
        )

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def row_ids(self) -> Array:
        """For each value, the list that it is in."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def at(self, position: int) -> list[int]:
        return self.values[self.offsets.item(position) : self.offsets.item(position + 1)].tolist()

    def to_lists(self) -> list[list[int]]:
        values, offsets = self.values.tolist(), self.offsets.tolist()
        return [values[offsets[i] : offsets[i + 1]] for i in range(self.size)]

    def to_matrix(self) -> Array:
        """A row a list, padded with -1."""
        lengths = self.lengths
        matrix = np.full((self.size, lengths.max(initial=0)), -1, np.int32)
        matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = self.values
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
        return Ragged(*_take(self.offsets, self.values, np.require(positions, np.int64, ["C", "W"])))

    def renumber(self, new_values: Array) -> "Ragged":
        """Map each value through an array, leaving out those that map to -1. Lists come out as sorted sets."""
        values = new_values[self.values]
        return Ragged.from_pairs(self.row_ids[values >= 0], values[values >= 0], self.size)

    def union(self, other: "Ragged") -> "Ragged":
        """List by list."""
        return Ragged.from_pairs(
            np.append(self.row_ids, other.row_ids), np.append(self.values, other.values), self.size
        )

    def contains_any(self, wanted: Array) -> Array:
        """For each list, whether it has a value of the mask."""
        return _contains_any(self.offsets, self.values, wanted)


@kernel
def _take(offsets: Array, values: Array, positions: Array) -> tuple[Array, Array]:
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
    found = np.zeros(len(offsets) - 1, np.bool_)
    owner = 0
    for entry in range(len(values)):
        if wanted[np.uint32(values[entry])]:
            while offsets[owner + 1] <= entry:
                owner += 1
            found[owner] = True
    return found
