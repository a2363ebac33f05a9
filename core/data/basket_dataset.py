"""A data set whose records are baskets of products. Its table holds the other columns of the order lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.codes import code_of_each_group
from core.data.dataset import Dataset
from core.data.levels import LineItems, items_at_levels
from core.data.ragged import Ragged
from core.data.table import Column
from core.kernels import Array


@dataclass(frozen=True, eq=False)
class Lines:
    """A line for each product in each basket."""

    baskets: Array  # int32, (n_lines,): the line's basket
    items: Array  # int32, (n_lines,): the line's product, as a position in `names`
    names: pl.Series  # of the products, sorted
    n_baskets: int
    labels: pl.Series | None = None  # the products' descriptions


@dataclass(frozen=True, eq=False)
class BasketDataset(Dataset):
    lines: Lines
    levels: Sequence[str] = ()  # the columns that a job takes its items from, in place of the products

    @property
    def n_records(self) -> int:
        return self.lines.n_baskets

    @property
    def row_records(self) -> Array:
        return self.lines.baskets

    @cached_property
    def line_items(self) -> LineItems:
        products = LineItems(self.lines.names, self.lines.labels, by_level=self.lines.items[None, :])
        if not self.levels:
            return products
        return items_at_levels(products, [self.table.column(name, "levels") for name in self.levels])

    @cached_property
    def baskets(self) -> Baskets:
        names, _, by_level = self.line_items
        basket_ids = np.broadcast_to(self.lines.baskets, by_level.shape).ravel() if self.levels else self.lines.baskets
        items = Ragged.from_pairs(basket_ids, by_level.ravel(), self.lines.n_baskets)  # which leaves out each -1
        return Baskets.of(items, names.to_list(), self.weights)

    @property
    def product_labels(self) -> Sequence[str | None]:
        names, labels, _ = self.line_items
        return [None] * len(names) if labels is None else labels.to_list()

    def at_levels(self, levels: Sequence[str]) -> Self:
        return self if tuple(levels) == tuple(self.levels) else replace(self, levels=tuple(levels))

    def related_products(self) -> Array:
        return self.line_items.related_pairs()

    def labels_of(self, column: Column) -> pl.Series | None:
        holds_the_products = column.values.equals(self.lines.names)
        return self.lines.labels if holds_the_products else None

    def feature_columns(self, ignore_columns: Sequence[str] = ()) -> list[Column]:
        return []

    def by_record(self, column: Column) -> Column | None:
        """A line that is blank in this column agrees with any value."""
        basket_codes = code_of_each_group(column.codes, self.lines.baskets, self.n_records)
        return None if basket_codes is None else replace(column, codes=basket_codes)

    def _repeat(self, records: Array) -> Self:
        lines_by_basket = Ragged.from_pairs(self.lines.baskets, np.arange(self.table.n_rows), self.n_records)
        repeated = lines_by_basket.take(records)
        rows = repeated.values
        lines = replace(self.lines, baskets=repeated.row_ids, items=self.lines.items[rows], n_baskets=len(records))
        return replace(self, table=self.table.take(rows), lines=lines, weights=None, origins=None)

    def keep_records(self, kept: Array) -> Self:
        if kept.all():
            return self
        return self._keep(kept_lines=kept[self.lines.baskets], kept_baskets=kept)

    def keep_table_rows(self, kept: Array) -> Self:
        n_lines_left = np.bincount(self.lines.baskets[kept], minlength=self.n_records)
        return self._keep(kept_lines=kept, kept_baskets=n_lines_left > 0)

    def _keep(self, kept_lines: Array, kept_baskets: Array) -> Self:
        rows = np.flatnonzero(kept_lines)
        new_basket_ids = kept_baskets.cumsum(dtype=np.int32) - 1
        lines = replace(
            self.lines,
            baskets=new_basket_ids[self.lines.baskets[rows]],
            items=self.lines.items[rows],
            n_baskets=int(kept_baskets.sum()),
        )
        return replace(
            self,
            table=self.table.take(rows),
            lines=lines,
            weights=self._weights_of(kept_baskets),
            origins=self.positions(np.flatnonzero(kept_baskets)),
        )

    def preview(self, n_records: int, max_width: int) -> list[list[str | None]]:
        names = self.baskets.names
        baskets = self.baskets.items.take(np.arange(n_records)).to_lists()
        return [[names[item] for item in basket[:max_width]] for basket in baskets]

    def item_counts(self) -> pl.DataFrame:
        items = pl.DataFrame({"item": self.lines.names, "count": self.baskets.item_counts()})
        return items.with_columns(label=self.lines.labels)
