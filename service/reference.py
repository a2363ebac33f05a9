"""What the API's reference adds to the schema that FastAPI makes: keys, what the ids in paths are, and examples.

The page at /docs sends an example as it stands. So each is a whole request, and says which id to fill in.
"""

from typing import Any

from core.jobs import KINDS
from core.jobs.examples import FILES

Json = dict[str, Any]

DATASET_ID = "ds_..."
RULESET_ID = "rs_..."

_PATH_PARAMETERS = {
    "dataset_id": "A data set's id, from the answer to its upload or from GET /v1/datasets.",
    "job_id": "A job's id, from the answer to its submission or from GET /v1/jobs.",
    "batch_id": "A batch's id, from the answer to its submission or from GET /v1/batches.",
    "ruleset_id": "A rule set's id, which is the result.ruleset_id of the job that made it, or an alias.",
    "name": "The alias.",
}
_CLASSIFIER = "a classifier that the example `train` has made"


def _described(file_name: str) -> str:
    make_text, options = FILES[file_name]
    header = make_text().partition("\n")[0].replace(",", ", ")
    given = options.model_dump(exclude_defaults=True)
    query = "&".join(f"{name}={value}" for name, value in given.items())
    upload = f", uploaded with `{query}`" if query else ""
    return f"a data set like the example {file_name}.csv, which has the columns {header}{upload}"


def _job_example(kind: str, file_name: str, params: Json) -> Json:
    params = dict(params)
    ids = {"dataset_id": _described(file_name)}
    if "ruleset_id" in params:
        ids["ruleset_id"] = _CLASSIFIER
        params["ruleset_id"] = RULESET_ID
    if "table_id" in params:
        ids["table_id"] = _described(params["table_id"])
        params["table_id"] = DATASET_ID
    if "dataset_ids" in params:
        ids["dataset_ids"] = "a newer data set with the same columns"
        params["dataset_ids"] = [DATASET_ID]
    return {
        "summary": f"{kind}, on {file_name}",
        "description": " ".join(f"For `{name}`, fill in the id of {what}." for name, what in ids.items()),
        "value": {"kind": kind, "dataset_id": DATASET_ID, "params": params},
    }


def _single(description: str, value: Json) -> Json:
    return {"example": {"description": description, "value": value}}


def _examples_by_operation() -> dict[str, Json]:
    jobs = {
        f"{kind.name}-{number}": _job_example(kind.name, file_name, params)
        for kind in KINDS.values()
        for number, (file_name, params) in enumerate(kind.examples, 1)
    }
    grid = {"job": {"kind": "apriori", "dataset_id": DATASET_ID}, "grid": {"min_support": [0.01, 0.02, 0.05]}}
    naming = _single("Fill in the id in the path.", {"name": "March", "tags": ["shop"]})
    return {
        "create_job": jobs,
        "create_batch": _single(f"For `dataset_id`, fill in the id of {_described('orders')}.", grid),
        "put_alias": _single("For `ruleset_id`, fill in the id of any rule set.", {"ruleset_id": RULESET_ID}),
        "rename_dataset": naming,
        "rename_job": naming,
        "rename_ruleset": naming,
        "recommend": _single(
            "In the path, fill in the id of rules between products, such as the example `recommender` makes.",
            {"baskets": [["pasta", "parmesan"]], "limit": 3},
        ),
        "predict": _single(
            f"In the path, fill in the id of {_CLASSIFIER}.",
            {"rows": [{"plan": "monthly", "months": 3, "calls": 1, "region": "east"}]},
        ),
    }


def complete(schema: Json) -> Json:
    """Add to the schema, and take out FastAPI's form of validation errors, which we never send."""
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for name in ("HTTPValidationError", "ValidationError"):
        schema["components"]["schemas"].pop(name, None)
    examples = _examples_by_operation()
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            if path.startswith("/v1"):
                operation["security"] = [{"key": []}, {}]  # none is needed until one exists
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "path":
                    parameter["description"] = _PATH_PARAMETERS[parameter["name"]]
            if operation["operationId"] in examples:
                operation["requestBody"]["content"]["application/json"]["examples"] = examples[operation["operationId"]]
    return schema
