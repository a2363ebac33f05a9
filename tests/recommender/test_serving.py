"""From an order export to a recommender behind an alias, against a real server."""

import json
import signal

from typer.testing import CliRunner

from service.cli import app
from tests.client import ok, repeat
from tests.recommender.support import add_up, as_csv, noise_baskets, themed_baskets


def test_a_stored_recommender_answers_from_its_exported_rules(api):
    orders = api.upload(as_csv(themed_baskets(600)), basket_column="order", item_column="product")
    result = api.run("recommender", orders)
    assert ok(api.get(f"/v1/rulesets/{result['ruleset_id']}"))["evaluation"] == result["evaluation"] is not None
    assert ok(api.get("/v1/rulesets"))["rulesets"][0]["evaluation"] == result["evaluation"]
    rules = api.export(result)
    for cart in ([], ["p1", "p50"]):
        found = [entry["item"] for entry in api.recommend(result, cart)[0]["items"]]
        assert found == [item for item, _, _ in add_up(rules, cart, limit=5)] != []
    assert api.run("evaluate", orders, ruleset_id=result["ruleset_id"])["drift"]["n_rules_changed"] == 0


def test_only_a_recommender_that_is_no_worse_moves_the_alias(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # The command would replace pytest's own handler.

    def reason(baskets):
        (tmp_path / "orders.csv").write_text(as_csv(baskets))
        line = (
            f"mine {tmp_path / 'orders.csv'} --basket-column order --item-column product --kind recommender "
            f"--time-column time --alias themes --only-if-better --json --url {embedded.url}"
        )
        done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        job = json.loads(done.stdout)
        promotion = job["promotion"]
        served = embedded.api.get("/v1/aliases/themes").json().get("ruleset_id")
        assert served == (job["result"]["ruleset_id"] if promotion["promoted"] else promotion["served_ruleset_id"])
        assert done.exit_code == (0 if promotion["promoted"] else 5)
        return promotion["reason"]

    baskets = themed_baskets(6000, n_themes=200)
    assert reason(noise_baskets(1000)) == "no_better_than_best_sellers"
    assert reason(baskets[:5500]) == "first_model"
    assert reason(repeat("p1 p2", 5)) == "untested"
    assert reason(baskets[:500]) == "worse"
    assert reason(baskets) == "no_worse"
