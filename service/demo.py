"""`rulemine serve --demo`: mine a generated shop's orders, and show what to try."""

import time

from core.jobs.examples import FILES
from core.jobs.requests import parse_request
from core.store import datasets, jobs, keys, rulesets
from core.store.blobs import Draft
from service.context import Service

NAME = "demo orders"


def run(service: Service, address: str) -> None:
    ruleset_id = _mined_before(service) or _mine(service)
    key = '-H "Authorization: Bearer $RULEMINE_API_KEY" ' if keys.every(service.db) else ""
    rules = f"{address}/v1/rulesets/{ruleset_id}"
    print(
        f"\nThe demo's rules are ready. Try:\n\n"
        f"  curl {key}'{rules}/rules?limit=3'\n"
        f"""  curl {key}{rules}/recommend -d '{{"baskets": [["pasta", "parmesan"]]}}'\n\n"""
        f"The console is at {address}, and every route is described at {address}/docs\n",
        flush=True,
    )


def _mined_before(service: Service) -> str | None:
    demos = {dataset.id for dataset in datasets.page(service.db, 1000, None).entries if dataset.name == NAME}
    mined = rulesets.page(service.db, 1000, None).entries
    return next((ruleset.id for ruleset in reversed(mined) if ruleset.dataset_id in demos), None)


def _mine(service: Service) -> str:
    def finished(job_id: str) -> str:
        while not jobs.has_ended(service.db, job_id):
            time.sleep(0.05)
        return job_id

    text, options = FILES["orders"]
    upload = Draft.create(service.db, "up")
    upload.write_section("upload", text().encode())
    dataset_id = finished(service.queue.submit_upload(upload, NAME, options))
    request = parse_request({"kind": "apriori", "dataset_id": dataset_id, "params": {"min_support": 0.02}})
    return (jobs.get(service.db, finished(service.queue.submit_job(request))).result or {})["ruleset_id"]
