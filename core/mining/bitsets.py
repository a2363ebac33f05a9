"""Each item's rows as a bitset over the whole data set."""

from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.bits import round_up_words


class Bitsets(NamedTuple):
    words: Array
    starts: Array  # by item; those that were not wanted share an empty bitset
    n_words: int


def make_bitsets(rows: Ragged, wanted: Array) -> Bitsets:
    n_words = round_up_words((rows.size + 63) // 64)
    starts = wanted.cumsum(dtype=np.int64) * wanted * n_words
    words = np.zeros((int(wanted.sum()) + 1) * n_words, np.uint64)
    _set_bits(*rows, starts, words)
    words[:n_words] = 0
    return Bitsets(words, starts, n_words)


@kernel
def _set_bits(offsets: Array, items: Array, starts: Array, words: Array) -> None:
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            words[starts[items[entry]] + (row >> 6)] |= np.uint64(1) << np.uint64(row & 63)
