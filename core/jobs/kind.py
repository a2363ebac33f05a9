"""What a kind of job is: its parameters, a check of them at submission, and its work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import polars as pl

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.profile import Profile
from core.model import Notice, Record, Strict
from core.rules.ruleset import RuleSet

Params = TypeVar("Params", bound=Strict)


class Result(Record):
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


@dataclass(frozen=True)
class Facts:
    """What a check may know: no more than can be had quickly."""

    profile: Profile
    items: Callable[[], pl.DataFrame]  # as `item_counts` gives them
    fold_case: bool


@dataclass(frozen=True)
class Context:
    dataset: Dataset
    budget: Budget


@dataclass(frozen=True)
class Outcome:
    result: Result
    ruleset: RuleSet | None = None
    output: Iterable[pl.DataFrame] | None = None  # at least one frame, so that the columns are known


@dataclass(frozen=True)
class Kind(Generic[Params]):
    name: str
    params: type[Params]
    result: type[Result]
    check: Callable[[Params, Facts], Params]  # refuses what cannot work, and fills in the defaults that depend on data
    run: Callable[[Params, Context], Outcome]
    # Parameters for the example data sets. They are shown in OpenAPI, and run to compile the kernels.
    examples: list[tuple[str, dict[str, Any]]]
