"""The short way for small requests answers as the routes do. A body of unstated length always takes the route."""

import json

from core.jobs.examples import customers_csv, orders_csv

ROW = {"plan": "monthly", "months": 3, "calls": "x"}
BODIES = [
    {"rows": [ROW]},
    {"rows": [ROW, {}], "threshold": 0.9},
    {"rows": [ROW], "strict": True},
    {"rows": [ROW], "baskets": []},
    {"rows": []},
    {"baskets": [["pasta", "parmesan", "nothing"]]},
    {"baskets": [["jam"], []], "by": "lift", "limit": 7, "fill": "popular", "exclude": ["milk"]},
    {"baskets": [["jam"]], "by": "nothing"},
    {"baskets": [[["jam"]]]},
    [],
]


def test_both_ways_give_the_same_answer_to_sound_and_unsound_requests(local):
    orders = local.upload(orders_csv(), basket_column="order", item_column="product")
    results = [
        local.run("apriori", orders, min_support=0.02),
        local.run("train", local.upload(customers_csv()), target="churned", method="cba"),
        {"ruleset_id": "nothing"},
    ]
    statuses = set()
    for path in (
        f"/v1/rulesets/{result['ruleset_id']}/{verb}" for result in results for verb in ("predict", "recommend")
    ):
        for body in [*(json.dumps(body).encode() for body in BODIES), b"{"]:
            routed, short = local.post(path, content=iter([body])), local.post(path, content=body)
            assert (short.status_code, short.text) == (routed.status_code, routed.text)
            statuses.add(short.status_code)
    assert statuses == {200, 404, 422}
