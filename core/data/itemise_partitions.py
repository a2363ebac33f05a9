"""Choosing the items of partitioned data. They are those that `itemise` would choose for the data in one piece."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.bins import Discretize
from core.data.column_summaries import ColumnSummary, summarise_columns
from core.data.dataset import Dataset
from core.data.itemise import (
    EncodedDataset,
    FeatureItems,
    as_categories,
    choose_cuts,
    itemise,
    items_of_column,
    read_cuts,
    vocabulary_of,
)
from core.data.items import product_item
from core.data.partitioned_baskets import PartitionedBaskets
from core.data.partitions import Partitions
from core.data.table import NameIndex
from core.data.totals import Same, Tally
from core.data.vocabulary import Vocabulary
from core.kernels import Array


@dataclass(frozen=True)
class EncodedPartitions:
    """Like `EncodedDataset`, for data in several partitions."""

    vocabulary: Vocabulary
    baskets: PartitionedBaskets
    target: str | None
    related_pairs: Array

    @cached_property
    def is_class(self) -> Array:
        return self.vocabulary.items_of_target(self.target)


Encoded = EncodedDataset | EncodedPartitions


def itemise_partitions(
    records: Partitions[Dataset],
    discretize: Discretize | None = None,
    *,
    target: str | None = None,
    ignore_columns: Sequence[str] = (),
    missing_as_value: bool = False,
) -> Encoded:
    """`target` must be spelled as the data set spells it."""
    if records.whole:
        return itemise(
            records.whole, discretize, target=target, ignore_columns=ignore_columns, missing_as_value=missing_as_value
        )
    products, related, n_rows, fold_case, is_table = records.total("counting items", _count_products)
    product_rows = products.frame.group_by("name").agg(pl.col("label").max(), pl.col("count").sum()).sort("name")
    features = []
    if target or is_table.value:
        for summary in summarise_columns(records, target, ignore_columns):
            features.append(_items_of(summary, target, discretize or Discretize(), missing_as_value))
    product_items = [product_item(name, label) for name, label in product_rows.select("name", "label").iter_rows()]
    vocabulary = vocabulary_of(product_items, features, fold_case.value)

    partitions = records.map(vocabulary.encode)
    counts = partitions.total("counting items", Baskets.item_counts) if features else product_rows["count"].to_numpy()
    baskets = PartitionedBaskets(partitions, vocabulary.names, n_rows, counts.astype(np.int32))
    related_ids = [vocabulary.name_series.search_sorted(related.frame[side]) for side in ("first", "second")]
    related_pairs = np.column_stack(related_ids).astype(np.int32)
    return EncodedPartitions(vocabulary.with_counts(counts), baskets, target, related_pairs)


def encoded_with(vocabulary: Vocabulary, records: Partitions[Dataset], target: str | None) -> Encoded:
    """Return the records encoded with these items, whose `n_rows` become their counts there."""
    partitions = records.map(vocabulary.encode)
    if partitions.whole is not None:
        return EncodedDataset.counted(vocabulary, partitions.whole, target)
    n_rows, counts = partitions.total("counting items", lambda part: (len(part), part.item_counts()))
    baskets = PartitionedBaskets(partitions, vocabulary.names, n_rows, counts)
    return EncodedPartitions(vocabulary.with_counts(counts), baskets, target, np.empty((0, 2), np.int32))


def with_baskets(records: Partitions[Dataset], data: Encoded) -> Partitions[tuple[Dataset, Baskets]]:
    """Pair each partition of the records that `data` was made from with its baskets."""
    if isinstance(data, EncodedDataset):
        baskets = data.baskets
        return records.map(lambda dataset: (dataset, baskets))
    return records.map(lambda dataset: (dataset, data.vocabulary.encode(dataset)))


def _count_products(dataset: Dataset) -> tuple[Tally, Tally, int, Same, Same]:
    names = pl.Series(dataset.baskets.names, dtype=pl.String)
    labels = pl.Series(dataset.product_labels, dtype=pl.String)
    products = pl.DataFrame({"name": names, "label": labels, "count": dataset.baskets.item_counts().astype(np.int64)})
    first, second = dataset.related_products().T
    related = pl.DataFrame({"first": names.gather(first), "second": names.gather(second)}).with_columns(count=1)
    return Tally(products), Tally(related), dataset.n_rows, Same(dataset.fold_case), Same(dataset.layout == "table")


def _items_of(
    summary: ColumnSummary, target: str | None, discretize: Discretize, missing_as_value: bool
) -> FeatureItems:
    column, classes, _, weights = summary
    if column.name == target:
        return as_categories(column, weights)
    given = NameIndex(discretize.cuts).get(column.name)
    if given is None:
        cuts = choose_cuts(column, discretize, classes, weights)
    else:
        cuts = read_cuts(column.name, column.type, list(discretize.cuts.values())[given])
    return items_of_column(column, cuts, weights, missing_as_value)
