"""One dictionary of values for a column, or of products, in place of those that each segment has of its own."""

from dataclasses import replace

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset
from core.data.codes import count_codes, recode
from core.data.table import Column, ColumnType, Table
from core.data.values import value_keys
from core.kernels import Array


def value_counts(column: Column) -> pl.DataFrame:
    """Return each `value` of the column, with its `number` (0 for a category) and the `count` of its rows."""
    numbers = np.zeros(len(column.values)) if column.numbers is None else column.numbers
    return pl.DataFrame({"value": column.values, "number": numbers, "count": column.counts()})


class SharedValues:
    """The distinct values in the `value_counts` of several segments. A value takes its commonest spelling.

    Categories are sorted by their text, and numbers and dates by size, as in a column that was read in one piece.
    """

    def __init__(self, counts: pl.DataFrame, column_type: ColumnType, fold_case: bool = False) -> None:
        self.numbers: Array | None = None
        if column_type == "nominal":
            spellings = counts.group_by("value").agg(pl.col("count").sum()).sort("value")
            keys = value_keys(spellings["value"], fold_case)
        else:
            spellings = counts.group_by("number", "value").agg(pl.col("count").sum()).sort("number", "value")
            keys = spellings["number"]
        kept_rows, self._code_of_spelling = commonest_of_each_key(keys, spellings["count"])
        self._spellings = spellings["value"]
        self.values = self._spellings.gather(kept_rows)
        self.counts = np.bincount(self._code_of_spelling, spellings["count"].to_numpy()).astype(np.int64)
        if column_type != "nominal":
            self.numbers = keys.gather(kept_rows).to_numpy(writable=True)

    def codes_of_texts(self, texts: pl.Series) -> Array:
        """Return the shared code of each of these categories, which must be among those that were counted."""
        return self._code_of_spelling[self._spellings.search_sorted(texts).to_numpy()]

    def recoded(self, column: Column) -> Column:
        """Return one segment's column with the shared values."""
        if self.numbers is None or column.numbers is None:
            new_codes = self.codes_of_texts(column.values)
        else:
            new_codes = np.searchsorted(self.numbers, column.numbers)
        return replace(column, codes=recode(column.codes, new_codes), values=self.values, numbers=self.numbers)


def commonest_of_each_key(keys: pl.Series, counts: pl.Series) -> tuple[Array, Array]:
    """Return the row with the highest count for each key, ascending, and each row's position among those."""
    if keys.n_unique() == len(keys):
        return np.arange(len(keys)), np.arange(len(keys))
    rows = pl.DataFrame({"key": keys, "count": counts}).with_row_index("row")
    commonest = pl.col("row").get(pl.col("count").arg_max()).over("key")
    return np.unique(rows.select(commonest).to_series().to_numpy(), return_inverse=True)


def product_counts(segment: BasketDataset, label_column: str | None = None) -> pl.DataFrame:
    """Return each product as a `value`, with the `count` of its lines for each `label`, and its baskets in `n_rows`.

    Without a column of labels, all of a product's lines count for the label that the segment gives it.
    """
    lines = segment.lines
    no_label = pl.lit(None, pl.String)
    zero = pl.lit(0, pl.Int64)
    products = pl.DataFrame({"value": lines.names})
    n_rows = pl.Series(segment.baskets.item_counts(), dtype=pl.Int64)
    baskets = products.with_columns(label=no_label, count=zero, n_rows=n_rows)
    if label_column is None:
        labels = no_label if lines.labels is None else lines.labels
        votes = products.with_columns(label=labels, count=count_codes(lines.items, len(lines.names)))
    else:
        column = segment.table.column(label_column, "label_column")
        items, codes, counts = pl.DataFrame({"item": lines.items, "code": column.codes}).group_by("item", "code").len()
        texts = replace(column, codes=codes.to_numpy()).texts()
        votes = pl.DataFrame({"value": lines.names.gather(items), "label": texts, "count": counts.cast(pl.Int64)})
    return pl.concat([baskets, votes.with_columns(n_rows=zero)])


def commonest_labels(items: pl.Series, label_counts: pl.DataFrame) -> pl.Series:
    """For each item, the label that most of its lines have. A tie goes to the label that sorts first."""
    winners = label_counts.sort("count", "label", descending=[True, False]).unique("item", keep="first")
    return items.to_frame("item").join(winners, on="item", how="left", maintain_order="left")["label"]


class Catalogue:
    """The products in the `product_counts` of several segments. A product takes the label that most lines vote for."""

    def __init__(self, counts: pl.DataFrame, fold_case: bool) -> None:
        self._products = SharedValues(counts, "nominal", fold_case)
        self.names = self._products.values
        counts = counts.with_columns(item=self._products.codes_of_texts(counts["value"]))
        self.n_rows = np.bincount(counts["item"].to_numpy(), counts["n_rows"].to_numpy()).astype(np.int64)

        votes = counts.drop_nulls("label").group_by("item", "label").agg(pl.col("count").sum())
        item_ids = pl.Series(np.arange(len(self.names)), dtype=votes["item"].dtype)
        self.labels = commonest_labels(item_ids, votes) if len(votes) else None

    def recoded(self, segment: BasketDataset) -> BasketDataset:
        """Return the segment with the catalogue's products, also in the column that they were read from."""
        old = segment.lines
        items = recode(old.items, self._products.codes_of_texts(old.names))
        columns = [
            replace(column, codes=items, values=self.names) if _holds_products(column, segment) else column
            for column in segment.table.columns
        ]
        lines = replace(old, items=items, names=self.names, labels=self.labels)
        return replace(segment, table=Table(columns, len(items)), lines=lines)


def _holds_products(column: Column, segment: BasketDataset) -> bool:
    return column.type == "nominal" and column.has_cells(segment.lines.items, segment.lines.names)
