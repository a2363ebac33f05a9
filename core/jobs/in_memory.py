"""Running a job in this process, with no store and no worker."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.profile import Profile, item_counts, profile_of
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome
from core.model import InputModel, Notice
from core.rules.ruleset import RuleSet, RuleSetInfo


@dataclass(frozen=True)
class InMemoryDataset:
    """A data set, with what the store would keep beside it."""

    dataset: Dataset
    options: ReadOptions  # that it was read with
    warnings: list[Notice] = field(default_factory=list)

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.dataset, self.warnings)

    def items(self) -> pl.DataFrame:
        return item_counts(self.dataset)

    def metadata(self, find_ruleset: Callable[[str], RuleSet]) -> DatasetMetadata:
        def describe_ruleset(ruleset_id: str) -> tuple[str, RuleSetInfo]:
            return ruleset_id, find_ruleset(ruleset_id).info

        return DatasetMetadata(self.profile, self.items, self.options, describe_ruleset, find_ruleset)


def run_with_shards(kind: Kind[Any], params: InputModel, context: Context) -> Outcome:
    """Run a checked job. Its shards, which workers would share, run one after another."""
    if kind.sharding:
        shard_results = [kind.sharding.run(params, context, shard) for shard in range(kind.count_shards(params))]
        context = replace(context, shard_results=shard_results)
    return kind.run(params, context)
