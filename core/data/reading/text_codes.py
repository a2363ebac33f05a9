"""Codes for many texts. Both functions give what polars would, several times as fast."""

from itertools import count

import numpy as np
import polars as pl

from core.data.codes import encode_by_rank
from core.kernels import Array, inline_kernel, kernel

# For fewer texts, one call to polars costs less than the several calls here.
MIN_TEXTS = 20_000
_FIRST_TABLE_SIZE = 2**12


def factorize(texts: pl.Series) -> tuple[Array, pl.Series]:
    """Return each text's code as int32, and the distinct texts in order of first appearance. A null is one of them.

    >>> codes, distinct = factorize(pl.Series(["tea", None, "tea"]))
    >>> codes.tolist(), distinct.to_list()
    ([0, 1, 0], ['tea', None])
    """
    texts = texts.rechunk()
    for seed in count():
        codes, first_rows = _number_hashes(texts.hash(seed).to_numpy(writable=True))
        distinct = texts.gather(first_rows.view(np.uint32))
        # Two different texts may have one hash, though hardly ever.
        if distinct.gather(codes.view(np.uint32)).eq_missing(texts).all():
            break
    return codes, distinct


def sorted_codes(texts: pl.Series) -> tuple[Array, pl.Series]:
    """Return each text's code as int32, and the distinct texts in sorted order. A null has the code -1.

    >>> codes, distinct = sorted_codes(pl.Series(["tea", None, "jam", "tea"]))
    >>> codes.tolist(), distinct.to_list()
    ([1, -1, 0, 1], ['jam', 'tea'])
    """
    if len(texts) < MIN_TEXTS:
        return encode_by_rank(texts)
    # Polars sorts texts much faster than it ranks them. With the sorted texts in front, they take the first codes.
    codes, distinct = factorize(pl.concat([texts.sort(nulls_last=False), texts], rechunk=True))
    n_nulls = distinct.null_count()
    return codes[len(texts) :] - n_nulls, distinct.slice(n_nulls)


@kernel
def _number_hashes(hashes: Array) -> tuple[Array, Array]:
    """Number the `hashes` (uint64, (n_rows,)) in order of first appearance, with a table that is probed linearly.

    Returns each row's number, and each number's first row. Both are int32.
    """
    numbers = np.empty(len(hashes), np.int32)
    first_rows = np.empty(len(hashes), np.int32)
    distinct = np.empty(len(hashes), np.uint64)
    table = np.full(_FIRST_TABLE_SIZE, -1, np.int32)
    row = 0
    n_distinct = 0
    while True:
        row, n_distinct = _fill_table(hashes, row, table, numbers, first_rows, distinct, n_distinct)
        if row == len(hashes):
            return numbers, first_rows[:n_distinct]
        table = np.full(8 * len(table), -1, np.int32)
        for number in range(n_distinct):
            table[_find_slot(table, distinct, distinct[number])] = number


@kernel
def _fill_table(
    hashes: Array, start: int, table: Array, numbers: Array, first_rows: Array, distinct: Array, n_distinct: int
) -> tuple[int, int]:
    """Number the rows from `start` until the table is half full. Returns the next row, and the new `n_distinct`."""
    for row in range(start, len(hashes)):
        slot = _find_slot(table, distinct, hashes[row])
        if table[slot] < 0:
            if 2 * n_distinct > len(table):
                return row, n_distinct
            table[slot] = n_distinct
            distinct[n_distinct] = hashes[row]
            first_rows[n_distinct] = row
            n_distinct += 1
        numbers[row] = table[slot]
    return len(hashes), n_distinct


@inline_kernel
def _find_slot(table: Array, distinct: Array, wanted: np.uint64) -> np.uint64:
    """The slot that has the number of this hash, or else the empty slot for it."""
    mask = np.uint64(len(table) - 1)
    slot = (wanted >> np.uint64(32)) & mask
    while table[slot] >= 0 and distinct[np.uint32(table[slot])] != wanted:
        slot = (slot + np.uint64(1)) & mask
    return slot
