"""A data set whose records are the rows of a table."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.bins import MAX_BINS
from core.data.condition_text import format_condition
from core.data.conditions import Equals
from core.data.dataset import Dataset
from core.data.notation import format_number
from core.data.options import Layout
from core.data.ragged import Ragged
from core.data.table import Column
from core.kernels import Array


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    _: KW_ONLY
    layout: Layout = "table"

    @property
    def n_records(self) -> int:
        return self.table.n_rows

    @property
    def row_records(self) -> Array:
        return np.arange(self.n_records)

    @cached_property
    def baskets(self) -> Baskets:
        no_products = Ragged(offsets=np.zeros(self.n_records + 1, np.int64), values=np.empty(0, np.int32))
        return Baskets.of(no_products, [], self.weights)

    @property
    def product_labels(self) -> Sequence[str | None]:
        return []

    def labels_of(self, column: Column) -> None:
        return None

    def feature_columns(self, ignore_columns: Sequence[str] = ()) -> list[Column]:
        ignored = self.table.names.find_all(ignore_columns, "ignore_columns")
        return [column for position, column in enumerate(self.table.columns) if position not in ignored]

    def by_record(self, column: Column) -> Column:
        return column

    def _repeat(self, records: Array) -> Self:
        return replace(self, table=self.table.take(records), weights=None, origins=None)

    def keep_records(self, kept: Array) -> Self:
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return replace(self, table=self.table.take(rows), weights=self._weights_of(kept), origins=self.positions(rows))

    def keep_table_rows(self, kept: Array) -> Self:
        return self.keep_records(kept)

    def preview(self, n_records: int, max_width: int) -> list[list[str | None]]:
        rows = np.arange(n_records)
        columns = [_as_read(column.take(rows)) for column in self.table.columns[:max_width]]
        return [list(row) for row in zip(*columns, strict=True)]

    def item_counts(self) -> pl.DataFrame:
        """Each `column=value` that occurs, except in the columns with so many numbers that they are always binned."""
        names: list[str] = []
        counts = [np.empty(0, np.int64)]
        for column in self.table.columns:
            if column.numbers is None or len(column.numbers) <= MAX_BINS:
                names += [format_condition(Equals(column.name, value)) for value in column.values.to_list()]
                counts.append(column.counts(self.weights))
        items = pl.DataFrame({"item": pl.Series(names, dtype=pl.String), "count": np.concatenate(counts)})
        return items.filter(pl.col("count") > 0).with_columns(label=None)


def _as_read(column: Column) -> list[str | None]:
    """Numbers and dates are written in a standard form, so that the user sees how they were understood."""
    if column.numbers is None:
        return column.texts().to_list()
    is_date = column.type == "date"
    return [None if np.isnan(number) else format_number(number, is_date) for number in column.floats()]
