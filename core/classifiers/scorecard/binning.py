"""Turning a data set's products and columns into codes, and choosing the conditions that a scorecard may use."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy

from core.classifiers.scorecard.conditions import MISSING_CODE, N_CODES, BinnedColumn
from core.classifiers.scorecard.round_cuts import RoundValue, round_cuts_of
from core.classifiers.training import TrainingSet
from core.data.bins import Discretize
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.itemise import as_bins, as_categories, cut_columns
from core.data.items import Item, bin_item, missing_item, product_item, set_item, sides_of_cut, value_item
from core.data.table import Column
from core.kernels import Array

MAX_VALUES = N_CODES - 2  # one code is for a missing value, and one is shared by all the rarest values
MAX_PRODUCTS = 300
ABSENT_CODE = 1  # of a product
PRESENT_CODE = 2
MISSING_ALPHA = 1e-3  # "is missing" is a condition only if it goes with the classes at this level of significance

# What makes a condition harder to read, or likelier to follow noise, in units of one more condition.
COMPLEXITY_OF_CUT = 0.05
COMPLEXITY_OF_DIGIT = 0.04  # for each that a cut has beyond the column's roundest
COMPLEXITY_OF_CATEGORY = 0.05
COMPLEXITY_OF_MISSING = 0.5
FORBIDDEN = math.inf


def bin_columns(training: TrainingSet, directions: Mapping[str, int]) -> list[BinnedColumn]:
    """Return the products of baskets, or the feature columns of a table. No data set has both.

    `directions` has the `BinnedColumn.direction` of each monotonic column, by name.
    """
    columns = _bin_products(training) + _bin_features(training, directions)
    return [column for column in columns if column.is_usable]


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
        columns.append(_product_column(baskets.names[product], codes))
    return columns


def _product_column(name: str, codes: Array) -> BinnedColumn:
    complexities = np.full(PRESENT_CODE + 1, FORBIDDEN)
    complexities[PRESENT_CODE] = 0
    return BinnedColumn(feature=None, codes=codes, complexities=complexities, as_item=lambda _: product_item(name))


def _bin_features(training: TrainingSet, directions: Mapping[str, int]) -> list[BinnedColumn]:
    dataset = training.dataset
    discretize = training.discretize or Discretize(method="mdl")
    names_with_user_cuts = names_with_own_cuts(dataset, discretize)
    target = dataset.record_column(training.target, "target")

    columns = []
    for column, cuts in cut_columns(dataset, discretize, training.ignore_columns, target):
        direction = directions.get(column.name, 0)
        if column.numbers is None:
            binned = _code_by_category(column)
        elif cuts is None and not direction:
            binned = _code_by_number(column)
        elif cuts is None or (discretize.method == "mdl" and column.name not in names_with_user_cuts):
            binned = _code_by_bin(column, round_cuts_of(column, cuts or []))
        else:
            binned = _code_by_bin(column, [RoundValue(cut, n_digits=0) for cut in cuts])
        if missing_matters(training, column):
            binned.complexities[MISSING_CODE] = COMPLEXITY_OF_MISSING
        columns.append(replace(binned, direction=direction))
    return columns


def names_with_own_cuts(dataset: Dataset, discretize: Discretize) -> set[str]:
    """Return the columns that the user gave cuts for, as the data set spells them."""
    positions = dataset.table.names.find_all(discretize.cuts, "discretize.cuts")
    return {dataset.table.columns[position].name for position in positions}


def missing_matters(training: TrainingSet, column: Column) -> bool:
    """Whether the user counts a missing value as a value, or a G-test finds that it says something of the class."""
    is_missing = column.codes < 0
    if is_missing.all() or not is_missing.any():
        return False
    if training.missing_as_value:
        return True
    missing_counts = np.bincount(training.labels[is_missing], minlength=training.n_classes)
    table = [missing_counts, training.class_counts - missing_counts]
    return bool(scipy.stats.chi2_contingency(table, lambda_="log-likelihood").pvalue < MISSING_ALPHA)


def _code_by_bin(column: Column, cuts: list[RoundValue]) -> BinnedColumn:
    """Give each bin a code. A rule may ask for any range of bins."""
    assert column.numbers is not None
    step = len(cuts) // MAX_VALUES + 1  # above 1 only if there are more bins than codes
    cuts = cuts[::step]
    bin_ends = [-math.inf, *(cut.value for cut in cuts), math.inf]  # code c is the bin from end c - 1 to end c
    n_codes = len(bin_ends)
    code_of_value = np.searchsorted(bin_ends, column.numbers)

    counts = column.counts()
    largest = np.abs(column.numbers).max(initial=0) or 1
    scaled_numbers = column.numbers / largest  # so that their sums cannot overflow
    bin_sums = np.bincount(code_of_value, weights=counts * scaled_numbers, minlength=n_codes)
    bin_sizes = np.bincount(code_of_value, weights=counts, minlength=n_codes)

    def as_item(codes: tuple[int, ...]) -> Item:
        if codes == (MISSING_CODE,):
            return missing_item(column)
        return _range_item(column, low=bin_ends[codes[0] - 1], high=bin_ends[codes[-1]])

    fewest_digits = min((cut.n_digits for cut in cuts), default=0)
    cut_complexities = [COMPLEXITY_OF_CUT + COMPLEXITY_OF_DIGIT * (cut.n_digits - fewest_digits) for cut in cuts]
    feature, _ = as_bins(column, [])
    return BinnedColumn(
        feature=feature,
        codes=_row_codes(column, code_of_value),
        complexities=np.array([FORBIDDEN, *cut_complexities, FORBIDDEN]),
        as_item=as_item,
        typical_values=bin_sums / np.maximum(bin_sizes, 1),
    )


def _range_item(column: Column, low: float, high: float) -> Item:
    if low == -math.inf:
        at_most, _ = sides_of_cut(column, high)
        return at_most
    if high == math.inf:
        _, over = sides_of_cut(column, low)
        return over
    return bin_item(column, low, high)


def _code_by_number(column: Column) -> BinnedColumn:
    """For a column of few numbers, give each a bin of its own. A range of one bin reads as `column=number`."""
    binned = _code_by_bin(column, round_cuts_of(column, []))
    values = np.flatnonzero(column.counts()).tolist()
    if binned.n_codes != len(values) + 1:  # the user allows more bins than there are cuts
        return binned

    def as_item(codes: tuple[int, ...]) -> Item:
        if len(codes) == 1 and codes != (MISSING_CODE,):
            return value_item(column, values[codes[0] - 1])
        return binned.as_item(codes)

    feature, _ = as_categories(column, None)
    ranks = np.arange(binned.n_codes, dtype=float)
    return replace(binned, feature=feature, as_item=as_item, typical_values=ranks)


def _code_by_category(column: Column) -> BinnedColumn:
    """Give each common category a code. A rule may ask for a set of them."""
    counts = column.counts()
    n_common = min(MAX_VALUES, int(np.count_nonzero(counts > 1)))  # one row, such as an id, says nothing of any other
    common_values = np.sort(np.argsort(-counts, kind="stable")[:n_common])
    rare_code = n_common + 1
    code_of_value = np.full(len(counts), rare_code)
    code_of_value[common_values] = np.arange(1, rare_code)

    def as_item(codes: tuple[int, ...]) -> Item:
        if codes == (MISSING_CODE,):
            return missing_item(column)
        values = [int(common_values[code - 1]) for code in codes]
        return value_item(column, values[0]) if len(values) == 1 else set_item(column, values)

    complexities = np.full(rare_code + 1, FORBIDDEN)
    complexities[1:rare_code] = COMPLEXITY_OF_CATEGORY
    feature, _ = as_categories(column, None)
    return BinnedColumn(feature, _row_codes(column, code_of_value), complexities, as_item)


def _row_codes(column: Column, code_of_value: Array) -> Array:
    codes = recode(column.codes, code_of_value)  # negative where the value is missing
    return codes.clip(min=MISSING_CODE).astype(np.uint8)
