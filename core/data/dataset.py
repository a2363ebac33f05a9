"""What every data set can do. `TableDataset` and `BasketDataset` are its two types."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.options import Layout
from core.data.table import Column, Table
from core.errors import InvalidInput, quote
from core.kernels import Array


@dataclass(frozen=True, eq=False)
class Dataset(ABC):
    """A list of records. A record is a table's row, or a basket.

    Items come from a data set's products and from its feature columns. A table has no products, and baskets have no
    feature columns, so code that takes both in turn need not ask which type it has.
    """

    table: Table  # a row for each record of a table, or for each line of a basket
    _: KW_ONLY
    layout: Layout
    weights: Array | None = None  # int32, (n_records,): how many equal records each stands for
    fold_case: bool = False
    origins: Array | None = None  # (n_records,): each record's position before some were left out

    @property
    @abstractmethod
    def n_records(self) -> int: ...

    @property
    def n_rows(self) -> int:
        """The records with their weights: the total that every measure is out of."""
        return self.n_records if self.weights is None else int(self.weights.sum(dtype=np.int64))

    @property
    def record_weights(self) -> Array:
        """The `weights`, or else 1 for each record."""
        return np.ones(self.n_records, np.int32) if self.weights is None else self.weights

    @property
    @abstractmethod
    def row_records(self) -> Array:
        """The record that each row of `table` belongs to."""

    @property
    @abstractmethod
    def baskets(self) -> Baskets:
        """The products in each record."""

    @property
    @abstractmethod
    def product_labels(self) -> Sequence[str | None]:
        """The description of each of `baskets.names`."""

    def at_levels(self, levels: Sequence[str]) -> Self:
        """The same records, whose products are the values of these columns of the order lines. A table has none."""
        return self

    def related_products(self) -> Array:
        """The pairs of products that one line gives together at different levels (int32, (n_pairs, 2))."""
        return np.empty((0, 2), np.int32)

    @abstractmethod
    def labels_of(self, column: Column) -> pl.Series | None:
        """The description of each of a column's values, if this is the column of products and they have any."""

    @abstractmethod
    def feature_columns(self, ignore_columns: Sequence[str] = ()) -> list[Column]:
        """The columns whose values become items."""

    @abstractmethod
    def by_record(self, column: Column) -> Column | None:
        """A column of `table` with one value for each record, or None if it varies within a record."""

    def record_column(self, name: str, option: str) -> Column:
        """Like `by_record`, for a column that the user named in `option`."""
        column = self.by_record(self.table.column(name, option))
        if column is None:
            raise varies_within_baskets(name, option)
        return column

    def positions(self, records: Array) -> Array:
        """Where these records stood in the data set as it was read."""
        return records if self.origins is None else self.origins[records]

    def expanded(self) -> Self:
        """The data set without weights, in which each record is repeated as often as its weight says."""
        if self.weights is None:
            return self
        return self._repeat(np.repeat(np.arange(self.n_records), self.weights))

    @abstractmethod
    def _repeat(self, records: Array) -> Self:
        """The records at these positions, without weights."""

    @abstractmethod
    def keep_records(self, kept: Array) -> Self:
        """The records of a mask."""

    @abstractmethod
    def keep_table_rows(self, kept: Array) -> Self:
        """The rows of a mask over `table`. A record is left out if none of its rows is kept."""

    def _weights_of(self, kept: Array) -> Array | None:
        return None if self.weights is None else self.weights[kept]

    @abstractmethod
    def preview(self, n_records: int, max_width: int) -> list[list[str | None]]:
        """The first records as they were read: a basket's products, or a row's values."""

    @abstractmethod
    def item_counts(self) -> pl.DataFrame:
        """The columns `item`, `label` and `count`, for the items that are known before a job chooses its bins."""


def varies_within_baskets(name: str, option: str) -> InvalidInput:
    return InvalidInput(
        "varies_within_baskets",
        f"{option}: column {quote(name)} has several values in some baskets. Choose one that describes a whole basket.",
    )
