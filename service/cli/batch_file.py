"""A batch in YAML: the body of POST /v1/batches, in which a job may also name a `file` and an `alias`."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from rulemine._http import Json
from service.cli.client import CommandClient
from service.cli.exits import CommandError


def read_batch(path: Path) -> Json:
    """The batch in a file. It is read as YAML 1.2, in which NO is a country and not false."""
    try:
        document = YAML(typ="safe", pure=True).load(path)
        # The way through JSON turns dates into text, and gives each use of a YAML anchor a copy of its own.
        batch = json.loads(json.dumps(document, default=str, allow_nan=False))
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        reason_on_one_line = " ".join(str(error).split())
        raise CommandError(f"{path.name} cannot be read: {reason_on_one_line}") from None
    if not _has_jobs(batch):
        raise CommandError(f"{path.name} must have `jobs`, a list of jobs; or one `job`, and a `grid`.")
    return batch


def _has_jobs(batch: Any) -> bool:
    if not isinstance(batch, dict):
        return False
    jobs = _jobs_of(batch)
    return isinstance(jobs, list) and all(isinstance(job, dict) for job in jobs)


def _jobs_of(batch: Json) -> Any:
    """The batch's list of jobs, or a list of the one job that its grid varies."""
    if "jobs" in batch:
        return batch["jobs"]
    return [batch.get("job")]


def pop_aliases(batch: Json, default_alias: str | None) -> list[str | None]:
    """Take each job's `alias` out of the batch, and return them in the jobs' order, with None for a job without."""
    aliases = []
    for job in _jobs_of(batch):
        alias = job.pop("alias", default_alias)
        aliases.append(str(alias) if alias else None)

    names = [alias for alias in aliases if alias]
    has_repeats = len(set(names)) < len(names)
    if has_repeats or (names and batch.get("grid")):
        raise CommandError("An alias names one rule set, and several jobs would have it. Give each job an `alias`.")
    return aliases


def upload_files(batch: Json, folder: Path, client: CommandClient) -> None:
    """Put a data set's id in place of each `file` and its `read` options. Jobs that read a file alike share it."""
    dataset_ids: dict[str, str] = {}
    for job in _jobs_of(batch):
        if "file" not in job:
            continue
        file_name = str(job.pop("file"))
        read_options = job.pop("read", None) or {}
        if "dataset_id" in job or not isinstance(read_options, dict):
            raise CommandError(
                f"The job for {file_name} must have no dataset_id, and its `read` must hold options by name."
            )
        file_and_options = json.dumps([file_name, read_options], sort_keys=True)
        if file_and_options not in dataset_ids:
            dataset_ids[file_and_options] = client.upload_file(folder / file_name, read_options)
        job["dataset_id"] = dataset_ids[file_and_options]
