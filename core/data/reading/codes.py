"""Passes over a column's codes. NumPy would first widen the codes to int64, which takes longer than the work itself."""

import numpy as np

from core.kernels import Array, kernel


def translate(codes: Array, new_codes: Array) -> Array:
    """Map each code through `new_codes`, and keep -1 for a missing value.

    >>> translate(np.array([1, -1, 0], np.int32), np.array([7, 8])).tolist()
    [8, -1, 7]
    """
    lookup = np.empty(len(new_codes) + 1, np.int32)
    lookup[0] = -1
    lookup[1:] = new_codes
    return _translate(codes, lookup)


@kernel
def _translate(codes: Array, lookup: Array) -> Array:
    """`codes` is int32, (n_rows,). `lookup` is int32, (n_codes + 1,), and starts with the entry for the code -1."""
    translated = np.empty(len(codes), np.int32)
    for row in range(len(codes)):
        translated[row] = lookup[np.uint32(codes[row] + 1)]
    return translated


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
