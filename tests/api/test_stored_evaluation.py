"""The evaluation and the threshold that a rule set keeps, over HTTP."""

from core.jobs.examples import customers_csv
from tests.client import ok, problem


def test_a_rule_set_keeps_its_evaluation_and_the_listing_only_the_main_figures(api):
    dataset = api.upload(customers_csv(300))
    params = {"target": "churned", "method": "significant", "threshold": {"budget": 0.2}}
    assert "dates or numbers" in problem(api.submit("train", dataset, time_column="region", **params), 422)
    result = api.run("train", dataset, time_column="calls", folds=2, **params)

    stored = ok(api.get(f"/v1/rulesets/{result['ruleset_id']}"))
    assert stored["evaluation"] == result["evaluation"]
    assert stored["evaluation"]["gains"]
    assert stored["classifier"]["threshold"] == stored["evaluation"]["threshold"]["value"]

    listed = next(each for each in ok(api.get("/v1/rulesets"))["rulesets"] if each["id"] == stored["id"])
    assert listed["evaluation"]["roc_auc"] == stored["evaluation"]["roc_auc"]
    assert listed["evaluation"]["gains"] == listed["evaluation"]["calibration"] == listed["distributions"] == []
