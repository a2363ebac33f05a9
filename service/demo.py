"""`rulemine serve --demo`: mine a generated shop's orders, and show what to try."""

import time

from pydantic import TypeAdapter

from core.jobs.examples import FILES
from core.store import datasets, jobs, rulesets
from core.store.blobs import Draft
from core.store.jobs import Job, Limits
from service.context import Service
from service.job_models import JobRequest
from service.submission import submit

NAME = "demo orders"


def run(service: Service, address: str) -> None:
    ruleset_id = _mined_before(service) or _mine(service)
    rules = f"{address}/v1/rulesets/{ruleset_id}"
    print(
        f"\nThe demo's rules are ready. Try:\n\n"
        f"  curl '{rules}/rules?limit=3'\n"
        f"""  curl {rules}/recommend -d '{{"baskets": [["pasta", "parmesan"]]}}'\n\n"""
        f"Every route is described at {address}/docs\n",
        flush=True,
    )


def _mined_before(service: Service) -> str | None:
    demos = {dataset.id for dataset in datasets.page(service.db, 1000, None).entries if dataset.name == NAME}
    mined = rulesets.page(service.db, 1000, None).entries
    return next((ruleset.id for ruleset in reversed(mined) if ruleset.dataset_id in demos), None)


def _mine(service: Service) -> str:
    def finish(job: Job) -> None:
        service.broker.send(job.id, job.lane)
        while not jobs.has_ended(service.db, job.id):
            time.sleep(0.05)

    text, options = FILES["orders"]
    upload = Draft.create(service.db, "up")
    upload.write("upload", 0, text().encode())
    with service.db.write() as connection:
        reading = datasets.create(connection, upload, NAME, options, Limits())
    finish(reading)
    request = {"kind": "apriori", "dataset_id": reading.dataset_id, "params": {"min_support": 0.02}}
    finish(job := submit(TypeAdapter(JobRequest).validate_python(request), service))
    return (jobs.get(service.db, job.id).result or {})["ruleset_id"]
