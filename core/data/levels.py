"""Items at other levels than the product, such as its category or its department.

A level is a column of the order lines. Each line gives an item for each level, so the levels need not form a tree.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.condition_text import format_condition
from core.data.conditions import Equals
from core.data.table import Column
from core.kernels import Array


class LineItems(NamedTuple):
    """The items that order lines give."""

    names: pl.Series  # sorted
    labels: pl.Series | None
    by_level: Array  # int32, (n_levels, n_lines): a position in `names`, or -1 if the line has no value at that level

    def related_pairs(self) -> Array:
        """Return the pairs of items that some line gives together (int32, (n_pairs, 2)), such as tea and drinks."""
        frames = [pl.DataFrame(schema={"first": pl.Int32, "second": pl.Int32})]
        for first, second in combinations(self.by_level, 2):
            has_both = (first >= 0) & (second >= 0)
            frames.append(pl.DataFrame({"first": first[has_both], "second": second[has_both]}).unique())
        return pl.concat(frames).to_numpy()


def items_at_levels(products: LineItems, levels: Sequence[Column]) -> LineItems:
    """Return an item `column=value` for each value of these columns. The column of products gives the products."""
    product_codes = products.by_level[0]
    items_by_level = [
        products if column.has_cells(product_codes, products.names) else _values_as_items(column) for column in levels
    ]
    if len(levels) == 1 and items_by_level[0] is not products:  # then a value needs no column's name to be understood
        items_by_level = [items_by_level[0]._replace(labels=levels[0].values)]
    frames = [pl.DataFrame({"name": items.names}).with_columns(label=items.labels) for items in items_by_level]
    merged = pl.concat(frames, how="vertical_relaxed").unique("name", keep="first").sort("name")

    by_level = []
    for items in items_by_level:
        new_ids = merged["name"].search_sorted(items.names).to_numpy()
        by_level.append(recode(items.by_level[0], new_ids))
    labels = merged["label"] if merged["label"].count() else None
    return LineItems(merged["name"], labels, np.stack(by_level))


def _values_as_items(column: Column) -> LineItems:
    names = level_prefix(column.name) + column.values
    return LineItems(names, labels=None, by_level=column.codes[None, :])


def level_prefix(level: str) -> str:
    """Return what the names of a level's items start with."""
    return format_condition(Equals(level, ""))
