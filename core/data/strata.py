"""Strata: groups of records that are alike in the basket's size or in some columns, so that a test compares like with
like."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from core.data.bins import find_cuts
from core.data.codes import decode
from core.data.dataset import Dataset
from core.data.itemise import binned
from core.data.partitions import Partitions
from core.data.table import Column
from core.data.totals import Tally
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
        pair_codes = strata * (codes.max(initial=0) + 1) + codes  # one number for each pair of a stratum and a code
        _, strata = np.unique(pair_codes, return_inverse=True)
    strata = _without_small_baskets(strata, dataset, adjust_for, has_target)
    return strata if dataset.weights is None else np.repeat(strata, dataset.weights)


def _without_small_baskets(strata: Array, dataset: Dataset, adjust_for: Sequence[str], has_target: bool) -> Array:
    """Among baskets of one size, those of fewer than two products say nothing about which products go together."""
    if BASKET_SIZE not in adjust_for or has_target:
        return strata
    return np.where(basket_sizes(dataset) < 2, NO_STRATUM, strata)


def _size_codes(sizes: Array) -> Array:
    """Return a code for each size. Larger sizes share a code, on a logarithmic scale.

    >>> _size_codes(np.array([0, 1, 2, 3, 10, 11, 12])).tolist()
    [0, 1, 4, 5, 11, 11, 12]
    """
    steps = np.log(np.maximum(sizes, 1)) / math.log(SIZE_RATIO)
    return steps.astype(np.int64) + (sizes > 0)


def _column_codes(column: Column, weights: Array | None) -> Array:
    """Return a code from 0 for each record. A missing value is a value of its own."""
    counts = column.counts(weights)
    occurs = counts > 0
    cuts = None if column.numbers is None else _cuts(column.numbers[occurs], counts[occurs])
    if cuts is not None:
        column = binned(column, cuts)
    return column.codes.astype(np.int64) + 1


def _cuts(numbers: Array, counts: Array) -> list[float] | None:
    return find_cuts(numbers, counts, "equal_frequency", MAX_VALUES) if len(numbers) > MAX_VALUES else None


def partitioned_strata(
    records: Partitions[Dataset], adjust_for: Sequence[str], *, has_target: bool
) -> tuple[Callable[[Dataset], Array], int]:
    """Return a function that gives a partition's records the strata that `find_strata` would, and their number."""
    cuts = {name: _partitioned_cuts(records, name) for name in adjust_for if name != BASKET_SIZE}

    def keys_of(dataset: Dataset) -> pl.DataFrame:
        keys = []
        for name in adjust_for:
            if name == BASKET_SIZE:
                keys.append(pl.Series(_size_codes(basket_sizes(dataset))))
            else:
                keys.append(_sort_key(dataset.record_column(name, "adjust_for"), cuts[name]))
        return pl.DataFrame({f"key {position}": key for position, key in enumerate(keys)})

    all_keys = records.total("finding strata", lambda dataset: Tally(keys_of(dataset).unique().with_columns(count=1)))
    key_names = all_keys.frame.drop("count").columns
    numbered = all_keys.frame.sort(key_names).with_row_index("stratum")

    def strata_of(dataset: Dataset) -> Array:
        found = keys_of(dataset).join(numbered, on=key_names, how="left", nulls_equal=True, maintain_order="left")
        strata = found["stratum"].to_numpy().astype(np.int64)
        return _without_small_baskets(strata, dataset, adjust_for, has_target)

    return strata_of, len(numbered)


def _partitioned_cuts(records: Partitions[Dataset], name: str) -> list[float] | None:
    def count_numbers(dataset: Dataset) -> Tally:
        column = dataset.record_column(name, "adjust_for")
        if column.numbers is None:
            return Tally(pl.DataFrame(schema={"number": pl.Float64, "count": pl.Int64}))
        counts = pl.DataFrame({"number": column.numbers, "count": column.counts(dataset.weights)})
        return Tally(counts.filter(pl.col("count") > 0))

    counts = records.total("finding strata", count_numbers).frame.sort("number")
    return _cuts(counts["number"].to_numpy(writable=True), counts["count"].to_numpy(writable=True))


def _sort_key(column: Column, cuts: list[float] | None) -> pl.Series:
    """Return something for each record that sorts as its code would in the whole data. A missing value is null."""
    if column.numbers is None:
        return column.texts()
    keys = column.numbers if cuts is None else np.searchsorted(cuts, column.numbers).astype(float)
    return decode(column.codes, pl.Series(keys))


def size_inflation(records: Partitions[Dataset]) -> float:
    """Return how many times more often unrelated products share a basket than they would if all had the same size.

    A basket of s products holds s (s - 1) ordered pairs, where independence expects the square of the mean size.
    """

    def add_up(dataset: Dataset) -> tuple[int, int, int]:
        sizes = basket_sizes(dataset)
        return dataset.n_rows, int(dataset.record_weights @ sizes), int(dataset.record_weights @ (sizes * (sizes - 1)))

    n_baskets, n_products, n_pairs = records.total("measuring baskets", add_up)
    return n_pairs * n_baskets / n_products**2 if n_products else 1.0
