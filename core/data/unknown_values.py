"""Warnings of the values and products in new data that a vocabulary does not know."""

import numpy as np
import polars as pl

from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.totals import Tally
from core.data.vocabulary import Vocabulary
from core.errors import quote
from core.model import MAX_EXAMPLES, Notices

_SCHEMA = {"position": pl.Int64, "column": pl.String, "value": pl.String, "number": pl.Float64, "count": pl.Int64}


def warn_of_unknown(vocabulary: Vocabulary, records: Partitions[Dataset], notices: Notices) -> None:
    def find_unknown(dataset: Dataset) -> tuple[Tally, Tally]:
        names = [name for name in dataset.baskets.names if vocabulary.find(name) is None]
        products = pl.DataFrame({"name": pl.Series(names, dtype=pl.String)}).with_columns(count=1)
        return Tally(_unknown_values(vocabulary, dataset)), Tally(products)

    values, products = records.total("checking values", find_unknown)
    in_order = values.frame.sort("position", "number", "value")
    for (name,), rows in in_order.group_by("column", maintain_order=True):
        detail = f"In column {quote(name)}, these values were never seen or could not be read."
        notices.add("unknown_values", detail, int(rows["count"].sum()), rows["value"].drop_nulls())
    names = products.frame["name"].sort()
    notices.add("unknown_items", "These items were not in the data that was mined.", len(names), names)


def _unknown_values(vocabulary: Vocabulary, dataset: Dataset) -> pl.DataFrame:
    """Return each column's first few unknown values with their counts, and a row with no value for all its others."""
    rows: list[tuple[int, str, str | None, float, int]] = []
    for position, (encoder, column) in enumerate(vocabulary.columns_in(dataset)):
        is_known = np.array(encoder.known)[encoder.states(column)[:-1]]  # by code
        counts = np.where(is_known, 0, column.counts())
        codes = np.flatnonzero(counts)
        for code in codes[:MAX_EXAMPLES].tolist():
            number = 0.0 if column.numbers is None else column.numbers[code]
            rows.append((position, column.name, column.values[code], number, int(counts[code])))
        if len(codes) > MAX_EXAMPLES:
            rows.append((position, column.name, None, 0.0, int(counts[codes[MAX_EXAMPLES:]].sum())))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")
