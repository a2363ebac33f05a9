"""A data set as a list of segments, each of which holds whole baskets or rows and can be loaded alone.

A stored segment never changes, so several data sets can share it. Each says which of its records it leaves out.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset
from core.data.codes import drop_unused_codes
from core.data.concatenation import concatenate
from core.data.dataset import Dataset
from core.data.joining import copied
from core.data.schema import Schema
from core.data.shared_values import Catalogue, product_counts
from core.data.table import Column, Table
from core.data.value_sample import ValueSample
from core.data.values import value_keys
from core.kernels import Array

# Reads a stored segment by its id. It may leave out the columns that are not among the names, if any are given.
ReadSegment = Callable[[str, Collection[str] | None], Dataset]

# How many of a column's distinct values are counted exactly. A table of many columns has fewer for each.
MAX_COUNTED_VALUES = 1 << 17
MIN_COUNTED_VALUES = 1 << 11
MAX_COUNTED_CELLS = 1 << 21

STATISTICS_SCHEMA = {
    "name": pl.String,
    "n_missing": pl.Int64,
    "per_record": pl.Boolean,
    "whole_numbers": pl.Boolean,
    "min": pl.Float64,
    "max": pl.Float64,
    "min_key": pl.String,  # of a column of categories, by `sort_keys`
    "max_key": pl.String,
}
PRODUCTS_SCHEMA = {"value": pl.String, "label": pl.String, "count": pl.Int64, "n_rows": pl.Int64}


@dataclass(frozen=True, eq=False)
class Segment:
    """A stored segment as one data set uses it. The sizes and statistics are of the records that it keeps."""

    id: str
    removed: Array  # int32: the positions of the stored records that were replaced or have become too old
    n_records: int
    n_rows: int  # the records with their weights
    n_lines: int  # order lines, or a table's rows
    statistics: pl.DataFrame  # a row for each column, as in STATISTICS_SCHEMA

    @staticmethod
    def of(segment_id: str, records: Dataset, removed: Array | None = None) -> "Segment":
        rows = [_statistics(records, column) for column in records.table.columns]
        return Segment(
            id=segment_id,
            removed=np.empty(0, np.int32) if removed is None else removed,
            n_records=records.n_records,
            n_rows=records.n_rows,
            n_lines=records.table.n_rows,
            statistics=pl.DataFrame(rows, schema=STATISTICS_SCHEMA),
        )

    @property
    def is_kept(self) -> Array:
        """A mask over the stored records."""
        is_kept = np.ones(self.n_records + len(self.removed), bool)
        is_kept[self.removed] = False
        return is_kept

    def statistics_of(self, column_name: str) -> dict[str, Any]:
        return self.statistics.row(self.statistics["name"].to_list().index(column_name), named=True)

    def load(self, read: ReadSegment, schema: Schema, column_names: Collection[str] | None = None) -> Dataset:
        """Return the records that it keeps, with the schema's columns, or at least with those named."""
        return kept_records(schema.conformed(read(self.id, column_names)), self.is_kept)


def sort_keys(categories: pl.Series, fold_case: bool) -> pl.Series:
    """Return texts that sort by length first, so that ids which are counted up sort in that order.

    >>> sort_keys(pl.Series(["99", "100"]), fold_case=False).to_list()
    ['000002 99', '000003 100']
    """
    keys = value_keys(categories, fold_case)
    return keys.str.len_chars().cast(pl.String).str.zfill(6) + " " + keys


def _statistics(records: Dataset, column: Column) -> dict[str, object]:
    statistics: dict[str, object] = {
        "name": column.name,
        "n_missing": np.count_nonzero(column.codes < 0),
        "per_record": records.by_record(column) is not None,
    }
    if column.numbers is None:
        keys = sort_keys(column.values, records.fold_case)
        return statistics | {"min_key": keys.min(), "max_key": keys.max()}
    if not len(column.numbers):
        return statistics
    return statistics | {"min": column.numbers[0], "max": column.numbers[-1], "whole_numbers": column.has_whole_numbers}


