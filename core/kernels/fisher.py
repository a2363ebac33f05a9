"""Fisher's exact test, one-sided, in logs: p-values on large data lie far below the smallest float."""

import math

import numpy as np

from core.kernels import Array, kernel

_SMALL = np.array([math.lgamma(k + 1) - k * math.log(max(k, 1)) + k for k in range(128)])


@kernel
def _stirling_rest(k: int) -> float:
    """ln k! - (k ln k - k)."""
    if k < len(_SMALL):
        return _SMALL[k]
    inverse = 1.0 / k
    return 0.5 * math.log(2 * math.pi * k) + inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))


@kernel
def _log_probability(a: int, b: int, c: int, d: int) -> float:
    """Of exactly this table, given its margins.

    A sum of nine log factorials would lose half its digits at ten million rows. Here their large parts are cancelled
    by algebra, which leaves each cell's cell * ln(cell / expected).
    """
    excess, total = a * d - b * c, -_stirling_rest(a + b + c + d)
    for cell, row, column, sign in (
        (a, a + b, a + c, 1),
        (b, a + b, b + d, -1),
        (c, c + d, a + c, -1),
        (d, c + d, b + d, 1),
    ):
        if cell:
            total -= cell * math.log1p(sign * excess / (row * column)) + _stirling_rest(cell)
    return total + _stirling_rest(a + b) + _stirling_rest(c + d) + _stirling_rest(a + c) + _stirling_rest(b + d)


@kernel
def log_fisher(a: int, b: int, c: int, d: int) -> float:
    """ln p, where p is the chance of a or more in the table [a, b; c, d] if rows and columns are independent."""
    # Tables that are the same but for their orientation must tie to the last bit.
    a, d, b, c = min(a, d), max(a, d), min(b, c), max(b, c)
    if a == 0:
        return 0.0
    upper = a * d > b * c
    if not upper:  # the other tail is the one whose terms fall
        a, b, c, d = b + 1, a - 1, d - 1, c + 1
    first, term, total = _log_probability(a, b, c, d), 1.0, 1.0
    while b and c and term > 1e-17 * total:
        a, d = a + 1, d + 1
        term *= (b * c) / (a * d)
        total += term
        b, c = b - 1, c - 1
    tail = first + math.log(total)
    return tail if upper else math.log1p(-math.exp(tail))


@kernel
def _log_fishers(tables: Array) -> Array:
    logs = np.empty(tables.shape[1])
    for i in range(len(logs)):
        logs[i] = log_fisher(tables[0, i], tables[1, i], tables[2, i], tables[3, i])
    return logs


def log_fishers(a: Array, b: Array, c: Array, d: Array) -> Array:
    """`log_fisher` of many tables."""
    return _log_fishers(np.array(np.broadcast_arrays(a, b, c, d), np.int64))


def log_factorials(n: int) -> Array:
    """ln k! for k up to n: for bounds, which need speed more than the last digits."""
    return _log_factorials(int(n))


@kernel
def _log_factorials(n: int) -> Array:
    table = np.empty(n + 1)
    for k in range(n + 1):
        table[k] = math.lgamma(k + 1.0)
    return table


@kernel
def log_fisher_floor(a: int, b: int, c: int, d: int, factorials: Array) -> float:
    """A quick lower bound of `log_fisher`, with room for its own rounding."""
    if a * d <= b * c:
        return -0.7  # a is not above the median, so p is at least a half
    margins = factorials[a + b] + factorials[c + d] + factorials[a + c] + factorials[b + d]
    total = factorials[a + b + c + d]
    return margins - total - factorials[a] - factorials[b] - factorials[c] - factorials[d] - 1e-14 * total - 1e-12
