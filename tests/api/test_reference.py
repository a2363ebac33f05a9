"""The reference at /docs: everything in it is described, and its examples work as they stand."""

import pytest

from core.jobs.examples import FILES
from service.reference import DATASET_ID, RULESET_ID
from tests.client import ok
from tests.promises.surface import openapi


@pytest.fixture(scope="module")
def schema():
    return openapi()


def operations(schema):
    return [(method, path, each) for path, by_method in schema["paths"].items() for method, each in by_method.items()]


def test_every_route_parameter_and_property_is_described(schema):
    described = {}
    for model, definition in schema["components"]["schemas"].items():
        described |= {f"{model}.{name}": each for name, each in definition.get("properties", {}).items()}
    for _, _, operation in operations(schema):
        name = operation["operationId"]
        described |= {name: operation} | {f"{name}?{each['name']}": each for each in operation.get("parameters", ())}
    assert len(described) > 1000
    assert [name for name, each in described.items() if not each.get("description")] == []


def test_every_example_works_with_the_ids_that_it_asks_for(schema, local):
    ids = {
        name: local.upload(make_text(), **options.model_dump(exclude_defaults=True))["id"]
        for name, (make_text, options) in FILES.items()
    }
    classifier = local.run("train", {"id": ids["customers"]}, target="churned")
    recommender = local.run("recommender", {"id": ids["sales"]})

    def filled_in(value, description, field=""):
        if isinstance(value, dict):
            return {name: filled_in(inner, description, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [filled_in(inner, description, field) for inner in value]
        if value not in (DATASET_ID, RULESET_ID):
            return value
        _, instruction = description.split(f"For `{field}`, fill in ")
        if value == RULESET_ID:
            return classifier["ruleset_id"]
        return ids[instruction.partition("the example ")[2].partition(".csv")[0] or "sales"]

    n_tried = 0
    for method, path, operation in operations(schema):
        body = operation.get("requestBody", {}).get("content", {}).get("application/json")
        for example in body["examples"].values() if body else ():
            ruleset = recommender if path.endswith("recommend") else classifier
            address = path.format(
                dataset_id=ids["orders"], job_id=ruleset["job_id"], ruleset_id=ruleset["ruleset_id"], name="tried"
            )
            # The page sends each query parameter that has a default.
            query = {
                each["name"]: each["schema"]["default"]
                for each in operation.get("parameters", ())
                if "default" in each["schema"]
            }
            if "wait" in query:
                query["wait"] = 60
            value = filled_in(example["value"], example["description"])
            answer = ok(local.request(method, address, params=query, json=value))
            assert answer.get("state", "ready") in ("succeeded", "ready"), answer
            n_tried += 1
    assert n_tried > 25


def test_an_upload_works_with_the_defaults_that_the_page_fills_in(schema, local):
    parameters = schema["paths"]["/v1/datasets"]["post"]["parameters"]
    defaults = {each["name"]: each["schema"]["default"] for each in parameters if "default" in each["schema"]}
    assert local.upload(FILES["customers"][0](), **defaults | {"wait": 60})["n_rows"] == 600
