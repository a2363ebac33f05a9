"""The vertical layout of a whole data set: for each item, a bitset of the rows that hold it."""

from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.bits import round_up_words
from core.kernels.projection import WORD_BITS


class Bitsets(NamedTuple):
    """An item's bitset is the `n_words` words from words[starts[item]] on. Bit i stands for row i."""

    words: Array  # uint64, (n_wanted + 1) * n_words
    starts: Array  # int64, n_items; the items that were not wanted share an empty bitset at 0
    n_words: int


def make_bitsets(rows: Ragged, wanted: Array) -> Bitsets:
    """Return the bitsets of the items in the mask `wanted` (bool, n_items)."""
    n_words = round_up_words((rows.size + WORD_BITS - 1) // WORD_BITS)
    bitset_numbers = np.where(wanted, wanted.cumsum(dtype=np.int64), 0)
    starts = bitset_numbers * n_words
    n_bitsets = int(wanted.sum()) + 1
    words = np.zeros(n_bitsets * n_words, np.uint64)
    _set_bits(rows.offsets, rows.values, starts, words)
    words[:n_words] = 0  # the bits of the unwanted items landed here
    return Bitsets(words, starts, n_words)


def as_integers(rows: Ragged, wanted: Array) -> dict[int, int]:
    """Like `make_bitsets`, with each wanted item's bitset as a Python integer, for a search that is not compiled.

    >>> as_integers(Ragged.from_lists([[0, 1], [1], [1, 2]]), np.array([True, True, False]))
    {0: 1, 1: 7}
    """
    words, starts, n_words = make_bitsets(rows, wanted)
    integers = {}
    for item in np.flatnonzero(wanted).tolist():
        item_words = words[starts[item] : starts[item] + n_words]
        integers[item] = int.from_bytes(item_words.tobytes(), "little")
    return integers


@kernel
def _set_bits(offsets: Array, items: Array, starts: Array, words: Array) -> None:
    """Set each row's bit in `words` for each of its items. The arrays are those of `Ragged` and `Bitsets`."""
    for row in range(len(offsets) - 1):
        word_index = row // WORD_BITS
        mask = np.uint64(1) << np.uint64(row % WORD_BITS)
        for entry in range(offsets[row], offsets[row + 1]):
            words[starts[items[entry]] + word_index] |= mask
