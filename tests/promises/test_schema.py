"""The API keeps to its OpenAPI schema, and the schema is enough to program against."""

import os
import subprocess
import sys
from pathlib import Path

from core.jobs.examples import customers_csv, orders_csv
from tests.client import ok
from tests.servers import Deployment, program

GENERATED = """
import sys
from rulemine_client import Client, models
from rulemine_client.api.datasets import create_dataset
from rulemine_client.api.jobs import create_job
from rulemine_client.api.rulesets import list_rules, predict, recommend
from rulemine_client.types import File

client = Client(sys.argv[1], raise_on_unexpected_status=True, httpx_args={"trust_env": False})

def upload(name, **options):
    return create_dataset.sync(client=client, body=File(open(name, "rb")), wait=60, **options).id

orders = upload("orders.csv", basket_column="order", item_column="product")
request = models.AprioriJobRequest(kind="apriori", dataset_id=orders, params=models.AprioriParams(min_support=0.02))
rules = create_job.sync(client=client, body=request, wait=60).result.ruleset_id
print(len(list_rules.sync(rules, client=client, limit=3).rules))
cart = models.RecommendRequest(baskets=[["pasta", "parmesan"]])
print(*sorted(entry.item for entry in recommend.sync(rules, client=client, body=cart).results[0].items), sep="\\n")

params = models.TrainParams(target="churned", folds=2)
request = models.TrainJobRequest(kind="train", dataset_id=upload("customers.csv"), params=params)
model = create_job.sync(client=client, body=request, wait=60).result.ruleset_id
row = models.PredictRequest.from_dict({"rows": [{"plan": "monthly", "months": 3, "calls": 1}]})
print(predict.sync(model, client=client, body=row).predictions[0].label)
"""


def test_a_generated_client_runs_the_main_job(embedded, tmp_path):
    generator = program("openapi-python-client")
    files = {
        "openapi.json": embedded.api.get("/openapi.json").text,
        "config.yaml": "post_hooks: []",
        "orders.csv": orders_csv(),
        "customers.csv": customers_csv(),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    arguments = ["generate", "--path", "openapi.json", "--config", "config.yaml", "--meta", "none", "--fail-on-warning"]
    subprocess.run([generator, *arguments], cwd=tmp_path, check=True)
    python = Path(generator).resolve().with_name("python")  # which has what the client imports
    printed = subprocess.check_output([python, "-c", GENERATED, embedded.url], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["3", "red wine", "tomato sauce", "yes"]


CONFIG = """
[parameters]
"path.dataset_id" = "{dataset}"
"path.job_id" = "{job}"
"path.batch_id" = "{batch}"
"path.ruleset_id" = "{ruleset}"
"query.wait" = 0
"""


def test_schemathesis_finds_no_fault_and_no_answer_outside_the_schema(tmp_path, postgres):
    """With the ids of real things, so that it gets past the 404s. RULEMINE_FUZZ_EXAMPLES=200 runs the long form."""
    with Deployment(tmp_path, postgres) as deployment:
        api = deployment.api
        dataset = api.upload(customers_csv())
        model = api.run("train", dataset, target="churned")
        batch = ok(api.post("/v1/batches", json={"jobs": [{"kind": "top_rules", "dataset_id": dataset["id"]}]}))
        job = api.run("predict", dataset, ruleset_id=model["ruleset_id"])["job_id"]
        ids = {"dataset": dataset["id"], "job": job, "batch": batch["id"], "ruleset": model["ruleset_id"]}
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**ids))
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{deployment.url}/openapi.json"]
        command += ["--checks", checks, "--seed", "1", "--phases", "examples,fuzzing", "--suppress-health-check", "all"]
        command += ["--max-examples", os.environ.get("RULEMINE_FUZZ_EXAMPLES", "10")]
        for methods in ("--exclude-method", "--include-method"):
            done = subprocess.run(
                [*command, methods, "DELETE"],
                cwd=tmp_path,
                env=os.environ | {"no_proxy": "*"},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
