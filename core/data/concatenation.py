"""Putting segments together as one data set in memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.dataset import Dataset
from core.data.schema import Schema
from core.data.shared_values import Catalogue, SharedValues, product_counts, value_counts
from core.data.table import Column, Table
from core.data.table_dataset import TableDataset
from core.kernels import Array


def concatenate(segments: Sequence[Dataset], catalogue: Catalogue | None = None) -> Dataset:
    """Return the records of all the segments, in order. Give the `catalogue` of their products if it is known."""
    if len(segments) == 1:
        return segments[0]
    schema = reduce(Schema.extended_by, map(Schema.of, segments))
    segments = [schema.conformed(segment) for segment in segments]
    weights = _weights(segments)
    if schema.layout == "table":
        return TableDataset(_table(segments), weights=weights, fold_case=schema.fold_case)

    basket_segments = [segment for segment in segments if isinstance(segment, BasketDataset)]
    catalogue = catalogue or Catalogue(pl.concat(map(product_counts, basket_segments)), schema.fold_case)
    basket_segments = [catalogue.recoded(segment) for segment in basket_segments]
    lines = _lines([segment.lines for segment in basket_segments])
    table = _table(basket_segments)
    return BasketDataset(table, lines, layout=schema.layout, weights=weights, fold_case=schema.fold_case)


def _weights(segments: Sequence[Dataset]) -> Array | None:
    if all(segment.weights is None for segment in segments):
        return None
    return np.concatenate([segment.record_weights for segment in segments])


def _lines(parts: Sequence[Lines]) -> Lines:
    first_baskets = np.cumsum([0, *(lines.n_baskets for lines in parts)]).tolist()
    return replace(
        parts[0],
        baskets=np.concatenate([lines.baskets + first for lines, first in zip(parts, first_baskets, strict=False)]),
        items=np.concatenate([lines.items for lines in parts]),
        n_baskets=first_baskets[-1],
    )


def _table(segments: Sequence[Dataset]) -> Table:
    parts_by_column = zip(*(segment.table.columns for segment in segments), strict=True)
    columns = [_column(parts, segments[0].fold_case) for parts in parts_by_column]
    return Table(columns, n_rows=sum(segment.table.n_rows for segment in segments))


def _column(parts: Sequence[Column], fold_case: bool) -> Column:
    first = parts[0]
    # Equal dictionaries are kept as they are, with any order that an ARFF file gave them.
    if first.numbers is not None or not all(part.values.equals(first.values) for part in parts):
        shared = SharedValues(pl.concat(map(value_counts, parts)), first.type, fold_case)
        parts = [shared.recoded(part) for part in parts]
    return replace(parts[0], codes=np.concatenate([part.codes for part in parts]))
