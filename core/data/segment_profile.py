"""The profile and the items of a data set of several segments, from the counts that it keeps."""

import numpy as np
import polars as pl

from core.data.options import ReadOptions
from core.data.profile import PREVIEW_ROWS, ColumnProfile, Profile, commonest_first, commonest_values, preview_of, shown
from core.data.schema import ColumnSchema
from core.data.segments import SegmentedDataset
from core.data.shared_values import SharedValues
from core.data.table import Column, Table
from core.data.table_dataset import TableDataset
from core.data.value_sample import ValueSample
from core.model import Notice

Preview = list[list[str | None]]


def segmented_profile(
    dataset: SegmentedDataset, options: ReadOptions, warnings: list[Notice], preview: Preview | None = None
) -> Profile:
    """Give the `preview` if it is known, which spares reading the first segment."""
    by_segment = pl.concat(segment.statistics for segment in dataset.segments)
    totals = by_segment.group_by("name", maintain_order=True).agg(
        pl.col("n_missing").sum(), pl.col("per_record", "whole_numbers").all(), pl.col("min").min(), pl.col("max").max()
    )
    columns = [
        _column_profile(column, sample, statistics, dataset.schema.fold_case)
        for column, sample, statistics in zip(
            dataset.schema.columns, dataset.load_samples(), totals.iter_rows(named=True), strict=True
        )
    ]
    if dataset.schema.layout == "order_lines" and len(options.basket_columns) == 1:
        id_position = dataset.schema.names.find(options.basket_columns[0], "basket_column")
        columns[id_position].n_distinct = sum(segment.n_records for segment in dataset.segments)
    return Profile(
        layout=dataset.schema.layout,
        n_rows=dataset.n_rows,
        n_items=None if dataset.schema.layout == "table" else len(dataset.catalogue.names),
        n_lines=sum(segment.n_lines for segment in dataset.segments),
        n_segments=len(dataset.segments),
        columns=columns,
        preview=preview or _preview(dataset),
        warnings=warnings,
    )


def _column_profile(
    column: ColumnSchema, sample: ValueSample, statistics: dict[str, float], fold_case: bool
) -> ColumnProfile:
    shared = SharedValues(sample.counts, column.type, fold_case)
    profile = ColumnProfile(
        name=column.name,
        type=column.type,
        n_missing=statistics["n_missing"],
        n_distinct=len(shared.values) if sample.is_complete else sample.estimate_distinct(),
        commonest=commonest_values(shared.values, shared.counts),
        per_record=statistics["per_record"],
    )
    if statistics["min"] is not None:
        profile.min = shown(statistics["min"], column.type)
        profile.max = shown(statistics["max"], column.type)
        profile.whole_numbers = bool(statistics["whole_numbers"])
    return profile


def _preview(dataset: SegmentedDataset) -> Preview:
    rows: Preview = []
    for segment in dataset.segments:
        if len(rows) < PREVIEW_ROWS:
            rows += preview_of(dataset.load_segment(segment))
    return rows[:PREVIEW_ROWS]


def segmented_item_counts(dataset: SegmentedDataset) -> pl.DataFrame:
    """Like `item_counts`. Of a table's column with very many values, it lists those of its sample."""
    if dataset.schema.layout != "table":
        catalogue = dataset.catalogue
        items = pl.DataFrame({"item": catalogue.names, "count": catalogue.n_rows})
        return commonest_first(items.with_columns(label=catalogue.labels))
    frames = []
    for column, sample in zip(dataset.schema.columns, dataset.load_samples(), strict=True):
        counts = sample.counts
        numbers = None if column.type == "nominal" else counts["number"].to_numpy()
        # A table with one weighted row for each value has the same items.
        values = Column(column.name, column.type, np.arange(len(counts)), counts["value"], numbers, column.notation)
        values = SharedValues(counts, column.type, dataset.schema.fold_case).recoded(values)
        frames.append(TableDataset(Table([values], len(counts)), weights=counts["n_rows"].to_numpy()).item_counts())
    return commonest_first(pl.concat(frames))
