"""What a kind of job is: its parameters, a check of them at submission, and its work."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import polars as pl
from pydantic import Field

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.profile import Profile
from core.data.segments import SegmentedDataset
from core.model import MAX_COUNT, InputModel, Notice, OutputModel
from core.rules.ruleset import RuleSet, RuleSetInfo

Params = TypeVar("Params", bound=InputModel)
ShardResult = dict[str, bytes]  # what a shard hands to its parent job: files by name
Seed = Annotated[int, Field(ge=0, le=MAX_COUNT)]
DatasetId = Annotated[str, Field(pattern=r"^[ -~]{1,100}$")]


class Result(OutputModel):
    n_rows: int
    """The baskets or rows that the job worked on."""
    warnings: list[Notice] = []
    empty_reason: str | None = None
    """Why there is nothing, if there is nothing."""


class RulesResult(Result):
    ruleset_id: str = ""
    n_rules: int
    n_candidates: int
    """The rules that were examined."""


class DerivedResult(Result):
    dataset_id: str = ""
    """The data set that the job made."""


@dataclass(frozen=True)
class DatasetMetadata:
    """What is known of a data set without loading it. A job is checked against this when it is submitted."""

    profile: Profile
    items: Callable[[], pl.DataFrame]  # as `item_counts` gives them
    options: ReadOptions  # that the data set was read with
    ruleset: Callable[[str], tuple[str, RuleSetInfo]]  # from an id or alias, to that rule set's id and info
    load_ruleset: Callable[[str], RuleSet]  # by its id, for a check that needs the rules themselves
    other_dataset: Callable[[str], "DatasetMetadata"]  # by its id
    segmented: Callable[[], SegmentedDataset]  # its schema and the list of its segments


@dataclass(frozen=True)
class Context:
    """What a job is given when it runs."""

    dataset: Dataset
    budget: Budget
    ruleset: Callable[[str], RuleSet]  # finds one by its id
    other_dataset: Callable[[str], Dataset]  # loads one of the kind's `other_datasets`
    shard_results: Sequence[ShardResult] = ()  # in order, if the job has shards


@dataclass(frozen=True)
class Outcome:
    """What a job makes. Its caller stores these, and writes their ids into the result."""

    result: Result
    ruleset: RuleSet | None = None
    output: Iterable[pl.DataFrame] | None = None  # at least one frame, so that the columns are known
    dataset: Dataset | None = None


@dataclass(frozen=True)
class Sharding(Generic[Params]):
    """How a job's work is shared among workers. The kind's `run` then finds the shards' results in its context."""

    count: Callable[[Params], int]  # the number of shards; 0 if the job runs in one piece
    run: Callable[[Params, Context, int], ShardResult]  # runs the shard with that number


@dataclass(frozen=True)
class Kind(Generic[Params]):
    name: str
    params: type[Params]
    result: type[Result]
    check: Callable[
        [Params, DatasetMetadata], Params
    ]  # refuses what cannot work, and fills in the defaults that depend on data
    run: Callable[[Params, Context], Outcome]
    # Parameters for the example data sets. They are shown in OpenAPI, and run to compile the kernels.
    examples: list[tuple[str, dict[str, Any]]]
    sharding: Sharding[Params] | None = None
    # The ids of the data sets that the job reads besides its own. None can be deleted until it ends.
    other_datasets: Callable[[Params], list[str]] | None = None

    def count_shards(self, params: Params) -> int:
        return self.sharding.count(params) if self.sharding else 0

    def other_dataset_ids(self, params: Params) -> list[str]:
        return self.other_datasets(params) if self.other_datasets else []
