"""Numbering the items of `Baskets.from_lists`, which may be any hashable objects.

The numbering is that of a dict, so items that compare equal, such as 1 and 1.0, are one item. For speed, no line of
Python runs for each occurrence of an item.
"""

import array
import itertools
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from core.kernels import Array, kernel

_GOLDEN_64 = 0x9E3779B97F4A7C15  # the multiplier of Fibonacci hashing: 2 ** 64 divided by the golden ratio


class ItemEncoder:
    """Gives items the ids 0, 1, 2 and so on, in the order in which it first sees them.

    >>> encoder = ItemEncoder()
    >>> encoder.encode([7, 3, 7]).tolist(), encoder.encode(["tea", 3]).tolist(), encoder.names
    ([0, 1, 0], [2, 1], [7, 3, 'tea'])
    """

    def __init__(self) -> None:
        # Looking up a new item gives it the next id.
        self._ids: dict[Hashable, int] = defaultdict(itertools.count().__next__)

    @property
    def names(self) -> list[Hashable]:
        """The item that has each id."""
        return list(self._ids)

    def encode(self, items: list[Any]) -> Array:
        """Return the id of each item (int32, n_items)."""
        try:
            # The module `array` reads unsigned integers several times as fast as NumPy, and refuses all else.
            integers = np.frombuffer(array.array("Q", items), np.uint64)
        except (TypeError, OverflowError):
            return self._look_up(items)
        # A kernel finds equal integers faster than the dict does, which then needs to see each only once.
        codes, first_positions = _factorize(integers)
        distinct = [items[position] for position in first_positions.tolist()]
        return self._look_up(distinct).take(codes)

    def _look_up(self, items: list[Any]) -> Array:
        return np.fromiter(map(self._ids.__getitem__, items), np.int32, count=len(items))


@kernel
def _factorize(integers: Array) -> tuple[Array, Array]:
    """Number the distinct values of `integers` (uint64, n) in the order in which they first occur.

    Return each entry's number (int64, n), and the position where each distinct value first occurs (int64, n_distinct).
    """
    # A hash table with linear probing, at most half full. It holds 1 + the number of a value, or 0 if empty.
    table_bits = 1
    while 1 << table_bits < 2 * len(integers):
        table_bits += 1
    table = np.zeros(1 << table_bits, np.int32)
    bucket_mask = np.uint64(len(table) - 1)

    codes = np.empty(len(integers), np.int64)
    distinct = np.empty(len(integers), np.uint64)
    first_positions = np.empty(len(integers), np.int64)
    n_distinct = 0
    for position in range(len(integers)):
        value = integers[position]
        bucket = value * np.uint64(_GOLDEN_64) >> np.uint64(64 - table_bits)
        while table[bucket] and distinct[np.uint64(table[bucket] - 1)] != value:
            bucket = (bucket + np.uint64(1)) & bucket_mask
        if table[bucket] == 0:
            distinct[n_distinct] = value
            first_positions[n_distinct] = position
            n_distinct += 1
            table[bucket] = n_distinct
        codes[position] = table[bucket] - 1
    return codes, first_positions[:n_distinct]
