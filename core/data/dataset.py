"""A data set as it was read: a table, or baskets whose lines may have columns too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.options import Layout
from core.data.ragged import Ragged
from core.data.table import Column, Table
from core.errors import InvalidInput, quote
from core.kernels import Array


@dataclass(frozen=True, eq=False)
class Lines:
    """An entry for each item of each basket."""

    baskets: Array  # int32
    items: Array  # int32
    names: pl.Series  # of the items, sorted
    n_baskets: int
    labels: pl.Series | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """A record is a basket or a table's row. `table` has a row a record, or with `lines` a row a line."""

    layout: Layout
    table: Table
    lines: Lines | None = None
    weights: Array | None = None  # int32: how many each record stands for
    fold_case: bool = False
    origins: Array | None = None  # each record's position before some were left out

    @property
    def n_records(self) -> int:
        return self.lines.n_baskets if self.lines else self.table.n_rows

    @property
    def n_rows(self) -> int:
        """The n of every measure."""
        return self.n_records if self.weights is None else int(self.weights.sum(dtype=np.int64))

    @cached_property
    def baskets(self) -> Baskets:
        assert self.lines
        items = Ragged.from_pairs(self.lines.baskets, self.lines.items, self.lines.n_baskets)
        return Baskets.of(items, self.lines.names.to_list(), self.weights)

    def by_record(self, column: Column) -> Column | None:
        """A column with one value a record, or None if it varies within a basket. Blank lines go along."""
        if not self.lines:
            return column
        known = column.codes >= 0
        codes = np.full(self.n_records, -1, np.int32)
        codes[self.lines.baskets[known]] = column.codes[known]
        return None if (known & (codes[self.lines.baskets] != column.codes)).any() else replace(column, codes=codes)

    def record_column(self, name: str, option: str) -> Column:
        column = self.by_record(self.table.column(name, option))
        if column is None:
            raise varies_within_baskets(name, option)
        return column

    def positions(self, records: Array) -> Array:
        return records if self.origins is None else self.origins[records]

    def expanded(self) -> "Dataset":
        """Each record as often as its weight says."""
        if self.weights is None:
            return self
        records = np.repeat(np.arange(self.n_records), self.weights)
        if not self.lines:
            return Dataset(self.layout, self.table.take(records), fold_case=self.fold_case)
        rows = Ragged.from_pairs(self.lines.baskets, np.arange(self.table.n_rows), self.n_records).take(records)
        lines = replace(self.lines, baskets=rows.row_ids, items=self.lines.items[rows.values], n_baskets=len(records))
        return Dataset(self.layout, self.table.take(rows.values), lines, fold_case=self.fold_case)

    def keep_records(self, kept: Array) -> "Dataset":
        """The records of a mask."""
        if kept.all():
            return self
        return self._keep(np.flatnonzero(kept[self.lines.baskets] if self.lines else kept), kept)

    def keep_table_rows(self, kept: Array) -> "Dataset":
        """The rows of a mask over `table`. A basket goes with its last line."""
        if not self.lines:
            return self.keep_records(kept)
        return self._keep(np.flatnonzero(kept), np.bincount(self.lines.baskets[kept], minlength=self.n_records) > 0)

    def _keep(self, rows: Array, records: Array) -> "Dataset":
        lines = self.lines
        if lines:
            new_ids = records.cumsum(dtype=np.int32) - 1
            lines = replace(
                lines, baskets=new_ids[lines.baskets[rows]], items=lines.items[rows], n_baskets=int(records.sum())
            )
        weights = None if self.weights is None else self.weights[records]
        origins = self.positions(np.flatnonzero(records))
        return replace(self, table=self.table.take(rows), lines=lines, weights=weights, origins=origins)


def varies_within_baskets(name: str, option: str) -> InvalidInput:
    return InvalidInput(
        "varies_within_baskets",
        f"{option}: column {quote(name)} has several values in some baskets. Choose one that describes a whole basket.",
    )
