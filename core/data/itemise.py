"""Choosing a data set's items: its products, or its columns' values and bins."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.bins import Discretize, find_cuts, mdl_cuts
from core.data.codes import recode
from core.data.condition_text import format_interval
from core.data.dataset import Dataset
from core.data.items import Feature, Item, bin_item, missing_item, product_item, value_item
from core.data.notation import read_date, read_number
from core.data.table import BINS_NOTATION, Column, ColumnType
from core.data.values import as_text
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput, quote
from core.kernels import Array

FeatureItems = tuple[Feature, list[Item]]  # a column, and the items that are made from it


@dataclass(frozen=True)
class EncodedDataset:
    """A data set as baskets of item ids, with the vocabulary that gives the ids their meaning."""

    vocabulary: Vocabulary
    baskets: Baskets
    target: str | None = None
    # int32, (n_pairs, 2): the items that one line gives together, if several levels are mined
    related_pairs: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))

    @staticmethod
    def counted(vocabulary: Vocabulary, baskets: Baskets, target: str | None) -> "EncodedDataset":
        """With each item's `n_rows` set to its count in these baskets."""
        return EncodedDataset(vocabulary.with_counts(baskets.item_counts()), baskets, target)

    @cached_property
    def is_class(self) -> Array:
        """A mask of the items that are values of the target."""
        return self.vocabulary.items_of_target(self.target)


def itemise(
    dataset: Dataset,
    discretize: Discretize | None = None,
    *,
    target: str | None = None,
    ignore_columns: Sequence[str] = (),
    missing_as_value: bool = False,
) -> EncodedDataset:
    """Fit a vocabulary to the data set, and encode the data set with it. A target's values are never binned."""
    classes = dataset.record_column(target, "target") if target else None
    features = [as_categories(classes, dataset.weights)] if classes else []
    for column, cuts in cut_columns(dataset, discretize or Discretize(), ignore_columns, classes):
        features.append(items_of_column(column, cuts, dataset.weights, missing_as_value))
    encoded = encode_with(dataset, products_of(dataset), features, classes.name if classes else None)
    related_products = dataset.related_products()
    if not len(related_products):
        return encoded
    return replace(encoded, related_pairs=encoded.vocabulary.product_ids(dataset)[related_products])


def items_of_column(
    column: Column, cuts: list[float] | None, weights: Array | None, missing_as_value: bool
) -> FeatureItems:
    """Without cuts, the column's values are categories."""
    feature, items = as_categories(column, weights) if cuts is None else as_bins(column, cuts)
    if missing_as_value and (column.codes < 0).any():
        items.append(missing_item(column))
    return feature, items


def products_of(dataset: Dataset) -> list[Item]:
    pairs = zip(dataset.baskets.names, dataset.product_labels, strict=True)
    return [product_item(name, label) for name, label in pairs]


def encode_with(
    dataset: Dataset, products: list[Item], features: list[FeatureItems], target: str | None
) -> EncodedDataset:
    """Encode the data set with just these items."""
    vocabulary = vocabulary_of(products, features, dataset.fold_case)
    if products and not features:  # a data set's products are sorted by name too, so they have these ids already
        return EncodedDataset.counted(vocabulary, dataset.baskets, target)
    return EncodedDataset.counted(vocabulary, vocabulary.encode(dataset), target)


def vocabulary_of(products: list[Item], features: list[FeatureItems], fold_case: bool) -> Vocabulary:
    items = list(products)
    for _, feature_items in features:
        items += feature_items
    items.sort(key=lambda item: item.name)
    return Vocabulary(items, [feature for feature, _ in features], fold_case)


def as_categories(column: Column, weights: Array | None) -> FeatureItems:
    """An item for each value that occurs."""
    codes = np.flatnonzero(column.counts(weights))
    items = [value_item(column, code) for code in codes.tolist()]
    if column.numbers is None:
        return Feature(column.name, column.type, column.notation, values=column.values.gather(codes).to_list()), items
    return Feature(column.name, column.type, column.notation, numbers=column.numbers[codes].tolist()), items


def as_bins(column: Column, cuts: list[float]) -> FeatureItems:
    """An item for each bin. With no cuts there is no item, since one bin would tell nothing."""
    items = [bin_item(column, low, high) for low, high in _bin_ends(cuts)]
    return Feature(column.name, column.type, column.notation), items


def _bin_ends(cuts: list[float]) -> list[tuple[float, float]]:
    return list(pairwise([-math.inf, *cuts, math.inf])) if cuts else []


def read_cuts(name: str, column_type: ColumnType, cuts: Sequence[float | str]) -> list[float]:
    """The user's own cuts, in order."""
    texts = [as_text(cut) for cut in cuts]
    numbers = [read_date(text, order="") if column_type == "date" else read_number(text) for text in texts]
    if column_type == "nominal" or None in numbers:
        raise InvalidInput(
            "invalid_parameter",
            f"discretize.cuts: column {quote(name)} is {column_type}. Cuts are numbers for a numeric column, and dates "
            "such as 2024-12-31 for a date column.",
        )
    return sorted({number for number in numbers if number is not None})


def cut_columns(
    dataset: Dataset, discretize: Discretize, ignore_columns: Sequence[str], classes: Column | None = None
) -> Iterator[tuple[Column, list[float] | None]]:
    """The columns that give items, each with its cuts, or with None if its values are categories."""
    table = dataset.table
    given_cuts = {table.column(name, "discretize.cuts").name: cuts for name, cuts in discretize.cuts.items()}
    for column in dataset.feature_columns(ignore_columns):
        if classes and column.name == classes.name:
            continue
        if column.name in given_cuts:
            yield column, read_cuts(column.name, column.type, given_cuts[column.name])
        else:
            yield column, choose_cuts(column, discretize, classes, dataset.weights)


def choose_cuts(
    column: Column, discretize: Discretize, classes: Column | None, weights: Array | None
) -> list[float] | None:
    if column.numbers is None:
        return None
    counts = column.counts(weights)
    occurs = counts > 0
    if occurs.sum() <= discretize.bins:
        return None
    if discretize.method == "mdl" and classes:
        return mdl_cuts(column, classes, weights)
    return find_cuts(column.numbers[occurs], counts[occurs], discretize.method, discretize.bins)


def binned(column: Column, cuts: list[float]) -> Column:
    """The column with its bins' labels for values."""
    assert column.numbers is not None
    labels = pl.Series([format_interval(low, high, column.type == "date") for low, high in _bin_ends(cuts)])
    bin_of_value = np.searchsorted(cuts, column.numbers)
    return Column(column.name, "nominal", recode(column.codes, bin_of_value), labels, notation=BINS_NOTATION)
