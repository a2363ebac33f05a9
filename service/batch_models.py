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
from service.job_models import view

_FIGURES = ("ruleset_id", "n_rows", "n_rules", "n_itemsets", "n_candidates", "k", "misassigned")
_SCORES = ("accuracy", "balanced_accuracy", "roc_auc", "average_precision", "brier_score")


class JobTemplate(JobRequestBase):
    """A job whose parameters the grid completes."""

    params: dict[str, Any] = {}


class BatchRequest(InputModel):
    jobs: list[JobRequest] | None = Field(None, min_length=1)
    job: JobTemplate | None = None
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({}, max_length=50)
    """Values by parameter, such as {"min_support": [0.01, 0.02]} or "options.max_rules". Each combination is a job."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.jobs is None) == (self.job is None) or (self.grid and not self.job):
            raise ValueError("give either jobs, or one job and a grid")
        return self

    def expand(self, most: int) -> list[JobRequest]:
        if (size := len(self.jobs) if self.jobs else math.prod(map(len, self.grid.values()))) > most:
            raise TooLarge("batch_too_large", f"A batch may have {most:,} jobs (max_batch_jobs), not {size:,}.")
        return self.jobs or [self._fill(values) for values in product(*self.grid.values())]

    def _fill(self, values: tuple[Any, ...]) -> JobRequest:
        assert self.job
        job = self.job.model_dump()
        for name, value in zip(self.grid, values, strict=True):
            *path, last = name.split(".", 3)
            inner = job["params"]
            for step in path:
                inner[step] = dict(inner[step]) if isinstance(inner.get(step), dict) else {}
                inner = inner[step]
            inner[last] = value
        return parse_request(job)


def _flat(params: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, orjson.dumps(value).decode() if isinstance(value, list) else value


def summary_rows(jobs: list[Job]) -> list[dict[str, Any]]:
    """A row a job: the parameters in which the jobs differ, and what came of each."""
    given = [{"kind": job.kind, "dataset_id": job.dataset_id} | dict(_flat(job.params)) for job in jobs]
    varied = [name for name in dict.fromkeys(chain(*given)) if len({params.get(name) for params in given}) > 1]
    rows = []
    for job, params in zip(jobs, given, strict=True):
        result = job.result or {}
        figures = {name: result.get(name) for name in _FIGURES}
        figures |= {name: (result.get("evaluation") or {}).get(name) for name in _SCORES}
        figures |= {"seconds": view(job).timings.run_seconds, "error": job.error and job.error.detail}
        differing = {name: params.get(name) for name in varied}
        rows.append({"job_id": job.id, "state": job.state} | differing | figures | differing)
    shown = [name for name in dict.fromkeys(chain(*rows)) if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in shown} for row in rows]
