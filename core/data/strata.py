"""Strata: groups of records that are alike in the basket's size or in some columns, so that a test compares like with
like."""

import math
from collections.abc import Sequence

import numpy as np

from core.data.bins import find_cuts
from core.data.dataset import Dataset
from core.data.itemise import binned
from core.data.table import Column
from core.kernels import Array

BASKET_SIZE = "basket_size"  # what `adjust_for` calls the number of different products in a basket
SIZE_RATIO = 1.25  # each stratum of sizes starts at this many times the last
MAX_VALUES = 20  # a column of more numbers or dates is cut into this many bins
NO_STRATUM = -1


def basket_sizes(dataset: Dataset) -> Array:
    """Return the number of different products in each record, whichever levels are mined."""
    return dataset.at_levels(()).baskets.items.lengths


def find_strata(dataset: Dataset, adjust_for: Sequence[str], *, has_target: bool) -> Array:
    """Return a number from 0 for each record's stratum, or NO_STRATUM. A weighted record has an entry for each copy.

    Records are in one stratum if they agree in all that `adjust_for` names.
    """
    strata = np.zeros(dataset.n_records, np.int64)
    for name in adjust_for:
        if name == BASKET_SIZE:
            codes = _size_codes(basket_sizes(dataset))
        else:
            codes = _column_codes(dataset.record_column(name, "adjust_for"), dataset.weights)
        _, strata = np.unique(strata * (codes.max(initial=0) + 1) + codes, return_inverse=True)
    if BASKET_SIZE in adjust_for and not has_target:
        strata[basket_sizes(dataset) < 2] = NO_STRATUM  # no chance could put two products in these
    return strata if dataset.weights is None else np.repeat(strata, dataset.weights)


def _size_codes(sizes: Array) -> Array:
    """
    >>> _size_codes(np.array([0, 1, 2, 3, 10, 11, 12])).tolist()
    [0, 1, 4, 5, 11, 11, 12]
    """
    steps = np.log(np.maximum(sizes, 1)) / math.log(SIZE_RATIO)
    return steps.astype(np.int64) + (sizes > 0)


def _column_codes(column: Column, weights: Array | None) -> Array:
    """Return a code from 0 for each record. A missing value is a value of its own."""
    counts = column.counts(weights)
    occurs = counts > 0
    if column.numbers is not None and occurs.sum() > MAX_VALUES:
        column = binned(column, find_cuts(column.numbers[occurs], counts[occurs], "equal_frequency", MAX_VALUES))
    return column.codes.astype(np.int64) + 1


def size_inflation(dataset: Dataset) -> float:
    """Return how many times more often unrelated products share a basket than they would if all had the same size.

    A basket of s products holds s (s - 1) ordered pairs, where independence expects the square of the mean size.
    """
    sizes = basket_sizes(dataset).astype(float)
    if not sizes.any():
        return 1.0
    mean_size = np.average(sizes, weights=dataset.weights)
    return float(np.average(sizes * (sizes - 1), weights=dataset.weights) / mean_size**2)
