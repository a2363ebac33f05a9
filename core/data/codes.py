"""Passes over a column's codes. NumPy would first widen the codes to int64, which takes longer than the work itself."""

import numpy as np
import polars as pl

from core.kernels import Array, kernel


def for_kernel(array: Array, dtype: type[np.integer] = np.int32) -> Array:
    """Return the array as a contiguous, writable one of this dtype. Numba would compile again for any other sort."""
    return np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"])


def recode(codes: Array, new_codes: Array) -> Array:
    """Map each code through `new_codes`, and keep -1 for a missing value.

    >>> recode(np.array([1, -1, 0], np.int32), np.array([7, 8])).tolist()
    [8, -1, 7]
    """
    lookup = np.empty(len(new_codes) + 1, np.int32)
    lookup[0] = -1
    lookup[1:] = new_codes
    return _recode(for_kernel(codes), lookup)


@kernel
def _recode(codes: Array, lookup: Array) -> Array:
    """`codes` is int32, (n_rows,). `lookup` is int32, (n_codes + 1,), and starts with the entry for the code -1."""
    recoded = np.empty(len(codes), np.int32)
    for row in range(len(codes)):
        recoded[row] = lookup[np.uint32(codes[row] + 1)]
    return recoded


def drop_unused_codes(codes: Array, n_codes: int) -> tuple[Array, Array]:
    """Renumber the codes that occur from 0, in their order. Also return a mask, (n_codes,), of the old ones that do.

    >>> new_codes, is_used = drop_unused_codes(np.array([2, -1, 0], np.int32), 3)
    >>> new_codes.tolist(), is_used.tolist()
    ([1, -1, 0], [True, False, True])
    """
    is_used = occurring(codes, n_codes)
    return recode(codes, is_used.cumsum() - 1), is_used


def decode(codes: Array, values: pl.Series) -> pl.Series:
    """Return the value that each code stands for, or null for the code -1."""
    values_then_null = values.extend_constant(None, 1)  # the code -1 takes the last entry
    return values_then_null.gather(codes)


def encode_by_rank(series: pl.Series) -> tuple[Array, pl.Series]:
    """Return each row's code as int32, which is -1 for a null, and the distinct values in ascending order."""
    ranks = series.rank("dense").cast(pl.Int32).fill_null(0)  # from 1, so that a null has 0
    codes = (ranks - 1).to_numpy()
    row_of_code = np.zeros(codes.max(initial=-1) + 2, np.int64)  # the last slot takes the code -1
    row_of_code[codes] = np.arange(len(codes))
    return codes, series.gather(row_of_code[:-1])


def count_codes(codes: Array, n_codes: int) -> Array:
    """Return how often each code occurs, as int64 (n_codes,). The code -1 is not counted.

    >>> count_codes(np.array([2, -1, 2, 0]), 3).tolist()
    [1, 0, 2]
    """
    return _count_codes(for_kernel(codes), n_codes)


@kernel
def _count_codes(codes: Array, n_codes: int) -> Array:
    counts = np.zeros(n_codes + 1, np.int64)  # the first slot takes the code -1
    for row in range(len(codes)):
        counts[np.uint32(codes[row] + 1)] += 1
    return counts[1:]


def cross_tabulate(first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """Return the contingency table of two arrays of codes, none of them -1. With `weights` it holds their sums.

    >>> cross_tabulate(np.array([0, 1, 1]), np.array([2, 0, 0]), shape=(2, 3)).tolist()
    [[0, 0, 1], [2, 0, 0]]
    """
    n_first, n_second = shape
    cells = first.astype(np.int64, copy=False) * n_second + second
    return np.bincount(cells, weights, minlength=n_first * n_second).reshape(shape)


def code_of_each_group(codes: Array, groups: Array, n_groups: int) -> Array | None:
    """Return the one code that each group's rows have, or None if some group has two. The code -1 agrees with any.

    >>> code_of_each_group(np.array([-1, 5, 5, -1]), groups=np.array([0, 0, 0, 1]), n_groups=2).tolist()
    [5, -1]
    """
    group_codes = np.full(n_groups, -1, np.int32)
    return group_codes if _fill_group_codes(for_kernel(codes), for_kernel(groups), group_codes) else None


@kernel
def _fill_group_codes(codes: Array, groups: Array, group_codes: Array) -> bool:
    """`codes` and `groups` are (n_rows,). This writes `group_codes`, and returns False at the first disagreement."""
    for row in range(len(codes)):
        group = np.uint32(groups[row])
        if codes[row] < 0 or codes[row] == group_codes[group]:
            continue
        if group_codes[group] >= 0:
            return False
        group_codes[group] = codes[row]
    return True


@kernel
def occurring(codes: Array, n_codes: int) -> Array:
    """Return a mask, (n_codes,), of the codes that occur. `codes` is int32, (n_rows,), and may hold -1."""
    occurs = np.zeros(n_codes + 1, np.bool_)  # the first slot takes the code -1
    for row in range(len(codes)):
        occurs[np.uint32(codes[row] + 1)] = True
    return occurs[1:]


@kernel
def number_by_first_appearance(codes: Array, n_codes: int) -> tuple[Array, Array]:
    """Number the codes in the order in which they first occur. `codes` is int32, (n_rows,), and holds no -1.

    Returns each row's number as int32, (n_rows,), and each number's first row as int64.
    """
    number_of_code = np.full(n_codes, -1, np.int32)
    first_rows = np.empty(n_codes, np.int64)
    numbers = np.empty(len(codes), np.int32)
    n_numbers = 0
    for row in range(len(codes)):
        code = np.uint32(codes[row])
        if number_of_code[code] < 0:
            number_of_code[code] = n_numbers
            first_rows[n_numbers] = row
            n_numbers += 1
        numbers[row] = number_of_code[code]
    return numbers, first_rows[:n_numbers]
