"""The conditions that a scorecard may use, and the training rows as a byte a column, in which they are tested."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.classifiers.training import TrainingSet
from core.data.bins import Discretize, find_cuts, midpoints, shorten
from core.data.itemise import as_bins, as_categories, cut_columns
from core.data.items import Feature, Item, missing_item, product_item, sides_of_cut, value_item
from core.data.table import Column, recode
from core.kernels import Array

AT_MOST, OVER, IS, IS_NOT = range(4)
QUANTILES = 24
MAX_CODES = 254  # a byte also holds one code for a missing value, and one for all the rarest values
MAX_PRODUCTS = 300


class Condition(NamedTuple):
    column: int
    test: int
    code: int


Rule = tuple[Condition, ...]


@dataclass(frozen=True)
class Axis:
    """A column's codes. 0 is missing; the others are bins or values, ascending where there is an order."""

    feature: Feature | None  # None for a product
    codes: Array
    items: dict[tuple[int, int], Item]  # by test and code
    numbers: Array | None = None  # a typical one for each code

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1


class Coded(NamedTuple):
    codes: Array  # uint8, a row a record
    starts: Array  # column j has the slots starts[j]:starts[j + 1], one a code
    tests: Array  # for each slot, a bit for each test that may be made of it

    @staticmethod
    def of(axes: list[Axis], n_rows: int) -> "Coded":
        starts = np.cumsum([0, *(axis.size for axis in axes)], dtype=np.int64)
        codes, tests = np.empty((n_rows, len(axes)), np.uint8), np.zeros(starts[-1], np.uint8)
        for column, axis in enumerate(axes):
            codes[:, column] = axis.codes
            for test, code in axis.items:
                if code < axis.size:
                    tests[starts[column] + code] |= 1 << test
        return Coded(codes, starts, tests)

    def take(self, rows: Array) -> "Coded":
        return self._replace(codes=self.codes[rows])


def axes_of(training: TrainingSet) -> list[Axis]:
    dataset, discretize = training.dataset, training.discretize or Discretize(method="mdl")
    fixed = dataset.table.names.find_all(discretize.cuts, "discretize.cuts")
    fixed_names = {dataset.table.columns[position].name for position in fixed}
    axes = _products(training)
    classes = dataset.record_column(training.target, "target")
    for column, cuts in cut_columns(dataset, discretize, training.ignore_columns, classes):
        if cuts is not None and discretize.method == "mdl" and column.name not in fixed_names:
            cuts = _finer(column, cuts)
        axis = _values(column) if cuts is None else _bins(column, cuts[:: len(cuts) // MAX_CODES + 1])
        if training.missing_as_value and (column.codes < 0).any():
            axis.items[IS, 0] = missing_item(column)
        axes.append(axis)
    return axes


def _finer(column: Column, cuts: list[float]) -> list[float]:
    """Quantiles of the distinct values too: those of the rows miss all that happens in a thin tail."""
    assert column.numbers is not None
    counts = column.counts()
    numbers, counts = column.numbers[counts > 0], counts[counts > 0]
    cuts = cuts + find_cuts(numbers, counts, "equal_frequency", QUANTILES)
    if QUANTILES * counts.max() > counts.sum():
        cuts += find_cuts(numbers, np.ones_like(counts), "equal_frequency", QUANTILES)
    return sorted({shorten(cut, numbers, least_digits=2) for cut in cuts})


def _bins(column: Column, cuts: list[float]) -> Axis:
    assert column.numbers is not None
    bins, counts = np.searchsorted(cuts, column.numbers) + 1, column.counts()
    sizes = np.bincount(bins, counts, len(cuts) + 2)
    scaled = column.numbers / (np.abs(column.numbers).max(initial=0) or 1)
    means = np.bincount(bins, counts * scaled, len(cuts) + 2) / np.maximum(sizes, 1)
    return Axis(
        as_bins(column, [])[0], recode(column.codes, bins).clip(0).astype(np.uint8), _sides(column, cuts), means
    )


def _sides(column: Column, cuts: list[float]) -> dict[tuple[int, int], Item]:
    return {
        (test, code): item
        for code, cut in enumerate(cuts, 1)
        for test, item in zip((AT_MOST, OVER), sides_of_cut(column, cut), strict=True)
    }


def _values(column: Column) -> Axis:
    counts = column.counts()
    least = 2 if column.numbers is None else 1  # a category of one row, such as an id, says nothing of any other
    n_useful = np.count_nonzero(counts >= least)
    named = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_CODES, n_useful)])
    codes = np.full(len(counts), len(named) + 1)
    codes[named] = np.arange(len(named)) + 1
    tests = (IS, IS_NOT) if np.count_nonzero(counts) > 2 else (IS,)
    items = {
        (test, code): value_item(column, value, test == IS_NOT)
        for code, value in enumerate(named.tolist(), 1)
        for test in tests
    }
    numbers = None
    if column.numbers is not None and len(named) > 2:
        # A cut next to the least or the greatest value says what = and != say.
        sides = _sides(column, midpoints(column.numbers[named], np.arange(len(named) - 1)).tolist())
        items |= {key: item for key, item in sides.items() if 1 < key[1] < len(named) - 1}
        numbers = np.arange(len(named) + 1.0)
    return Axis(as_categories(column, None)[0], recode(column.codes, codes).clip(0).astype(np.uint8), items, numbers)


def _products(training: TrainingSet) -> list[Axis]:
    """Those that go most with the classes, by chi-square."""
    baskets, n_classes = training.dataset.baskets, len(training.classes)
    owners, products = baskets.items.row_ids, baskets.items.values
    cells = products.astype(np.int64) * n_classes + training.labels[owners]
    table = np.bincount(cells, minlength=len(baskets.names) * n_classes).reshape(-1, n_classes)
    expected = table.sum(axis=1, keepdims=True) * training.priors
    axes = []
    for product in np.argsort(-((table - expected) ** 2 / (expected + 1)).sum(axis=1), kind="stable")[:MAX_PRODUCTS]:
        codes = np.ones(baskets.items.size, np.uint8)
        codes[owners[products == product]] = 2
        axes.append(Axis(None, codes, {(IS, 2): product_item(baskets.names[product])}))
    return axes
