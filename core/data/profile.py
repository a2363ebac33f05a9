"""What is known of a data set without loading it: enough to show how it was read, and to check a job against it."""

import numpy as np
import polars as pl

from core.data.dataset import Dataset
from core.data.notation import format_number
from core.data.options import Layout
from core.data.table import Column, ColumnType, NameIndex
from core.model import Notice, OutputModel

PREVIEW_ROWS = 10
PREVIEW_WIDTH = 100
MAX_BINS = 100


class ValueCount(OutputModel):
    value: str
    count: int


class ColumnProfile(OutputModel):
    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int
    commonest: list[ValueCount]
    min: float | str | None = None
    max: float | str | None = None
    whole_numbers: bool = False
    per_record: bool = True
    """False for a column of order lines that varies within a basket."""


class Profile(OutputModel):
    layout: Layout
    n_rows: int
    """Baskets, or a table's rows; with weights, their sum."""
    n_items: int | None
    columns: list[ColumnProfile]
    preview: list[list[str | None]]
    """The first baskets' items, or the first rows' values, as they were read."""
    warnings: list[Notice]

    @property
    def names(self) -> NameIndex:
        return NameIndex(column.name for column in self.columns)

    def column(self, name: str, option: str) -> ColumnProfile:
        return self.columns[self.names.find(name, option)]


def profile_of(dataset: Dataset, warnings: list[Notice]) -> Profile:
    first = np.arange(min(PREVIEW_ROWS, dataset.n_records))
    if dataset.lines:
        names, baskets = dataset.baskets.names, dataset.baskets.items.take(first).to_lists()
        preview = [[names[item] for item in basket[:PREVIEW_WIDTH]] for basket in baskets]
    else:
        columns = [_as_read(column.take(first)) for column in dataset.table.columns[:PREVIEW_WIDTH]]
        preview = [list(row) for row in zip(*columns, strict=True)]
    return Profile(
        layout=dataset.layout,
        n_rows=dataset.n_rows,
        n_items=len(dataset.lines.names) if dataset.lines else None,
        columns=[_column_profile(dataset, column) for column in dataset.table.columns],
        preview=[[cell and cell[:200] for cell in row] for row in preview],
        warnings=warnings,
    )


def _as_read(column: Column) -> list[str | None]:
    if column.numbers is None:
        return column.texts().to_list()
    return [None if np.isnan(number) else format_number(number, column.type == "date") for number in column.floats()]


def _column_profile(dataset: Dataset, column: Column) -> ColumnProfile:
    counts = column.counts()
    commonest = np.argsort(-counts, kind="stable")[:5].tolist()
    profile = ColumnProfile(
        name=column.name,
        type=column.type,
        n_missing=len(column.codes) - counts.sum(),
        n_distinct=np.count_nonzero(counts),
        commonest=[ValueCount(value=column.values[code][:200], count=counts[code]) for code in commonest],
        per_record=dataset.by_record(column) is not None,
    )
    if column.numbers is not None and len(column.numbers):
        ends = column.numbers[[0, -1]].tolist()
        profile.min, profile.max = [format_number(end, is_date=True) for end in ends] if column.type == "date" else ends
        profile.whole_numbers = bool((column.numbers == np.floor(column.numbers)).all())
    return profile


def item_counts(dataset: Dataset) -> pl.DataFrame:
    """The items, commonest first. A table's are its `column=value` pairs, but for columns that are always binned."""
    if dataset.lines:
        items = pl.DataFrame({"item": dataset.lines.names, "count": dataset.baskets.item_counts()})
        items = items.with_columns(label=dataset.lines.labels)
    else:
        columns = [c for c in dataset.table.columns if c.numbers is None or len(c.numbers) <= MAX_BINS]
        names = [f"{column.name}={value}" for column in columns for value in column.values.to_list()]
        counts = np.concatenate([np.empty(0, np.int64), *(column.counts(dataset.weights) for column in columns)])
        items = pl.DataFrame({"item": pl.Series(names, dtype=pl.String), "count": counts}).with_columns(label=None)
    items = items.select("item", pl.col("label").cast(pl.String), pl.col("count").cast(pl.Int64))
    return items.filter((pl.col("count") > 0) | bool(dataset.lines)).sort("count", "item", descending=[True, False])
