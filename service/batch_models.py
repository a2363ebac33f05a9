"""A batch's request, and the table that compares its jobs."""

import math
from collections.abc import Iterator
from itertools import chain, product
from typing import Annotated, Any, Self

import orjson
from pydantic import Field, model_validator

from core.errors import TooLarge
from core.jobs.requests import JobRequest, JobRequestBase, parse_request
from core.model import InputModel
from core.store.jobs import Job
from core.webhook import Webhook
from service.job_models import timings_of

_RESULT_FIELDS = ("ruleset_id", "n_rows", "n_rules", "n_itemsets", "n_candidates", "k", "misassigned")
_EVALUATION_FIELDS = (
    "hit_rate_at_10",
    "mean_reciprocal_rank",
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
    "average_precision",
    "brier_score",
)
_MAX_NESTING = 3  # dots in the name of a grid's parameter that are followed


class JobTemplate(JobRequestBase):
    """A job whose parameters the grid completes."""

    params: dict[str, Any] = {}
    """The parameters that all the jobs share."""


class BatchRequest(InputModel):
    jobs: list[JobRequest] | None = Field(None, min_length=1)
    """The jobs to run. Give either this or `job`."""
    job: JobTemplate | None = None
    """A job to run once for each combination in `grid`."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({}, max_length=50)
    """Values by parameter, such as {"min_support": [0.01, 0.02]} or "options.max_rules". Each combination is a job."""
    webhook: Webhook | None = None
    """Called when the last of the jobs ends."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        is_list = self.jobs is not None and self.job is None and not self.grid
        is_grid = self.job is not None and self.jobs is None
        if not (is_list or is_grid):
            raise ValueError("give either jobs, or one job and a grid")
        return self

    def expand(self, max_jobs: int) -> list[JobRequest]:
        """Return the batch's jobs: those that it lists, or one for each combination of the grid's values."""
        n_jobs = len(self.jobs) if self.jobs else math.prod(len(values) for values in self.grid.values())
        if n_jobs > max_jobs:
            raise TooLarge("batch_too_large", f"A batch may have {max_jobs:,} jobs (max_batch_jobs), not {n_jobs:,}.")
        if self.jobs:
            return self.jobs
        return [self._job_with(combination) for combination in product(*self.grid.values())]

    def _job_with(self, combination: tuple[Any, ...]) -> JobRequest:
        """Return the template, completed with one value for each of the grid's parameters."""
        assert self.job
        job = self.job.model_dump()
        for name, value in zip(self.grid, combination, strict=True):
            _set_nested(job["params"], name, value)
        return parse_request(job)


def _set_nested(params: dict[str, Any], dotted_name: str, value: Any) -> None:
    """Set a parameter such as "options.max_rules"."""
    *outer_names, last_name = dotted_name.split(".", _MAX_NESTING)
    for name in outer_names:
        inner = params.get(name)
        # It is copied, since it may be one of the grid's values, which other jobs share.
        params[name] = dict(inner) if isinstance(inner, dict) else {}
        params = params[name]
    params[last_name] = value


def _flatten(params: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each parameter's dotted name and its value. A list is given as JSON text, so that it fits in a cell."""
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, orjson.dumps(value).decode()
        else:
            yield prefix + name, value


def _column_names(rows: list[dict[str, Any]]) -> list[str]:
    """Return the names that any row has, in the order of their first appearance."""
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _outcome_of(job: Job) -> dict[str, Any]:
    """Return the job's sizes, scores, time and error. What it does not have is None."""
    result = job.result or {}
    evaluation = result.get("evaluation") or {}
    outcome = {name: result.get(name) for name in _RESULT_FIELDS}
    outcome |= {name: evaluation.get(name) for name in _EVALUATION_FIELDS}
    outcome["seconds"] = timings_of(job).run_seconds
    outcome["error"] = job.error.detail if job.error else None
    return outcome


def summary_rows(jobs: list[Job]) -> list[dict[str, Any]]:
    """Return a row for each job, with the parameters in which the jobs differ and what came of it."""
    inputs = [{"kind": job.kind, "dataset_id": job.dataset_id} | dict(_flatten(job.params)) for job in jobs]
    varying_names = []
    for name in _column_names(inputs):
        distinct_values = {job_inputs.get(name) for job_inputs in inputs}
        if len(distinct_values) > 1:
            varying_names.append(name)

    rows = []
    for job, job_inputs in zip(jobs, inputs, strict=True):
        row: dict[str, Any] = {"job_id": job.id, "state": job.state}
        row |= {name: job_inputs.get(name) for name in varying_names}
        for name, value in _outcome_of(job).items():
            if name not in varying_names:  # where both have a name, such as k, the parameter is shown
                row[name] = value
        rows.append(row)

    filled_columns = [name for name in _column_names(rows) if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in filled_columns} for row in rows]
