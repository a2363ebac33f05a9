"""A batch in YAML: the body of POST /v1/batches, in which a job may name a `file` and an `alias`."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from service.cli.client import Client, Json, Stop


def read_batch(path: Path) -> Json:
    """YAML 1.2, in which NO is a country and not false."""
    try:
        batch = json.loads(json.dumps(YAML(typ="safe", pure=True).load(path), default=str, allow_nan=False))
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise Stop(f"{path.name} cannot be read: {' '.join(str(error).split())}") from None
    jobs = jobs_of(batch) if isinstance(batch, dict) else None
    if not (isinstance(jobs, list) and all(isinstance(job, dict) for job in jobs)):
        raise Stop(f"{path.name} must have `jobs`, a list of jobs; or one `job`, and a `grid`.")
    return batch


def jobs_of(batch: Json) -> Any:
    return batch.get("jobs", [batch.get("job")])


def upload_files(batch: Json, folder: Path, client: Client) -> None:
    """Put a data set's id in place of each `file` and its `read` options. Jobs that read a file alike share it."""
    uploaded: dict[str, str] = {}
    for job in jobs_of(batch):
        if "file" in job:
            file, options = str(job.pop("file")), job.pop("read", None) or {}
            if not isinstance(options, dict) or "dataset_id" in job:
                raise Stop(f"The job for {file} must have no dataset_id, and its `read` must hold options by name.")
            if (key := json.dumps([file, options], sort_keys=True)) not in uploaded:
                uploaded[key] = client.upload(folder / file, options)
            job["dataset_id"] = uploaded[key]
