"""Turning a data set's products and columns into codes, and choosing the conditions that a scorecard may use."""

import numpy as np

from core.classifiers.scorecard.conditions import (
    AT_MOST,
    EQUALS,
    MISSING_CODE,
    N_CODES,
    NOT_EQUALS,
    OVER,
    BinnedColumn,
)
from core.classifiers.training import TrainingSet
from core.data.bins import Discretize, find_cuts, midpoints, round_cut
from core.data.codes import recode
from core.data.itemise import as_bins, as_categories, cut_columns
from core.data.items import Item, missing_item, product_item, sides_of_cut, value_item
from core.data.table import Column
from core.kernels import Array

N_QUANTILES = 24
MAX_VALUES = N_CODES - 2  # one code is for a missing value, and one is shared by all the rarest values
MAX_PRODUCTS = 300
ABSENT_CODE = 1  # of a product
PRESENT_CODE = 2


def bin_columns(training: TrainingSet) -> list[BinnedColumn]:
    """Return the products of baskets, or the feature columns of a table. No data set has both."""
    return _bin_products(training) + _bin_features(training)


def _bin_products(training: TrainingSet) -> list[BinnedColumn]:
    """Return a column for each of the products that go most with the classes, by a smoothed chi-square."""
    baskets = training.dataset.baskets
    observed = training.count_by_class(baskets.items, len(baskets.names))
    expected = observed.sum(axis=1, keepdims=True) * training.priors
    chi_square = ((observed - expected) ** 2 / (expected + 1)).sum(axis=1)
    best_products = np.argsort(-chi_square, kind="stable")[:MAX_PRODUCTS]

    basket_ids = baskets.items.row_ids
    columns = []
    for product in best_products:
        codes = np.full(training.n_rows, ABSENT_CODE, np.uint8)
        codes[basket_ids[baskets.items.values == product]] = PRESENT_CODE
        items = {(EQUALS, PRESENT_CODE): product_item(baskets.names[product])}
        columns.append(BinnedColumn(feature=None, codes=codes, items=items))
    return columns


def _bin_features(training: TrainingSet) -> list[BinnedColumn]:
    dataset = training.dataset
    discretize = training.discretize or Discretize(method="mdl")
    positions_with_user_cuts = dataset.table.names.find_all(discretize.cuts, "discretize.cuts")
    names_with_user_cuts = {dataset.table.columns[position].name for position in positions_with_user_cuts}
    target = dataset.record_column(training.target, "target")

    columns = []
    for column, cuts in cut_columns(dataset, discretize, training.ignore_columns, target):
        if cuts is None:
            binned = _code_by_value(column)
        elif discretize.method == "mdl" and column.name not in names_with_user_cuts:
            binned = _code_by_bin(column, _with_quantiles(column, cuts))
        else:
            binned = _code_by_bin(column, cuts)
        if training.missing_as_value and (column.codes < 0).any():
            binned.items[EQUALS, MISSING_CODE] = missing_item(column)
        columns.append(binned)
    return columns


def _with_quantiles(column: Column, cuts: list[float]) -> list[float]:
    """Return the cuts and the column's quantiles together, rounded for display and in order."""
    assert column.numbers is not None
    counts = column.counts()
    occurs = counts > 0
    numbers = column.numbers[occurs]
    counts = counts[occurs]
    cuts = cuts + find_cuts(numbers, counts, "equal_frequency", N_QUANTILES)
    if N_QUANTILES * counts.max() > counts.sum():
        # One value fills more than a bin, so the rows' quantiles can miss a thin tail. The distinct values' do not.
        cuts += find_cuts(numbers, np.ones_like(counts), "equal_frequency", N_QUANTILES)
    return sorted({round_cut(cut, numbers, min_digits=2) for cut in cuts})


def _code_by_bin(column: Column, cuts: list[float]) -> BinnedColumn:
    """Give each bin a code. A rule may ask on which side of a cut a value lies."""
    assert column.numbers is not None
    step = len(cuts) // MAX_VALUES + 1  # above 1 only if there are more bins than codes
    cuts = cuts[::step]
    n_codes = len(cuts) + 2  # there is one more bin than cuts, and a code for a missing value
    code_of_value = np.searchsorted(cuts, column.numbers) + 1

    counts = column.counts()
    largest = np.abs(column.numbers).max(initial=0) or 1
    scaled_numbers = column.numbers / largest  # so that their sums cannot overflow
    bin_sums = np.bincount(code_of_value, weights=counts * scaled_numbers, minlength=n_codes)
    bin_sizes = np.bincount(code_of_value, weights=counts, minlength=n_codes)

    feature, _ = as_bins(column, [])
    return BinnedColumn(
        feature=feature,
        codes=_row_codes(column, code_of_value),
        items=_inequalities(column, cuts),
        typical_values=bin_sums / np.maximum(bin_sizes, 1),
    )


def _code_by_value(column: Column) -> BinnedColumn:
    """Give each common value a code. A rule may ask for = and !=, and for <= and > if the values are numbers."""
    counts = column.counts()
    min_count = 2 if column.numbers is None else 1  # a category of one row, such as an id, says nothing of any other
    n_common = min(MAX_VALUES, int(np.count_nonzero(counts >= min_count)))
    common_values = np.sort(np.argsort(-counts, kind="stable")[:n_common])
    rare_code = n_common + 1
    code_of_value = np.full(len(counts), rare_code)
    code_of_value[common_values] = np.arange(1, rare_code)

    has_over_two_values = np.count_nonzero(counts) > 2  # with two, != says what = says of the other value
    items = {}
    for code, value in enumerate(common_values.tolist(), start=1):
        items[EQUALS, code] = value_item(column, value)
        if has_over_two_values:
            items[NOT_EQUALS, code] = value_item(column, value, negated=True)

    ranks = None
    if column.numbers is not None and n_common > 2:
        ranks = np.arange(n_common + 1, dtype=float)
        cuts = midpoints(column.numbers[common_values], np.arange(n_common - 1)).tolist()
        for (operator, code), item in _inequalities(column, cuts).items():
            if 1 < code < len(cuts):  # the first and the last cut say what = and != say
                items[operator, code] = item

    feature, _ = as_categories(column, None)
    return BinnedColumn(feature=feature, codes=_row_codes(column, code_of_value), items=items, typical_values=ranks)


def _inequalities(column: Column, cuts: list[float]) -> dict[tuple[int, int], Item]:
    """Return the two items of each cut, by operator and by the code of the bin below the cut."""
    items = {}
    for code, cut in enumerate(cuts, start=1):
        at_most, over = sides_of_cut(column, cut)
        items[AT_MOST, code] = at_most
        items[OVER, code] = over
    return items


def _row_codes(column: Column, code_of_value: Array) -> Array:
    codes = recode(column.codes, code_of_value)  # negative where the value is missing
    return codes.clip(min=MISSING_CODE).astype(np.uint8)
