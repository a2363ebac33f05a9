"""A column's rows in the same bins, in the training data and in new data."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.column_encoder import MISSING, MISSING_NUMBERS, ColumnEncoder
from core.data.condition_text import format_inequality, format_interval
from core.data.conditions import InInterval
from core.data.dataset import Dataset
from core.data.items import Feature
from core.data.partitions import Partitions
from core.data.table import Column
from core.data.totals import Same
from core.data.values import as_number, value_keys
from core.errors import quote
from core.kernels import Array
from core.rules.distributions import MAX_CATEGORIES, MIN_ROWS_PER_BIN, ColumnDistribution, count_by_interval
from core.rules.ruleset import RuleSet


class Histogram(NamedTuple):
    column: str
    labels: list[str]  # of the bins; each completes "the share of ..."
    old_counts: Array  # int64, (n_bins,)
    new_counts: Array  # int64, (n_bins,)
    n_missing: int  # in the new data, like the next
    n_unseen: int  # rows whose category is new, or whose number cannot be read


def histograms(ruleset: RuleSet, records: Partitions[Dataset]) -> Iterator[Histogram]:
    """Yield a histogram for each column of the records that the rule set knows something of.

    A column with no stored distribution has its items for bins. If those overlap, it has a histogram for each.
    """

    def count(dataset: Dataset) -> tuple[Same, Array]:
        found = list(_histograms_of(ruleset, dataset))
        bins = [(each.column, each.labels, each.old_counts.tolist()) for each in found]
        counts = [count for each in found for count in (each.n_missing, each.n_unseen, *each.new_counts)]
        return Same(bins), np.array(counts, np.int64)

    bins, counts = records.total("comparing columns", count)
    categorical = {each.column: each for each in ruleset.info.distributions if each.type == "nominal"}
    for column, labels, old_counts in bins.value:
        (n_missing, n_unseen), new_counts, counts = np.split(counts, [2, 2 + len(labels)])
        histogram = Histogram(column, labels, np.array(old_counts), new_counts, int(n_missing), int(n_unseen))
        yield _with_unseen_bin(histogram, categorical[column]) if column in categorical else histogram


def _histograms_of(ruleset: RuleSet, dataset: Dataset) -> Iterator[Histogram]:
    """The bins depend on the rule set alone, so that the counts of several partitions can be added."""
    vocabulary = ruleset.vocabulary
    distributions = {distribution.column: distribution for distribution in ruleset.info.distributions}
    features = {feature.name: feature for feature in vocabulary.features}
    names = dataset.table.names

    def find_column(name: str) -> Column | None:
        position = names.get(name)
        return None if position is None else dataset.by_record(dataset.table.columns[position])

    for name, distribution in distributions.items():
        column = find_column(name)
        if column is None:
            continue
        feature = features.get(name, Feature(name, distribution.type))
        if distribution.type == "nominal":
            yield _by_category(distribution, feature, column, dataset.weights, vocabulary.fold_case)
        else:
            yield _by_interval(distribution, feature, column, dataset.weights)

    for encoder in vocabulary.encoders:
        column = find_column(encoder.feature.name)
        if column and encoder.feature.name not in distributions and any(encoder.items):
            yield from _by_item(ruleset, encoder, column, dataset.weights)


def _count_missing(column: Column, weights: Array | None) -> int:
    is_missing = column.codes < 0
    return int(is_missing.sum() if weights is None else weights[is_missing].sum())


def _by_category(
    distribution: ColumnDistribution, feature: Feature, column: Column, weights: Array | None, fold_case: bool
) -> Histogram:
    def keys_of(values: list[str]) -> pl.Series:
        return value_keys(pl.Series(values, dtype=pl.String), fold_case)

    counts = column.counts(weights)
    keys = value_keys(column.values, fold_case)
    bin_by_key = {key: position for position, key in enumerate(keys_of(distribution.values))}
    other_bin = len(distribution.values)
    bins = keys.replace_strict(bin_by_key, default=other_bin, return_dtype=pl.Int64).to_numpy()
    new_counts = np.bincount(bins, weights=counts, minlength=other_bin + 1).astype(np.int64).tolist()

    is_unseen = bins == other_bin
    if feature.values is not None:
        is_unseen &= ~keys.is_in(keys_of(feature.values).implode()).to_numpy()
    elif distribution.n_other:
        is_unseen[:] = False  # They cannot be told from the rare categories.
    n_unseen = int(counts[is_unseen].sum())
    n_missing = _count_missing(column, weights)

    return Histogram(
        column=distribution.column,
        labels=[*map(quote, distribution.values), "rare or unseen values", "missing values"],
        old_counts=np.array([*distribution.counts, distribution.n_other, distribution.n_missing]),
        new_counts=np.array([*new_counts, n_missing]),
        n_missing=n_missing,
        n_unseen=n_unseen,
    )


def _with_unseen_bin(histogram: Histogram, distribution: ColumnDistribution) -> Histogram:
    """Any new sample has unseen categories, in about the share that singletons had in the old one (Good, 1953).

    So they get a bin of their own only if there are more than that.
    """
    n_singletons = distribution.n_singletons
    if histogram.n_unseen * distribution.n_rows <= n_singletons * int(histogram.new_counts.sum()):
        return histogram
    *common, n_other, n_missing = histogram.new_counts
    return histogram._replace(
        labels=[*histogram.labels[:-2], "rare values", "unseen values", "missing values"],
        old_counts=np.array(
            [*distribution.counts, distribution.n_other - n_singletons, n_singletons, distribution.n_missing]
        ),
        new_counts=np.array([*common, n_other - histogram.n_unseen, histogram.n_unseen, n_missing]),
    )


def _by_interval(
    distribution: ColumnDistribution, feature: Feature, column: Column, weights: Array | None
) -> Histogram:
    counts = column.counts(weights)
    n_missing = _count_missing(column, weights)
    if column.numbers is not None and column.type == distribution.type:
        numbers = column.numbers
        is_missing = np.zeros(len(numbers), bool)
    else:  # A few words among the numbers are enough for a column to be read as categories.
        numbers = np.array([as_number(value, distribution.type, feature.notation) for value in column.values], float)
        is_missing = column.values.str.to_lowercase().is_in(list(MISSING_NUMBERS)).to_numpy()
    is_readable = ~np.isnan(numbers)
    n_missing += int(counts[is_missing].sum())
    n_unreadable = int(counts[~is_readable & ~is_missing].sum())
    new_counts = count_by_interval(numbers[is_readable], counts[is_readable], distribution.cuts)
    return Histogram(
        column=distribution.column,
        labels=[*_interval_labels(distribution), "unreadable values", "missing values"],
        old_counts=np.array([*distribution.counts, distribution.n_other, distribution.n_missing]),
        new_counts=np.array([*new_counts, n_unreadable, n_missing]),
        n_missing=n_missing,
        n_unseen=n_unreadable,
    )


def _interval_labels(distribution: ColumnDistribution) -> list[str]:
    if not distribution.cuts:
        return ["readable values"]
    is_date = distribution.type == "date"
    labels = []
    for low, high in pairwise([-math.inf, *distribution.cuts, math.inf]):
        if math.isinf(low) or math.isinf(high):
            labels.append("values " + format_inequality(InInterval("", low, high), is_date))
        else:
            labels.append("values in " + format_interval(low, high, is_date))
    return labels


def _by_item(ruleset: RuleSet, encoder: ColumnEncoder, column: Column, weights: Array | None) -> Iterator[Histogram]:
    states = encoder.states(column)[column.codes]
    state_counts = np.bincount(states, weights=weights, minlength=len(encoder.items)).astype(np.int64)
    new_count_by_item: dict[int, int] = {}
    for item_ids, count in zip(encoder.items, state_counts.tolist(), strict=True):
        for item_id in item_ids:
            new_count_by_item[item_id] = new_count_by_item.get(item_id, 0) + count
    n_missing = int(state_counts[MISSING])
    n_unseen = int(state_counts[~np.array(encoder.known)].sum())

    def histogram_of(item_ids: list[int], label_of_rest: str) -> Histogram:
        items = [ruleset.vocabulary.items[item_id] for item_id in item_ids]
        old_counts = [item.n_rows for item in items]
        new_counts = [new_count_by_item[item_id] for item_id in item_ids]
        return Histogram(
            column=encoder.feature.name,
            labels=[*(f"rows with {quote(item.name)}" for item in items), label_of_rest],
            old_counts=np.array([*old_counts, max(0, ruleset.info.n_rows - sum(old_counts))]),
            new_counts=np.array([*new_counts, state_counts.sum() - sum(new_counts)]),
            n_missing=n_missing,
            n_unseen=n_unseen,
        )

    if any(len(item_ids) > 1 for item_ids in encoder.items):
        for item_id in new_count_by_item:
            yield histogram_of([item_id], "the other rows")
    else:
        yield histogram_of(_commonest(ruleset, list(new_count_by_item)), "other, unseen or missing values")


def _commonest(ruleset: RuleSet, item_ids: list[int]) -> list[int]:
    """The items that get a bin of their own. As in a stored distribution, rare ones share a bin."""
    items = ruleset.vocabulary.items
    common = [item_id for item_id in item_ids if items[item_id].n_rows >= MIN_ROWS_PER_BIN]
    return sorted(common, key=lambda item_id: -items[item_id].n_rows)[:MAX_CATEGORIES]
