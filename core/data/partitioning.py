"""Cutting a data set into partitions. A partition is mostly one segment, but small ones share, and large ones split."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.concatenation import concatenate
from core.data.dataset import Dataset
from core.data.segments import SegmentedDataset
from core.data.shared_values import SharedValues
from core.data.table import NameIndex, Table

# Segments of fewer lines than this are put together, since each partition costs some work of its own.
SMALL_SEGMENT_LINES = 250_000


class Partition(NamedTuple):
    """The records start:stop of some segments in a row."""

    segments: range
    start: int
    stop: int


class SegmentSize(NamedTuple):
    n_records: int
    n_lines: int


def plan_partitions(sizes: Sequence[SegmentSize], max_lines: int, small_lines: int) -> list[Partition]:
    """Return partitions of about `max_lines` at most. Segments share one if they have `small_lines` at most together.

    >>> plan_partitions([SegmentSize(1, 2), SegmentSize(1, 3), SegmentSize(4, 20)], max_lines=10, small_lines=5)
    ... # doctest: +NORMALIZE_WHITESPACE
    [Partition(segments=range(0, 2), start=0, stop=2),
     Partition(segments=range(2, 3), start=0, stop=2),
     Partition(segments=range(2, 3), start=2, stop=4)]
    """
    partitions = []
    first = 0
    while first < len(sizes):
        n_records, n_lines = sizes[first]
        end = first + 1
        while end < len(sizes) and n_lines + sizes[end].n_lines <= min(max_lines, small_lines):
            n_records += sizes[end].n_records
            n_lines += sizes[end].n_lines
            end += 1
        step = math.ceil(n_records / max(1, math.ceil(n_lines / max_lines)))
        for start in range(0, n_records, step):
            partitions.append(Partition(range(first, end), start, min(start + step, n_records)))
        first = end
    return partitions


def _records_of(partition: Partition, records: Dataset, n_records_before: int) -> Dataset:
    """`records` are those of the partition's segments."""
    is_kept = np.zeros(records.n_records, bool)
    is_kept[partition.start : partition.stop] = True
    origins = n_records_before + np.arange(partition.start, partition.stop)
    return replace(records.keep_records(is_kept), origins=origins)


class SliceLoader:
    """Cuts a data set of one segment, since working on records takes several times the memory of holding them."""

    def __init__(self, dataset: Dataset, max_lines: int) -> None:
        self._dataset = dataset
        self.partitions = plan_partitions([SegmentSize(dataset.n_records, dataset.table.n_rows)], max_lines, 0)

    def load(self, number: int) -> Dataset:
        return _records_of(self.partitions[number], self._dataset, n_records_before=0)


class PartitionLoader:
    """Loads partitions that look as they would in the whole data set: with its products, values and positions."""

    def __init__(
        self,
        dataset: SegmentedDataset,
        column_names: Collection[str] | None,
        max_lines: int,
        small_lines: int = SMALL_SEGMENT_LINES,
    ) -> None:
        self._dataset = dataset
        self._column_names = column_names
        sizes = [SegmentSize(segment.n_records, segment.n_lines) for segment in dataset.segments]
        self.partitions = plan_partitions(sizes, max_lines, small_lines)
        self._first_records = np.cumsum([0, *(size.n_records for size in sizes)])

    def load(self, number: int) -> Dataset:
        partition = self.partitions[number]
        segments = [self._dataset.segments[position] for position in partition.segments]
        records = concatenate([self._dataset.load_segment(segment, self._column_names) for segment in segments])
        return self._with_shared_values(_records_of(partition, records, self._first_records[partition.segments.start]))

    def _with_shared_values(self, records: Dataset) -> Dataset:
        if isinstance(records, BasketDataset):
            records = self._dataset.catalogue.recoded(records)
        shared = self._shared_values
        columns = [
            shared[column.name].recoded(column) if column.name in shared else column for column in records.table.columns
        ]
        return replace(records, table=Table(columns, records.table.n_rows))

    @cached_property
    def _shared_values(self) -> dict[str, SharedValues]:
        """A column with too many values for the data set to list them keeps those of each partition."""
        schema = self._dataset.schema
        wanted = schema.names if self._column_names is None else NameIndex(self._column_names)
        if not wanted.names:
            return {}
        return {
            column.name: SharedValues(sample.counts, column.type, schema.fold_case)
            for column, sample in zip(schema.columns, self._dataset.load_samples(), strict=True)
            if wanted.get(column.name) is not None and sample.is_complete
        }
