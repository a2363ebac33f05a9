"""The table that compares the jobs of a batch."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import orjson

from core.store.jobs import Job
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
