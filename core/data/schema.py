"""The columns that all segments of a data set have, and making a segment conform to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.notation import NO_NUMBER, read_dates, read_numbers
from core.data.options import Layout
from core.data.shared_values import SharedValues, value_counts
from core.data.table import Column, ColumnType, NameIndex, Table
from core.kernels import Array


class ColumnSchema(NamedTuple):
    name: str
    type: ColumnType
    notation: str
    has_values: bool  # A column that has been empty so far takes its type from the first values that come.


class Schema(NamedTuple):
    layout: Layout
    fold_case: bool
    columns: Sequence[ColumnSchema]
    label_column: str | None = None  # whose commonest value for each product is its label

    @staticmethod
    def of(dataset: Dataset, label_column: str | None = None) -> "Schema":
        columns = [
            ColumnSchema(column.name, column.type, column.notation, has_values=len(column.values) > 0)
            for column in dataset.table.columns
        ]
        return Schema(dataset.layout, dataset.fold_case, columns, label_column)

    @property
    def names(self) -> NameIndex:
        return NameIndex(column.name for column in self.columns)

    def extended_by(self, later: "Schema") -> "Schema":
        """Return the schema of this data with later data, which has the same columns, after it."""
        names = later.names
        columns = []
        for column in self.columns:
            later_column = later.columns[names.find(column.name, "dataset_ids")]
            keeps_type = column.has_values or not later_column.has_values
            columns.append(column if keeps_type else later_column._replace(name=column.name))
        return self._replace(columns=columns)

    def conformed(self, segment: Dataset) -> Dataset:
        """Return the segment with its columns in this order, and with these names and types. It may have only some."""
        names = segment.table.names
        columns = []
        for wanted in self.columns:
            position = names.get(wanted.name)
            if position is not None:
                column = retyped(segment.table.columns[position], wanted.type, wanted.notation)
                columns.append(replace(column, name=wanted.name))
        return replace(segment, table=Table(columns, segment.table.n_rows), fold_case=self.fold_case)


def retyped(column: Column, column_type: ColumnType, notation: str) -> Column:
    """Return the column as one of this type. A value that cannot be read so becomes missing."""
    if column.type == column_type:
        return replace(column, notation=notation)
    numbers = None if column_type == "nominal" else _read(column.values, column_type, notation)
    unsorted = Column(column.name, column_type, column.codes, column.values, numbers, notation)
    if numbers is not None:
        is_read = ~np.isnan(numbers)
        codes = recode(column.codes, np.where(is_read, is_read.cumsum() - 1, -1))
        unsorted = replace(unsorted, codes=codes, values=column.values.filter(is_read), numbers=numbers[is_read])
    return SharedValues(value_counts(unsorted), column_type).recoded(unsorted)


def unreadable(texts: pl.Series, column_type: ColumnType, notation: str) -> pl.Series:
    """Return the texts that a column of this type cannot hold. A word such as "n/a" is a missing value there."""
    if column_type == "nominal":
        return texts.clear()
    is_unread = pl.Series(np.isnan(_read(texts, column_type, notation)))
    return texts.filter(is_unread & ~texts.str.to_lowercase().is_in(NO_NUMBER))


def _read(texts: pl.Series, column_type: ColumnType, notation: str) -> Array:
    if column_type == "numeric":
        return read_numbers(texts)[notation]
    dates = read_dates(texts)
    # With no known order of day and month, only a date that is the same in both can be read.
    return dates[notation] if notation else np.where(dates["dmy"] == dates["mdy"], dates["dmy"], np.nan)
