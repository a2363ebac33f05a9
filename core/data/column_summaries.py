"""The columns of partitioned data, each reduced to its distinct values by class. That is all that binning needs."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from core.budget import split_by_size
from core.data.bins import MAX_BINS
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.shared_values import SharedValues
from core.data.table import Column, ColumnType
from core.data.totals import Same, Tally
from core.kernels import Array

_BYTES_PER_VALUE = 400  # while the partitions' counts are added up


class ColumnSummary(NamedTuple):
    """A row for each pair of a value and a class that occurs."""

    column: Column
    classes: Column | None
    n_records: Array  # int64
    n_rows: Array  # int64: the records with their weights


class _Heading(NamedTuple):
    name: str
    type: ColumnType
    notation: str


def summarise_columns(
    records: Partitions[Dataset], target: str | None, ignore_columns: Sequence[str]
) -> Iterator[ColumnSummary]:
    """Yield the target, if there is one, and then each other column that gives items."""

    def columns_of(dataset: Dataset) -> list[Column]:
        classes = [dataset.record_column(target, "target")] if target else []
        features = dataset.feature_columns(ignore_columns)
        return classes + [column for column in features if not (classes and column.name == classes[0].name)]

    def describe(dataset: Dataset) -> tuple[Same, Same, Array]:
        columns = columns_of(dataset)
        headings = [(column.name, column.type, column.notation) for column in columns]
        n_values = np.array([np.count_nonzero(column.counts()) for column in columns], np.int64)
        return Same(headings), Same(dataset.fold_case), n_values

    def tally(positions: range, dataset: Dataset) -> Tally:
        columns = columns_of(dataset)
        class_codes = columns[0].codes if target else np.zeros(dataset.n_records, np.int32)
        frames = [_count(columns[position], position, class_codes, dataset.record_weights) for position in positions]
        return Tally(pl.concat(frames))

    assert records.passes
    headings, fold_case, n_values = records.total("listing columns", describe)
    if not headings.value:
        return
    classes_by_code = None
    for positions in split_by_size(n_values, max_size=records.passes.max_bytes // _BYTES_PER_VALUE):
        counts = records.total("counting values", partial(tally, positions)).frame
        counts_by_position = counts.partition_by("position", as_dict=True)
        for position in positions:
            rows = counts_by_position.get((position,), counts.clear())
            column = _as_column(_Heading(*headings.value[position]), rows, fold_case.value)
            class_codes = rows["class"].to_numpy()
            if target and position == 0:
                classes_by_code = _by_code(column, class_codes)
            classes = classes_by_code.take(class_codes) if classes_by_code else None
            yield ColumnSummary(column, classes, rows["count"].to_numpy(), rows["n_rows"].to_numpy())


def _count(column: Column, position: int, class_codes: Array, weights: Array) -> pl.DataFrame:
    """A target has few classes, so all partitions give them the same codes."""
    cells = pl.DataFrame({"code": column.codes, "class": class_codes, "n_rows": weights.astype(np.int64)})
    counts = cells.group_by("code", "class").agg(pl.col("n_rows").sum(), count=pl.len().cast(pl.Int64))
    values = Column(column.name, column.type, counts["code"].to_numpy(), column.values, column.numbers)
    texts = values.texts()
    numbers = np.zeros(len(counts)) if column.numbers is None else np.nan_to_num(values.floats())
    if column.numbers is not None and counts["code"].n_unique() > MAX_BINS + 1:
        texts = texts.str.head(0)  # So many numbers are always binned, and their spellings would only take memory.
    return counts.drop("code").with_columns(value=texts, number=numbers, position=pl.lit(position, pl.Int32))


def _as_column(heading: _Heading, rows: pl.DataFrame, fold_case: bool) -> Column:
    has_value = rows["value"].is_not_null()
    present = rows.filter(has_value)
    codes = np.where(has_value, has_value.cum_sum().to_numpy().astype(np.int32) - 1, -1)
    numbers = None if heading.type == "nominal" else present["number"].to_numpy()
    unsorted = Column(heading.name, heading.type, codes, present["value"], numbers, heading.notation)
    return SharedValues(present, heading.type, fold_case).recoded(unsorted)


def _by_code(classes: Column, class_codes: Array) -> Column:
    """Return the classes with a row for each code that the partitions use."""
    rows = np.full(class_codes.max(initial=0) + 1, -1)
    rows[class_codes] = np.arange(len(class_codes))
    codes = recode(rows, classes.codes)
    return Column(classes.name, classes.type, codes, classes.values, classes.numbers, classes.notation)
