"""What a kind of job is: its parameters, a check of them at submission, and its work."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Generic, Protocol, TypeVar

import polars as pl
from pydantic import Field

from core.budget import Budget
from core.data.condition_text import format_condition
from core.data.conditions import Equals
from core.data.dataset import Dataset
from core.data.items import product_item
from core.data.options import ReadOptions
from core.data.partitions import Partitions
from core.data.profile import Profile
from core.data.schema import Schema
from core.data.segments import SegmentedDataset
from core.data.vocabulary import Vocabulary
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
    """What was left out or assumed, and what may mislead."""
    empty_reason: str | None = None
    """Why there is nothing, if there is nothing."""


class RulesResult(Result):
    ruleset_id: str = ""
    """The rule set that the job made."""
    n_rules: int
    """The number of its rules."""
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
    schema: Callable[[], Schema]
    segmented: Callable[[], SegmentedDataset]  # it may load a segment, so it is for a check that needs the values

    @cached_property
    def products(self) -> Vocabulary:
        """The products of baskets, without their counts. A table has none."""
        rows = [] if self.profile.is_table else self._loaded_items.select("item", "label").rows()
        return Vocabulary([product_item(name, label) for name, label in rows], fold_case=self.options.fold_case)

    def categories(self, column: str) -> list[str]:
        """Return the values of a table's nominal column, which are read from the names of its items."""
        prefix = format_condition(Equals(column, ""))
        names = self._loaded_items["item"]
        return names.filter(names.str.starts_with(prefix)).str.strip_prefix(prefix).to_list()

    @cached_property
    def _loaded_items(self) -> pl.DataFrame:
        return self.items()


class DataSource(Protocol):
    """A data set that a job reads. Nothing is loaded until it is asked for."""

    def load(self) -> Dataset:
        """Return it in one piece."""

    def partitions(self) -> Partitions[Dataset]:
        """Return it in one piece if that fits in the job's memory, and otherwise in several."""

    def segmented(self) -> SegmentedDataset:
        """Return the list of its stored segments."""


@dataclass(frozen=True)
class Context:
    """What a job is given when it runs."""

    data: DataSource
    budget: Budget
    ruleset: Callable[[str], RuleSet]  # finds one by its id
    other_data: Callable[[str], DataSource]  # finds one of the kind's `other_datasets`
    shard_results: Sequence[ShardResult] = ()  # in order, if the job has shards

    @property
    def dataset(self) -> Dataset:
        return self.data.load()


@dataclass(frozen=True)
class Outcome:
    """What a job makes. Its caller stores these, and writes their ids into the result."""

    result: Result
    ruleset: RuleSet | None = None
    output: Iterable[pl.DataFrame] | None = None  # at least one frame, so that the columns are known
    dataset: Dataset | SegmentedDataset | None = None

    def read_options(self, source_options: ReadOptions) -> ReadOptions:
        """Return the options that hold for the new data set. One that shares its source's segments has them all."""
        return source_options if isinstance(self.dataset, SegmentedDataset) else source_options.for_derived_dataset()


@dataclass(frozen=True)
class Sharding(Generic[Params]):
    """How a job's work is shared among workers. The kind's `run` then finds the shards' results in its context."""

    count: Callable[[Params], int]  # the number of shards; 0 if the job runs in one piece
    run: Callable[[Params, Context, int], ShardResult]  # runs the shard with that number


@dataclass(frozen=True)
class BySegment:
    """What the worker must know of a kind that reads `context.data.partitions()`, and so needs no data set to fit."""

    # The columns that the job reads, or None for all. The products need none. A name that no column has is ignored.
    columns: Callable[[Any, DatasetMetadata], list[str] | None]
    # What to change, if with these parameters the job needs its data in one piece after all.
    obstacle: Callable[[Any], str | None] = lambda _params: None


@dataclass(frozen=True)
class Kind(Generic[Params]):
    name: str
    params: type[Params]
    result: type[Result]
    # It refuses what cannot work, and fills in the defaults that depend on the data.
    check: Callable[[Params, DatasetMetadata], Params]
    run: Callable[[Params, Context], Outcome]
    # Parameters for the example data sets. They are shown in OpenAPI, and run to compile the kernels.
    examples: list[tuple[str, dict[str, Any]]]
    sharding: Sharding[Params] | None = None
    by_segment: BySegment | None = None
    # The ids of the data sets that the job reads besides its own. None can be deleted until it ends.
    other_datasets: Callable[[Params], list[str]] | None = None

    def count_shards(self, params: Params) -> int:
        return self.sharding.count(params) if self.sharding else 0

    def other_dataset_ids(self, params: Params) -> list[str]:
        return self.other_datasets(params) if self.other_datasets else []
