"""Choosing a data set's items: its products, or its columns' values and bins."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.bins import Discretize, find_cuts, mdl_cuts
from core.data.dataset import Dataset
from core.data.notation import read_date, read_number
from core.data.table import BINS, Column, ColumnType, recode
from core.data.vocabulary import Feature, Item, Vocabulary, bin_item, missing_item, value_item
from core.data.where import as_text
from core.errors import InvalidInput, quote
from core.kernels import Array


@dataclass(frozen=True)
class EncodedDataset:
    vocabulary: Vocabulary
    baskets: Baskets
    target: str | None = None

    @staticmethod
    def counted(vocabulary: Vocabulary, baskets: Baskets, target: str | None) -> "EncodedDataset":
        counts = zip(vocabulary.items, baskets.item_counts().tolist(), strict=True)
        return EncodedDataset(
            replace(vocabulary, items=[Item(*item[:-1], n_rows) for item, n_rows in counts]), baskets, target
        )

    def applied_to(self, dataset: Dataset) -> "EncodedDataset":
        """The same items, in other records."""
        return EncodedDataset.counted(self.vocabulary, self.vocabulary.encode(dataset), self.target)

    @cached_property
    def is_class(self) -> Array:
        """A mask of the items that are values of the target."""
        return np.array([bool(self.target) and item.column == self.target for item in self.vocabulary.items], bool)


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
    described = [as_categories(classes, dataset.weights)] if classes else []
    if not dataset.lines:
        discretize = discretize or Discretize()
        for column, cuts in cut_columns(dataset, discretize, ignore_columns, classes):
            feature, items = as_categories(column, dataset.weights) if cuts is None else as_bins(column, cuts)
            if missing_as_value and (column.codes < 0).any():
                items.append(missing_item(column))
            described.append((feature, items))
    return encode_with(dataset, products_of(dataset), described, classes.name if classes else None)


def products_of(dataset: Dataset) -> list[Item]:
    if not dataset.lines:
        return []
    names = dataset.baskets.names
    labels = [None] * len(names) if dataset.lines.labels is None else dataset.lines.labels.to_list()
    return [Item(name, label=label) for name, label in zip(names, labels, strict=True)]


def encode_with(
    dataset: Dataset, products: list[Item], described: list[tuple[Feature, list[Item]]], target: str | None
) -> EncodedDataset:
    items = sorted([*products, *(item for _, items in described for item in items)], key=lambda item: item.name)
    vocabulary = Vocabulary(items, [feature for feature, _ in described], dataset.fold_case)
    baskets = dataset.baskets if products and not described else vocabulary.encode(dataset)
    return EncodedDataset.counted(vocabulary, baskets, target)


def as_categories(column: Column, weights: Array | None) -> tuple[Feature, list[Item]]:
    """An item for each value that occurs."""
    items = [value_item(column, code) for code in np.flatnonzero(column.counts(weights)).tolist()]
    feature = Feature(column.name, column.type, column.notation)
    if column.numbers is None:
        return feature._replace(values=[item.value or "" for item in items]), items
    return feature._replace(numbers=[item.number or 0.0 for item in items]), items


def read_cuts(name: str, column_type: ColumnType, cuts: Sequence[float | str]) -> list[float]:
    """The user's own cuts, in order."""
    numbers = [read_date(as_text(cut), "") if column_type == "date" else read_number(as_text(cut)) for cut in cuts]
    if column_type == "nominal" or None in numbers:
        raise InvalidInput(
            "invalid_parameter",
            f"discretize.cuts: column {quote(name)} is {column_type}. Cuts are numbers for a numeric column, and dates "
            "such as 2024-12-31 for a date column.",
        )
    return sorted({number for number in numbers if number is not None})


def as_bins(column: Column, cuts: list[float]) -> tuple[Feature, list[Item]]:
    items = [bin_item(column, low, high) for low, high in pairwise([-math.inf, *cuts, math.inf])] if cuts else []
    return Feature(column.name, column.type, column.notation), items


def cut_columns(
    dataset: Dataset, discretize: Discretize, ignore_columns: Sequence[str], classes: Column | None = None
) -> Iterator[tuple[Column, list[float] | None]]:
    """The columns that give items, each with its cuts, or with None if its values are categories."""
    names = dataset.table.names
    own_cuts = {names.find(name, "discretize.cuts"): cuts for name, cuts in discretize.cuts.items()}
    ignored = names.find_all(ignore_columns, "ignore_columns")
    for position, column in enumerate(dataset.table.columns):
        if position in ignored or (classes and column.name == classes.name):
            continue
        counts = column.counts(dataset.weights)
        if position in own_cuts:
            yield column, read_cuts(column.name, column.type, own_cuts[position])
        elif column.numbers is None or np.count_nonzero(counts) <= discretize.bins:
            yield column, None
        elif discretize.method == "mdl" and classes:
            yield column, mdl_cuts(column, classes, dataset.weights)
        else:
            yield column, find_cuts(column.numbers[counts > 0], counts[counts > 0], discretize.method, discretize.bins)


def binned(column: Column, cuts: list[float]) -> Column:
    """The column with its bins' labels for values."""
    assert column.numbers is not None
    labels = pl.Series([item.name[len(column.name) + 1 :] for item in as_bins(column, cuts)[1]])
    codes = recode(column.codes, np.searchsorted(cuts, column.numbers))
    return Column(column.name, "nominal", codes, labels, notation=BINS)
