"""A stored data set as a job reads it: in one piece, or in partitions if it does not fit in the job's memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from core.data.dataset import Dataset
from core.data.partitioning import PartitionLoader, SliceLoader
from core.data.partitions import Partitions
from core.data.segments import SegmentedDataset
from core.jobs.memory import MemoryPlan
from core.store import datasets
from core.store.database import Database
from worker.passes import StoredPasses


class LastDataset:
    """Holds one data set at most. Several jobs in a row tend to use the same one."""

    def __init__(self) -> None:
        self._id: str | None = None
        self._dataset: Dataset | None = None
        self._column_names: list[str] | None = None  # those that were loaded; None is all

    def clear(self) -> None:
        self._dataset = None

    def keep(self, dataset_id: str, dataset: Dataset, column_names: list[str] | None = None) -> None:
        self._id = dataset_id
        self._dataset = dataset
        self._column_names = column_names

    def load(self, db: Database, dataset_id: str, column_names: list[str] | None) -> Dataset:
        """Return the data set with at least these columns."""
        if self._dataset is not None and self._id == dataset_id and self._has_columns(column_names):
            return self._dataset
        self.clear()  # first, so that two are never in memory at once
        dataset = datasets.load(db, dataset_id, column_names)
        self.keep(dataset_id, dataset, column_names)
        return dataset

    def _has_columns(self, names: list[str] | None) -> bool:
        if self._column_names is None:
            return True
        return names is not None and set(names) <= set(self._column_names)


@dataclass
class StoredData:
    """A `DataSource`. The plan is made when data is first asked for, so a job that needs only segments has none."""

    db: Database
    dataset_id: str
    make_plan: Callable[[], MemoryPlan]
    last_dataset: LastDataset
    passes: StoredPasses

    @cached_property
    def _plan(self) -> MemoryPlan:
        return self.make_plan()

    def load(self) -> Dataset:
        return self.last_dataset.load(self.db, self.dataset_id, self._plan.column_names)

    def partitions(self) -> Partitions[Dataset]:
        column_names, max_lines, _ = self._plan
        if max_lines is None:
            return Partitions.of(self.load())
        loader: SliceLoader | PartitionLoader
        if datasets.is_one_segment(self.db, self.dataset_id):
            loader = SliceLoader(self.load(), max_lines)
        else:
            self.last_dataset.clear()
            loader = PartitionLoader(self.segmented(), column_names, max_lines)
        self.passes.n_partitions = len(loader.partitions)
        return Partitions(loader.load, self.passes)

    def segmented(self) -> SegmentedDataset:
        return datasets.segmented(self.db, self.dataset_id)
