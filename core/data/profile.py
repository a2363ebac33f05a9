"""What is known of a data set without loading it: enough to show how it was read, and to check a job against it."""

from collections.abc import Callable

import numpy as np
import polars as pl

from core.data.dataset import Dataset
from core.data.notation import format_number
from core.data.options import Layout
from core.data.table import Column, ColumnType, NameIndex
from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.model import Notice, OutputModel

PREVIEW_ROWS = 10
PREVIEW_WIDTH = 100
N_COMMONEST = 5
MAX_TEXT_LENGTH = 200
MAX_NAMES_IN_ERROR = 30


class ValueCount(OutputModel):
    value: str
    """A value, as it is spelled in the data."""
    count: int
    """The rows or order lines that have it."""


class ColumnProfile(OutputModel):
    name: str
    """The column's name."""
    type: ColumnType
    """What it was read as: categories (`nominal`), numbers or dates."""
    n_missing: int
    """The rows or order lines that have no value here."""
    n_distinct: int
    """The number of different values. In a large data set, a very high number is an estimate."""
    commonest: list[ValueCount]
    """Its five commonest values."""
    min: float | str | None = None
    """The lowest number, or the earliest date."""
    max: float | str | None = None
    """The highest number, or the latest date."""
    whole_numbers: bool = False
    """Whether none of its numbers has a fraction."""
    per_record: bool = True
    """False for a column of order lines that varies within a basket."""


class Profile(OutputModel):
    layout: Layout
    n_rows: int
    """Baskets, or a table's rows; with weights, their sum."""
    n_items: int | None
    n_lines: int | None = None
    """Order lines, or a table's rows. It is not known for a data set that the first release stored."""
    n_segments: int = 1
    columns: list[ColumnProfile]
    preview: list[list[str | None]]
    """The first baskets' items, or the first rows' values, as they were read."""
    warnings: list[Notice]

    @property
    def is_table(self) -> bool:
        return self.layout == "table"

    @property
    def names(self) -> NameIndex:
        return NameIndex(column.name for column in self.columns)

    def column(self, name: str, option: str) -> ColumnProfile:
        return self.columns[self.names.find(name, option)]

    def suitable_column(
        self, name: str | None, option: str, needed: str, suits: Callable[[ColumnProfile], bool]
    ) -> ColumnProfile:
        """Return the column that `option` names, or raise an error that lists the columns which would do.

        `needed` says what `suits` tests, such as "a column of dates".
        """
        position = None if name is None else self.names.get(name)
        if position is not None and suits(self.columns[position]):
            return self.columns[position]

        suitable = [column.name for column in self.columns if suits(column)]
        advice = f"Choose from: {quote_list(suitable, MAX_NAMES_IN_ERROR)}." if suitable else "The data set has none."
        if name is None:
            raise InvalidInput("invalid_parameter", f"{option} is required, and needs {needed}. {advice}")
        if position is None:
            raise InvalidInput(
                "unknown_column", f"{option}: there is no column {quote(name)}. It needs {needed}. {advice}"
            )
        raise InvalidInput("unsuitable_column", f"{option} needs {needed}, which {quote(name)} is not. {advice}")


def profile_of(dataset: Dataset, warnings: list[Notice]) -> Profile:
    return Profile(
        layout=dataset.layout,
        n_rows=dataset.n_rows,
        n_items=len(dataset.baskets.names) or None,
        n_lines=dataset.table.n_rows,
        columns=[_column_profile(dataset, column) for column in dataset.table.columns],
        preview=preview_of(dataset),
        warnings=warnings,
    )


def preview_of(dataset: Dataset) -> list[list[str | None]]:
    preview = dataset.preview(min(PREVIEW_ROWS, dataset.n_records), PREVIEW_WIDTH)
    return [[cell and cell[:MAX_TEXT_LENGTH] for cell in row] for row in preview]


def commonest_values(values: pl.Series, counts: Array) -> list[ValueCount]:
    codes = np.argsort(-counts, kind="stable")[:N_COMMONEST].tolist()
    return [ValueCount(value=values[code][:MAX_TEXT_LENGTH], count=counts[code]) for code in codes]


def _column_profile(dataset: Dataset, column: Column) -> ColumnProfile:
    counts = column.counts()
    profile = ColumnProfile(
        name=column.name,
        type=column.type,
        n_missing=len(column.codes) - counts.sum(),
        n_distinct=np.count_nonzero(counts),
        commonest=commonest_values(column.values, counts),
        per_record=dataset.by_record(column) is not None,
    )
    if column.numbers is not None and len(column.numbers):
        profile.min = shown(column.numbers[0], column.type)
        profile.max = shown(column.numbers[-1], column.type)
        profile.whole_numbers = column.has_whole_numbers
    return profile


def shown(number: float, column_type: ColumnType) -> float | str:
    return format_number(number, is_date=True) if column_type == "date" else float(number)


def item_counts(dataset: Dataset) -> pl.DataFrame:
    """The data set's items with their labels and counts, commonest first."""
    return commonest_first(dataset.item_counts())


def commonest_first(items: pl.DataFrame) -> pl.DataFrame:
    items = items.select("item", pl.col("label").cast(pl.String), pl.col("count").cast(pl.Int64))
    return items.sort("count", "item", descending=[True, False])
