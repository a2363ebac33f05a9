"""Running a job of any kind in this process. Nothing here knows a particular kind."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, overload

from core.budget import Budget
from core.data.options import ReadOptions
from core.data.segments import SegmentedDataset
from core.errors import InvalidInput, quote
from core.exports.loaded import LoadedRuleSet
from core.jobs import KINDS
from core.jobs.in_memory import InMemoryDataset, InMemoryStore, run_with_shards
from core.jobs.kind import Outcome
from core.jobs.requests import check_request, parse_request
from core.plain_values import plain_parameter
from core.rules import ruleset as engine
from core.settings import Settings
from core.validation import validated
from rulemine._dataset import Dataset, issue_warnings, read_without_warning
from rulemine._results import Output, RuleSet
from rulemine._supervisor import supervise

_STORED_IDS = ("ruleset_id", "dataset_id")  # the fields of a result that name what a server would have stored
_OWN_ID = "local"  # of the data set that a job runs on
# `ignore_columns` is left out since it is also a parameter of jobs. `mine` decides which of the two is meant.
_READ_OPTIONS = ReadOptions.model_fields.keys() - {"ignore_columns"}


@overload
def mine(
    data: Any,
    kind: Literal["itemsets", "predict", "evaluate", "join", "append"],
    *,
    limits: Mapping[str, float] | None = None,
    threads: int | None = None,
    progress: bool = True,
    **params: Any,
) -> Output: ...


@overload
def mine(
    data: Any,
    kind: str,
    *,
    limits: Mapping[str, float] | None = None,
    threads: int | None = None,
    progress: bool = True,
    **params: Any,
) -> RuleSet: ...


def mine(
    data: Any,
    kind: str,
    *,
    limits: Mapping[str, float] | None = None,
    threads: int | None = None,
    progress: bool = True,
    **params: Any,
) -> RuleSet | Output:
    """Run a job, with the parameters, checks, errors and results that it has in the API.

    `data` is a data set from `read`. It may also be anything that `read` takes, and then the options for reading it
    may stand among the parameters. Where a kind needs a `ruleset_id`, give the rule set itself, and for `table_id` or
    `dataset_ids` give data sets from `read`.

    `limits` may hold max_results, max_seconds and max_memory_mb. Ctrl-C stops the work.

    >>> rules = mine([["tea", "jam"], ["tea", "jam"], ["tea"]], "apriori", min_count=2, min_confidence=0.9)
    >>> rules.to_polars().select("antecedent", "consequent", "count").rows()
    [(['jam'], ['tea'], 2)]
    """
    if isinstance(data, Dataset):
        return LocalJob(kind, params, limits or {}).run(data, threads, progress)
    read_options = {name: params.pop(name) for name in list(params) if name in _READ_OPTIONS}
    ignore_columns = plain_parameter(params.pop("ignore_columns", None))
    job = LocalJob(kind, params, limits or {})  # first, so that a misspelt parameter does not wait for a large file
    if not ignore_columns:
        dataset = read_without_warning(data, read_options, progress)
    else:
        data = list(data) if isinstance(data, Iterator) else data  # it may be read twice
        table = _read_if_table(data, read_options, progress) if _can_ignore_columns(kind) else None
        if table is None:
            dataset = read_without_warning(data, read_options | {"ignore_columns": ignore_columns}, progress)
        else:
            # The job does the ignoring, so that `where` and the like can still use those columns.
            dataset = table
            job = LocalJob(kind, params | {"ignore_columns": ignore_columns}, limits or {})
    issue_warnings(dataset)
    return job.run(dataset, threads, progress)


def _can_ignore_columns(kind: str) -> bool:
    return "ignore_columns" in KINDS[kind].params.model_fields


def _read_if_table(data: Any, read_options: dict[str, Any], progress: bool) -> Dataset | None:
    """The data with all its columns, or None if that is no table or cannot be read."""
    if validated(ReadOptions, read_options).implied_layout not in (None, "table"):
        return None
    try:
        dataset = read_without_warning(data, read_options, progress)
    except InvalidInput:
        return None  # an ignored column may be the cause
    return dataset if dataset._data.dataset.layout == "table" else None


class LocalJob:
    """A request for a job, in which each rule set or data set that the user gave has been replaced by an id."""

    def __init__(self, kind: str, params: Mapping[str, Any], limits: Mapping[str, float]) -> None:
        self._rulesets: dict[str, engine.RuleSet] = {}
        self._datasets: dict[str, InMemoryDataset] = {}
        json_params = {name: self._as_json(value, f"local_{name}") for name, value in params.items()}
        self._request = parse_request({"kind": kind, "dataset_id": _OWN_ID, "params": json_params, "limits": limits})

    def _as_json(self, value: Any, new_id: str) -> Any:
        if isinstance(value, LoadedRuleSet):
            self._rulesets[new_id] = value._ruleset
            return new_id
        if isinstance(value, Dataset):
            self._datasets[new_id] = value._data
            return new_id
        if isinstance(value, list | tuple) and any(isinstance(entry, Dataset) for entry in value):
            return [self._as_json(entry, f"{new_id}_{number}") for number, entry in enumerate(value, 1)]
        return plain_parameter(value)

    def _find_ruleset(self, ruleset_id: str) -> engine.RuleSet:
        if ruleset_id not in self._rulesets:
            raise _not_stored("rule set", ruleset_id, returned_by="`mine` or `load`")
        return self._rulesets[ruleset_id]

    def _find_dataset(self, dataset_id: str) -> InMemoryDataset:
        if dataset_id not in self._datasets:
            raise _not_stored("data set", dataset_id, returned_by="`read`")
        return self._datasets[dataset_id]

    def run(self, dataset: Dataset, threads: int | None, progress: bool) -> RuleSet | Output:
        if threads is not None and threads < 1:
            raise InvalidInput("invalid_parameter", f"threads is {threads}. Give 1 or more, or leave it out.")
        settings = Settings()
        self._datasets[_OWN_ID] = dataset._data
        store = InMemoryStore(self._find_dataset, self._find_ruleset)
        job = check_request(self._request, store.metadata, settings)
        # A server's ceilings on time and memory protect its other users. Here only what the user asks for holds.
        limits = self._request.limits.model_copy(update={"max_results": job.limits.max_results})

        def work(budget: Budget) -> RuleSet | Output:
            outcome = run_with_shards(job.kind, job.params, store.context(_OWN_ID, budget))
            return _wrap(outcome, dataset._data.options)

        return supervise(work, threads=threads or settings.threads, limits=limits, progress=progress)


def _not_stored(resource: str, given_id: str, returned_by: str) -> InvalidInput:
    return InvalidInput(
        "invalid_parameter",
        f"Nothing is stored here, so there is no {resource} {quote(given_id)}. In place of an id, give the "
        f"{resource} that {returned_by} returned.",
    )


def _wrap(outcome: Outcome, source_options: ReadOptions) -> RuleSet | Output:
    result = outcome.result.model_dump(mode="json")
    result |= {name: None for name in _STORED_IDS if name in result}
    derived = None
    if outcome.dataset:
        dataset = outcome.dataset.load() if isinstance(outcome.dataset, SegmentedDataset) else outcome.dataset
        derived = Dataset(InMemoryDataset(dataset, outcome.read_options(source_options)))
    if outcome.ruleset:
        return RuleSet(outcome.ruleset, result, derived)
    return Output(outcome.output or (), result, derived)
