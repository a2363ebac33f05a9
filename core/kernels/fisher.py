"""Fisher's exact test, one-sided, in logs: p-values on large data lie far below the smallest float.

A 2 x 2 contingency table is written [a, b; c, d], as is usual. For a rule, a counts the rows with both of its sides,
b those with only the antecedent, c those with only the consequent, and d those with neither.
"""

import math

import numpy as np

from core.kernels import Array, kernel

# Stirling's series is exact to the last digit only from about here on, so smaller values come from a table.
_N_TABULATED = 128
_STIRLING_REMAINDERS = np.array([math.lgamma(k + 1) - k * math.log(max(k, 1)) + k for k in range(_N_TABULATED)])

_NEGLIGIBLE_SHARE = 1e-17  # a term that is this share of a sum no longer changes it
_BELOW_LOG_HALF = -0.7  # ln 0.5 is -0.693
# Margins for a sum of nine log factorials, each of which is rounded to about 1e-16 of the largest, ln n!.
_RELATIVE_ROUNDING = 1e-14
_ABSOLUTE_ROUNDING = 1e-12


@kernel
def _stirling_remainder(k: int) -> float:
    """Return ln k! - (k ln k - k), which is what the leading terms of Stirling's formula leave out."""
    if k < _N_TABULATED:
        return _STIRLING_REMAINDERS[k]
    inverse = 1.0 / k
    return 0.5 * math.log(2 * math.pi * k) + inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))


@kernel
def _log_probability(a: int, b: int, c: int, d: int) -> float:
    """Return the log of the hypergeometric probability of exactly this table, given its margins.

    A sum of nine log factorials would lose half its digits at ten million rows. Here their large parts are cancelled
    by algebra, which leaves cell * ln(cell / expected) for each cell.
    """
    determinant = a * d - b * c
    total = -_stirling_remainder(a + b + c + d)
    for cell, row_sum, column_sum, sign in (
        (a, a + b, a + c, 1),
        (b, a + b, b + d, -1),
        (c, c + d, a + c, -1),
        (d, c + d, b + d, 1),
    ):
        if cell:
            # cell / expected = 1 + sign * determinant / (row_sum * column_sum)
            log_ratio_to_expected = math.log1p(sign * determinant / (row_sum * column_sum))
            total -= cell * log_ratio_to_expected + _stirling_remainder(cell)
    for margin in (a + b, c + d, a + c, b + d):
        total += _stirling_remainder(margin)
    return total


@kernel
def log_fisher(a: int, b: int, c: int, d: int) -> float:
    """Return ln p, where p is the probability of a or more in the first cell if rows and columns are independent."""
    # Tables that are the same but for their orientation must tie to the last bit.
    if a > d:
        a, d = d, a
    if b > c:
        b, c = c, b
    if a == 0:
        return 0.0
    if a * d > b * c:
        return _log_upper_tail(a, b, c, d)
    # Here the terms of the lower tail are the ones that fall, so p = 1 - P(first cell <= a - 1). That tail starts at
    # the table [a - 1, b + 1; c + 1, d - 1], and is the upper tail of that table with its columns swapped.
    log_lower_tail = _log_upper_tail(b + 1, a - 1, d - 1, c + 1)
    return math.log1p(-math.exp(log_lower_tail))


@kernel
def _log_upper_tail(a: int, b: int, c: int, d: int) -> float:
    """Return the log of the summed probabilities of this table and of those with the same margins and a larger a."""
    log_first_term = _log_probability(a, b, c, d)
    # The terms and their sum are relative to the first term.
    term = 1.0
    total = 1.0
    while b and c and term > _NEGLIGIBLE_SHARE * total:
        a += 1
        d += 1
        term *= (b * c) / (a * d)
        total += term
        b -= 1
        c -= 1
    return log_first_term + math.log(total)


def log_fishers(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Return `log_fisher` of many tables (float64, n_tables). The cells' arrays are broadcast against each other."""
    tables = np.array(np.broadcast_arrays(a, b, c, d), np.int64)
    return _log_fishers(tables)


@kernel
def _log_fishers(tables: Array) -> Array:
    """Return ln p for each column of `tables` (int64, 4 x n_tables), whose rows are the cells a, b, c and d."""
    log_p_values = np.empty(tables.shape[1])
    for i in range(len(log_p_values)):
        log_p_values[i] = log_fisher(tables[0, i], tables[1, i], tables[2, i], tables[3, i])
    return log_p_values


def log_factorials(n: int) -> Array:
    """Return ln k! for k from 0 to n (float64, n + 1). It serves bounds, which need speed more than the last digits."""
    return _log_factorials(int(n))


@kernel
def _log_factorials(n: int) -> Array:
    table = np.empty(n + 1)
    for k in range(n + 1):
        table[k] = math.lgamma(k + 1.0)
    return table


@kernel
def log_fisher_lower_bound(a: int, b: int, c: int, d: int, log_factorial_table: Array) -> float:
    """Return a quick lower bound of `log_fisher`: the first term of its sum, less a margin for rounding.

    `log_factorial_table` is the result of `log_factorials` for at least a + b + c + d.
    """
    if a * d <= b * c:
        return _BELOW_LOG_HALF  # a is not above the median, so p is at least a half
    table = log_factorial_table
    log_margin_factorials = table[a + b] + table[c + d] + table[a + c] + table[b + d]
    log_n_factorial = table[a + b + c + d]
    log_first_term = log_margin_factorials - log_n_factorial - table[a] - table[b] - table[c] - table[d]
    return log_first_term - _RELATIVE_ROUNDING * log_n_factorial - _ABSOLUTE_ROUNDING
