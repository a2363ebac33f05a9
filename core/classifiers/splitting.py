"""Splitting labelled rows into those that a classifier is trained on and those that it is tested on."""

import heapq
import warnings
from itertools import islice
from typing import NamedTuple

import numpy as np

from core.data.table import Column
from core.kernels import Array

NO_PERIOD = -1  # of a row with no time


class Split(NamedTuple):
    """Two masks over the rows, which do not overlap."""

    is_train: Array
    is_test: Array


def stratified_split(labels: Array, n_folds: int, fold: int, seed: int) -> Split:
    """Test on one of the folds, which each have about the same share of every class."""
    from sklearn.model_selection import StratifiedKFold  # it takes a second to import

    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of a class with fewer rows than folds, which the job reports
        _, test_rows = next(islice(splitter.split(labels, labels), fold, None))
    is_test = np.zeros(len(labels), bool)
    is_test[test_rows] = True
    return Split(is_train=~is_test, is_test=is_test)


def group_numbers(column: Column) -> Array:
    """Return each row's group, numbered from 0 with no number unused. A row with no value is a group of its own."""
    unused_codes = len(column.values) + np.arange(len(column.codes))
    codes = np.where(column.codes < 0, unused_codes, column.codes)
    return np.unique(codes, return_inverse=True)[1]


def folds_by_group(labels: Array, groups: Array, n_folds: int, seed: int) -> Array:
    """Return each row's fold. A group's rows share a fold, and each class is spread as evenly as that allows.

    The classes take turns, from the rarest. The groups that hold the class are placed from the largest down, each in
    the fold that has the fewest rows of it so far. scikit-learn's StratifiedGroupKFold has the same aim, but is too
    slow for a million customers.
    """
    group_sizes = np.bincount(groups)
    n_groups = len(group_sizes)
    shuffled_groups = np.random.default_rng(seed).permutation(n_groups)
    fold_of_group = np.full(n_groups, -1)
    for label in np.argsort(np.bincount(labels), kind="stable"):
        class_sizes = np.bincount(groups[labels == label], minlength=n_groups)
        is_placed = fold_of_group >= 0
        class_totals = np.bincount(fold_of_group[is_placed], weights=class_sizes[is_placed], minlength=n_folds)
        row_totals = np.bincount(fold_of_group[is_placed], weights=group_sizes[is_placed], minlength=n_folds)
        emptiest_first = sorted(zip(class_totals.tolist(), row_totals.tolist(), range(n_folds), strict=True))  # a heap

        is_waiting = ~is_placed & (class_sizes > 0)
        waiting = shuffled_groups[is_waiting[shuffled_groups]]
        for group in waiting[np.argsort(-class_sizes[waiting], kind="stable")].tolist():
            class_total, row_total, fold = emptiest_first[0]
            fold_of_group[group] = fold
            class_total += int(class_sizes[group])
            row_total += int(group_sizes[group])
            heapq.heapreplace(emptiest_first, (class_total, row_total, fold))
    return fold_of_group[groups]


def periods_by_time(column: Column, n_periods: int) -> Array:
    """Return each row's period, from 0 for the earliest, or NO_PERIOD. There must be as many times as periods.

    The periods have about the same number of rows, as far as that is possible with equal times in one period.
    """
    times = column.floats()
    has_time = ~np.isnan(times)
    distinct_times, counts = np.unique(times[has_time], return_counts=True)
    rows_before = counts.cumsum() - counts
    starts = [0]  # each period's first time, as a position in `distinct_times`
    for period in range(1, n_periods):
        n_periods_left = n_periods - period
        rows_left = counts.sum() - rows_before[starts[-1]]
        ideal_rows_before = rows_before[starts[-1]] + rows_left / (n_periods_left + 1)
        nearest = np.abs(rows_before - ideal_rows_before).argmin()
        starts.append(int(np.clip(nearest, starts[-1] + 1, len(distinct_times) - n_periods_left)))
    periods = np.searchsorted(distinct_times[starts], times, side="right") - 1
    return np.where(has_time, periods, NO_PERIOD)


def forward_split(periods: Array, fold: int) -> Split:
    """Train on the periods up to the one numbered `fold`, and test on the next."""
    return Split(is_train=(periods != NO_PERIOD) & (periods <= fold), is_test=periods == fold + 1)


def with_groups_apart(split: Split, groups: Array, is_held_out: Array) -> Split:
    """Put each group that is on both sides of a split on one: the test's if its rows are in the mask `is_held_out`."""
    is_in_both = np.isin(groups, np.intersect1d(groups[split.is_train], groups[split.is_test]))
    return Split(
        is_train=split.is_train & ~(is_in_both & is_held_out),
        is_test=split.is_test & ~(is_in_both & ~is_held_out),
    )
