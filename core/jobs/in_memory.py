"""Running a job in this process, with no store and no worker."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.partitions import Partitions
from core.data.profile import Profile, item_counts, profile_of
from core.data.schema import Schema
from core.data.segments import SegmentedDataset
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome
from core.model import InputModel, Notice
from core.rules.ruleset import RuleSet, RuleSetInfo


@dataclass(frozen=True)
class InMemoryDataset:
    """A data set, with what the store would keep beside it."""

    dataset: Dataset
    options: ReadOptions  # that it was read with
    warnings: list[Notice] = field(default_factory=list)
    in_partitions: Partitions[Dataset] | None = None  # to go through it as a worker would through larger data

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.dataset, self.warnings)

    def items(self) -> pl.DataFrame:
        return item_counts(self.dataset)

    def load(self) -> Dataset:
        return self.dataset

    def partitions(self) -> Partitions[Dataset]:
        return self.in_partitions or Partitions.of(self.dataset)

    def segmented(self) -> SegmentedDataset:
        return SegmentedDataset.of(self.dataset, str(id(self.dataset)), self.options.label_column)


@dataclass(frozen=True)
class InMemoryStore:
    """Stands in for the store: it finds the data sets and the rule sets that a job names."""

    find_dataset: Callable[[str], InMemoryDataset]
    find_ruleset: Callable[[str], RuleSet]

    def metadata(self, dataset_id: str) -> DatasetMetadata:
        def describe_ruleset(ruleset_id: str) -> tuple[str, RuleSetInfo]:
            return ruleset_id, self.find_ruleset(ruleset_id).info

        data = self.find_dataset(dataset_id)
        return DatasetMetadata(
            data.profile,
            data.items,
            data.options,
            describe_ruleset,
            self.find_ruleset,
            self.metadata,
            partial(Schema.of, data.dataset),
            data.segmented,
        )

    def context(self, dataset_id: str, budget: Budget) -> Context:
        return Context(self.find_dataset(dataset_id), budget, self.find_ruleset, self.find_dataset)


def run_with_shards(kind: Kind[Any], params: InputModel, context: Context) -> Outcome:
    """Run a checked job. Its shards, which workers would share, run one after another."""
    if kind.sharding:
        shard_results = [kind.sharding.run(params, context, shard) for shard in range(kind.count_shards(params))]
        context = replace(context, shard_results=shard_results)
    return kind.run(params, context)
