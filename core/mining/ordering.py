"""Stable sorting of millions of rows, in little memory.

This is a radix sort with very wide digits. Each pass packs a digit of a key and the row's current position into one
64-bit word, with the digit in the high bits, and sorts the words. The position breaks ties, so the pass is stable.
NumPy sorts plain words with vector instructions, several times as fast as `argsort` sorts positions.
"""

from collections.abc import Iterable

import numpy as np

from core.kernels import Array, kernel

WORD_BITS = 64


def stable_order(keys: Iterable[Array], n_rows: int) -> Array:
    """Return the positions that sort the rows, as `np.lexsort` does: the last key is the most significant.

    Each key is an int64 array of shape (n_rows,) with no negative value. If `keys` is a generator, only one key is in
    memory at a time.

    >>> stable_order([np.array([1, 0, 2]), np.array([2**62, 2**62, 0])], 3).tolist()
    [2, 1, 0]
    """
    order = np.arange(n_rows, dtype=np.int32)
    words = np.empty(n_rows, np.uint64)
    position_bits = n_rows.bit_length()
    digit_bits = WORD_BITS - position_bits
    for key in keys:
        key_bits = int(key.max(initial=0)).bit_length()
        for shift in range(0, key_bits, digit_bits):
            _pack_words(key, order, shift, position_bits, words)
            words.sort()
            order = _reorder(words, order, position_bits)
        del key  # Free this key before the generator makes the next.
    return order


@kernel
def _pack_words(key: Array, order: Array, shift: int, position_bits: int, words: Array) -> None:
    """Write to `words` each row's digit of the key, from bit `shift` up, above the row's position in `order`.

    `key` is int64, `order` is int32 and `words` is uint64. All have the shape (n_rows,).
    """
    for position in range(len(order)):
        row = np.uint32(order[position])
        digit = np.uint64(key[row] >> shift)
        words[position] = (digit << np.uint64(position_bits)) | np.uint64(position)


@kernel
def _reorder(words: Array, order: Array, position_bits: int) -> Array:
    """Return `order` (int32, (n_rows,)) rearranged by the positions in the sorted `words` (uint64, (n_rows,))."""
    new_order = np.empty(len(order), np.int32)
    position_mask = np.uint64((1 << position_bits) - 1)
    for i in range(len(order)):
        new_order[i] = order[words[i] & position_mask]
    return new_order
