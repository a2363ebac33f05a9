"""A program written against a release keeps working."""

import pytest

from tests.promises import surface

RECORD = "There is something new. If it is meant as a promise, run `python -m tests.promises.surface`."


def test_the_api_breaks_nothing_in_its_snapshot():
    before, now = surface.recorded()[0], surface.openapi()
    assert surface.api_breaks(before, now) == []
    assert surface.places(before) == surface.places(now), RECORD


def test_no_command_flag_setting_or_python_name_is_gone():
    before, now = set(surface.recorded()[1]), set(surface.names())
    assert before - now == set()
    assert now - before == set(), RECORD


def field(model, name):
    return lambda document: document["components"]["schemas"][model]["properties"][name]


def model(name):
    return lambda document: document["components"]["schemas"][name]


def listing(document):
    return document["paths"]["/v1/jobs"]["get"]


def with_few_routes(document):
    """Comparing them all takes a second."""
    routes = ("/healthz", "/v1/jobs", "/v1/rulesets/{ruleset_id}/rules")
    return document | {"paths": {route: document["paths"][route] for route in routes}}


@pytest.mark.parametrize(
    ("part", "change", "fault"),
    [
        (lambda document: document["paths"], lambda paths: paths.pop("/healthz"), "is gone"),
        (listing, lambda route: route.update(operationId="other"), "another operationId"),
        (listing, lambda route: route["parameters"].pop(), "is gone"),
        (listing, lambda route: route["parameters"][0].update(required=True), "now required"),
        (field("AprioriParams", "min_confidence"), lambda it: it.update(default=0.8), "another default"),
        (field("AprioriParams", "min_confidence"), lambda it: it.update(minimum=0.1), "tighter minimum"),
        (field("AprioriParams", "engine"), lambda it: it["enum"].pop(), "lost a value"),
        (model("Limits"), lambda it: it.update(properties=it["properties"] | {"x": {}}, required=["x"]), "new and"),
        (model("Rule"), lambda it: it["properties"].pop("count"), "is gone"),
        (model("Rule"), lambda it: it["required"].remove("count"), "may now be absent"),
        (field("Rule", "rank"), lambda it: it.update(anyOf=[{"type": "integer"}, {"type": "null"}]), "a new type"),
        (model("Rule"), lambda it: it["properties"].update(more={"type": "number"}), None),
        (field("AprioriParams", "engine"), lambda it: it["enum"].append("more"), None),
        (field("TopRulesParams", "k"), lambda it: it.update(maximum=10**9), None),
    ],
)
def test_a_breaking_change_is_told_from_an_addition(part, change, fault):
    before, after = with_few_routes(surface.recorded()[0]), with_few_routes(surface.recorded()[0])
    change(part(after))
    broken = surface.api_breaks(before, after)
    assert any(fault in line for line in broken) if fault else broken == []