@dataclass(frozen=True, eq=False)
class SegmentedDataset:
    schema: Schema
    segments: Sequence[Segment]
    products: pl.DataFrame  # the sum of the segments' `product_counts`; empty for a table
    load_samples: Callable[[], list[ValueSample]]  # one for each column
    read: ReadSegment

    @staticmethod
    def of(dataset: Dataset, segment_id: str, label_column: str | None) -> "SegmentedDataset":
        """A data set in memory, as its own single segment."""
        builder = SegmentedBuilder(Schema.of(dataset, label_column))
        builder.add(segment_id, dataset)
        return builder.build(lambda _id, _names: dataset)

    @property
    def n_rows(self) -> int:
        return sum(segment.n_rows for segment in self.segments)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.products, self.schema.fold_case)

    def load_segment(self, segment: Segment, column_names: Collection[str] | None = None) -> Dataset:
        return segment.load(self.read, self.schema, column_names)

    def load(self, column_names: Collection[str] | None = None) -> Dataset:
        """Return the whole data set in one piece."""
        catalogue = None if self.schema.layout == "table" else self.catalogue
        return concatenate([self.load_segment(segment, column_names) for segment in self.segments], catalogue)


def kept_records(dataset: Dataset, is_kept: Array) -> Dataset:
    """Return the records of a mask as if there had been no others: without the values that only those had."""
    if is_kept.all():
        return dataset
    kept = dataset.keep_records(is_kept)
    all_rows = np.arange(kept.table.n_rows)
    table = Table([copied(column, all_rows) for column in kept.table.columns], len(all_rows))
    kept = replace(kept, table=table, origins=None)
    if not isinstance(kept, BasketDataset) or kept.layout == "one_hot":  # whose products are its header
        return kept
    lines = kept.lines
    items, is_sold = drop_unused_codes(lines.items, len(lines.names))
    sold_lines = replace(
        lines,
        items=items,
        names=lines.names.filter(is_sold),
        labels=None if lines.labels is None else lines.labels.filter(is_sold),
    )
    return replace(kept, lines=sold_lines)


def max_counted_values(n_columns: int) -> int:
    return max(MIN_COUNTED_VALUES, min(MAX_COUNTED_VALUES, MAX_COUNTED_CELLS // max(1, n_columns)))


class SegmentedBuilder:
    """Adds segments to a data set and removes records from it. Its counts follow, so no other segment is read."""

    def __init__(self, schema: Schema, start: SegmentedDataset | None = None) -> None:
        self.schema = schema
        self.segments = list(start.segments) if start else []
        self._products = start.products if start else pl.DataFrame(schema=PRODUCTS_SCHEMA)
        max_values = max_counted_values(len(schema.columns))
        self._samples = start.load_samples() if start else [ValueSample(max_values) for _ in schema.columns]

    def add(self, segment_id: str, records: Dataset, removed: Array | None = None) -> Dataset:
        """`records` are those of the stored segment, but for the `removed` ones. Return them conformed."""
        self.schema = self.schema.extended_by(Schema.of(records))
        records = self.schema.conformed(records)
        self.segments.append(Segment.of(segment_id, records, removed))
        self._count(records, sign=1)
        return records

    def remove(self, number: int, records: Dataset, is_removed: Array) -> None:
        """`records` are those that the segment of this number keeps so far, and `is_removed` is a mask over them."""
        segment = self.segments[number]
        removed = np.union1d(segment.removed, np.flatnonzero(segment.is_kept)[is_removed]).astype(np.int32)
        self.segments[number] = Segment.of(segment.id, kept_records(records, ~is_removed), removed)
        self._count(records.keep_records(is_removed), sign=-1)

    def _count(self, records: Dataset, sign: int) -> None:
        row_weights = records.weights if self.schema.layout == "table" else None
        for sample, column in zip(self._samples, records.table.columns, strict=True):
            sample.add(column, row_weights, sign)
        if isinstance(records, BasketDataset):
            counts = product_counts(records, self.schema.label_column).select(
                "value", "label", pl.col("count", "n_rows") * sign
            )
            self._products = pl.concat([self._products, counts]).group_by("value", "label").sum()

    def build(self, read: ReadSegment) -> SegmentedDataset:
        is_sold = (pl.col("count") > 0) | (pl.col("n_rows") > 0)
        products = self._products if self.schema.layout == "one_hot" else self._products.filter(is_sold)
        segments = [segment for segment in self.segments if segment.n_records]
        return SegmentedDataset(self.schema, segments, products, partial(_copies, self._samples), read)


def _copies(samples: list[ValueSample]) -> list[ValueSample]:
    max_values = max_counted_values(len(samples))
    return [ValueSample(max_values, sample.counts, sample.hash_limit) for sample in samples]
