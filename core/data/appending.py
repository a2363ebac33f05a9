"""Adding newer records to a data set, and leaving out those that they replace or that have become too old.

A segment is read only if its statistics show that it may hold such a record.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import decode
from core.data.dataset import Dataset
from core.data.segments import Segment, SegmentedBuilder, SegmentedDataset, sort_keys
from core.data.table import Column
from core.data.times import SECONDS_A_DAY, record_times
from core.kernels import Array


class Replacement(NamedTuple):
    """What adding one data set did. The numbers are of records, whatever their weights."""

    n_added: int  # with an id that is new, or with none
    n_replaced: int  # earlier records whose id came again


class Appender:
    """Builds the new whole. `id_columns` identify a record together; with none, no record replaces another."""

    def __init__(self, history: SegmentedDataset, id_columns: Sequence[str]) -> None:
        self._builder = SegmentedBuilder(history.schema, start=history)
        self._id_columns = id_columns
        self._readers = {segment.id: history.read for segment in history.segments}

    def whole(self) -> SegmentedDataset:
        return self._builder.build(lambda segment_id, names: self._readers[segment_id](segment_id, names))

    def add(self, newer: SegmentedDataset) -> Replacement:
        n_earlier_segments = len(self._builder.segments)
        self._readers |= {segment.id: newer.read for segment in newer.segments}
        n_added = 0
        n_replaced = 0
        for segment in newer.segments:
            records = self._builder.add(segment.id, newer.load_segment(segment), segment.removed)
            n_added += records.n_records
            if self._id_columns:
                n_repeated, n_removed = self._remove_repeated(self._ids(records), n_earlier_segments)
                n_added -= n_repeated
                n_replaced += n_removed
        return Replacement(n_added, n_replaced)

    def _remove_repeated(self, new_ids: pl.DataFrame, n_earlier_segments: int) -> tuple[int, int]:
        """Remove the earlier records with these ids. Return how many of the ids were found, and in how many records."""
        is_repeated = np.zeros(len(new_ids), bool)
        n_removed = 0
        for number, segment in enumerate(self._builder.segments[:n_earlier_segments]):
            if not self._may_hold(segment, new_ids):
                continue
            old_ids = self._ids(self._load(segment, self._id_columns))
            is_replaced = _is_among(old_ids, new_ids)
            if is_replaced.any():
                self._builder.remove(number, self._load(segment), is_replaced)
                is_repeated |= _is_among(new_ids, old_ids)
                n_removed += int(is_replaced.sum())
        return int(is_repeated.sum()), n_removed

    def _ids(self, records: Dataset) -> pl.DataFrame:
        """Return a row for each record, and a numbered column for each id column. A missing id equals no other."""
        columns = [records.record_column(name, "id_column") for name in self._id_columns]
        return pl.DataFrame({str(i): _comparable(column, records.fold_case) for i, column in enumerate(columns)})

    def _may_hold(self, segment: Segment, ids: pl.DataFrame) -> bool:
        is_in_range = []
        for name, values in zip(self._id_columns, ids, strict=True):
            statistics = segment.statistics_of(name)
            ends = ("min_key", "max_key") if values.dtype == pl.String else ("min", "max")
            low, high = (pl.lit(statistics[end], values.dtype) for end in ends)
            is_in_range.append(pl.col(values.name).is_between(low, high))
        return not ids.filter(is_in_range).is_empty()

    def first_day_to_keep(self, time_column: str, keep_days: int) -> float | None:
        """Return when the last `keep_days` calendar days of the data begin, or None if no record has a time."""
        latest_times = [segment.statistics_of(time_column)["max"] for segment in self._builder.segments]
        latest = max((time for time in latest_times if time is not None), default=None)
        if latest is None:
            return None
        return (math.floor(latest / SECONDS_A_DAY) - keep_days + 1) * SECONDS_A_DAY

    def drop_before(self, time_column: str, start: float, report: Callable[[float], None]) -> int:
        """Leave out the records from before this time, and return their number. One with no time is kept."""
        n_dropped = 0
        segments = list(self._builder.segments)
        for number, segment in enumerate(segments):
            report(number / len(segments))
            earliest = segment.statistics_of(time_column)["min"]
            if earliest is None or earliest >= start:
                continue
            records = self._load(segment)
            is_old = record_times(records, records.table.column(time_column, "time_column")) < start
            self._builder.remove(number, records, is_old)
            n_dropped += int(is_old.sum())
        return n_dropped

    def _load(self, segment: Segment, column_names: Sequence[str] | None = None) -> Dataset:
        return segment.load(self._readers[segment.id], self._builder.schema, column_names)


def _comparable(column: Column, fold_case: bool) -> pl.Series:
    """Return each row's value in the form that a segment's statistics have."""
    values = sort_keys(column.values, fold_case) if column.numbers is None else pl.Series(column.numbers)
    return decode(column.codes, values)


def _is_among(ids: pl.DataFrame, others: pl.DataFrame) -> Array:
    """Return a mask of the rows of `ids` that are also rows of `others`."""
    found = ids.with_row_index("row").join(others, on=ids.columns, how="semi")
    is_found = np.zeros(len(ids), bool)
    is_found[found["row"].to_numpy()] = True
    return is_found
