"""A batch's request: a list of jobs, or one job and a grid of parameters."""

import math
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from core.errors import TooLarge
from core.jobs.requests import JobRequest, JobRequestBase, parse_request
from core.model import InputModel
from core.webhook import Webhook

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
