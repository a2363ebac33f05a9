"""Stable sorting of millions of rows, in little memory."""

from collections.abc import Iterable

import numpy as np

from core.kernels import Array, kernel


def stable_order(keys: Iterable[Array], n_rows: int) -> Array:
    """Positions by keys of int64, none negative, the least significant first; like `np.lexsort`.

    Each pass sorts words that hold part of a key above a position. NumPy sorts plain words with vector instructions,
    several times as fast as it sorts positions.

    >>> stable_order([np.array([1, 0, 2]), np.array([2**62, 2**62, 0])], 3).tolist()
    [2, 1, 0]
    """
    order, words = np.arange(n_rows, dtype=np.int32), np.empty(n_rows, np.uint64)
    position_bits = n_rows.bit_length()
    for key in keys:
        for shift in range(0, int(key.max(initial=0)).bit_length(), 64 - position_bits):
            _pack(key, order, shift, position_bits, words)
            words.sort()
            order = _follow(words, order, position_bits)
        del key  # before the next is made
    return order


@kernel
def _pack(key: Array, order: Array, shift: int, position_bits: int, words: Array) -> None:
    for i in range(len(order)):
        words[i] = np.uint64(key[np.uint32(order[i])] >> shift) << np.uint64(position_bits) | np.uint64(i)


@kernel
def _follow(words: Array, order: Array, position_bits: int) -> Array:
    moved, mask = np.empty(len(order), np.int32), np.uint64((1 << position_bits) - 1)
    for i in range(len(order)):
        moved[i] = order[words[i] & mask]
    return moved
