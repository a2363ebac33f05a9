"""`rulemine serve --demo`: mine a generated shop's orders, and show what to try."""

import time

from core.jobs.examples import FILES
from core.jobs.requests import parse_request
from core.naming import Naming
from core.store import datasets, jobs, keys, rulesets
from core.store.blobs import Draft
from core.store.naming import NameFilter
from service.context import Service, Workspace

DATASET_NAME = "demo orders"
MAX_SEARCHED = 1000  # the newest data sets and rule sets among which an earlier demo is looked for
POLL_SECONDS = 0.05


def run(service: Service, address: str) -> None:
    workspace = service.workspace_of(key=None)
    ruleset_id = _find_earlier_demo(workspace) or _mine(workspace)
    key_option = '-H "Authorization: Bearer $RULEMINE_API_KEY" ' if keys.list_all(service.whole_db) else ""
    ruleset_url = f"{address}/v1/rulesets/{ruleset_id}"
    print(
        f"\nThe demo's rules are ready. Try:\n\n"
        f"  curl {key_option}'{ruleset_url}/rules?limit=3'\n"
        f"""  curl {key_option}{ruleset_url}/recommend -d '{{"baskets": [["pasta", "parmesan"]]}}'\n\n"""
        f"The console is at {address}, and every route is described at {address}/docs\n",
        flush=True,
    )


def _find_earlier_demo(workspace: Workspace) -> str | None:
    """Return the id of the oldest rule set that was mined from the demo's data, if there is one."""
    demo_datasets = datasets.page(workspace.db, limit=MAX_SEARCHED, cursor=None, named=NameFilter(DATASET_NAME)).entries
    demo_ids = {dataset.id for dataset in demo_datasets}
    stored_rulesets = rulesets.page(workspace.db, limit=MAX_SEARCHED, cursor=None).entries
    for ruleset in reversed(stored_rulesets):
        if ruleset.dataset_id in demo_ids:
            return ruleset.id
    return None


def _mine(workspace: Workspace) -> str:
    """Upload the generated orders, mine them, and return the rule set's id."""
    make_text, options = FILES["orders"]
    upload = Draft.create(workspace.db, "up")
    upload.write_section("upload", make_text().encode())
    dataset_id = workspace.queue.submit_upload(upload, Naming(name=DATASET_NAME), options)
    _wait_for(workspace, dataset_id)

    request = parse_request({"kind": "recommender", "dataset_id": dataset_id})
    job_id = workspace.queue.submit_job(request)
    _wait_for(workspace, job_id)
    result = jobs.get(workspace.db, job_id).result or {}
    return result["ruleset_id"]


def _wait_for(workspace: Workspace, job_id: str) -> None:
    while not jobs.has_ended(workspace.db, job_id):
        time.sleep(POLL_SECONDS)
