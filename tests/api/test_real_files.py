"""Public data, against what arules 1.7.14 gives for it."""

import csv

import pytest

from tests.client import ok, warnings

ARULES_NAMES = {
    "added_value": "addedValue", "certainty_factor": "certainty", "chi_square": "chiSquared",
    "odds_ratio": "oddsRatio", "relative_risk": "relativeRisk", "imbalance_ratio": "imbalance", "j_measure": "jMeasure",
    "yules_q": "yuleQ", "fisher_p": "fishersExactTest",
    **{name: name for name in ("support", "confidence", "coverage", "lift", "leverage", "conviction", "phi", "cosine")},
    **{name: name for name in ("jaccard", "kulczynski", "kappa", "gini", "laplace")},
}  # fmt: skip


def arules(shared, name):
    with (shared / "reference/arules" / name).open() as file:
        return {
            (frozenset(map(str.strip, row["lhs"].split("|"))), row["rhs"].strip()): row for row in csv.DictReader(file)
        }


def keyed(rules):
    return {(frozenset(rule["antecedent"]), *rule["consequent"]): rule for rule in rules}


def test_groceries_gives_the_rules_and_itemsets_of_arules(api, shared):
    dataset = api.upload(shared / "data/real/groceries.csv")
    expected = arules(shared, "groceries-rules-s0.001-c0.5.csv")
    exports = [
        api.export(api.run("apriori", dataset, min_support=0.001, engine=e)) for e in ("levelwise", "depth_first")
    ]
    assert exports[0] == exports[1] and len(exports[0]) == 5668
    assert {key: (rule["count"], rule["redundant"]) for key, rule in keyed(exports[0]).items()} == {
        key: (int(row["count"]), row["redundant"] == "TRUE") for key, row in expected.items()
    }
    assert api.run("apriori", dataset, min_support=0.001, max_consequent_length=None)["n_rules"] == 5829
    counts = [
        api.run("itemsets", dataset, min_support=0.001, keep=keep)["n_itemsets"]
        for keep in ("all", "closed", "maximal")
    ]
    assert counts == [13_492, 13_464, 7_794]


def test_measures_agree_with_arules(api, shared):
    result = api.run("apriori", api.upload(shared / "data/real/groceries.csv"), min_support=0.01)
    rules, expected = keyed(api.rules(result, measures="all")), arules(shared, "groceries-measures-s0.01-c0.5.csv")
    assert rules.keys() == expected.keys()
    for key, row in expected.items():
        found = {name: rules[key]["measures"][name] for name in ARULES_NAMES}
        assert found == pytest.approx(
            {ours: float(row[theirs]) for ours, theirs in ARULES_NAMES.items()}, rel=1e-9, abs=0
        )


def test_an_order_export_is_mined_as_it_is_and_read_in_words(api, shared):
    columns = {"basket_column": "InvoiceNo", "item_column": "StockCode", "quantity_column": "Quantity"}
    dataset = api.upload(shared / "data/real/online-retail.csv.gz", label_column="Description", **columns)
    assert (dataset["n_rows"], dataset["n_items"]) == (20_728, 3_941)
    assert {"returns_left_out", "case_variants", "huge_baskets"} <= warnings(dataset).keys()
    assert api.run("apriori", dataset, min_support=0.01)["n_rules"] == 775
    france = api.run("apriori", dataset, min_support=0.05, where={"Country": "France"})
    assert ok(api.get(f"/v1/rulesets/{france['ruleset_id']}"))["n_rows"] == 392
    rules = api.rules(france, antecedent="set/6 red spotty paper plates", max_length=2)
    assert ["SET/6 RED SPOTTY PAPER CUPS"] in [rule["consequent_labels"] for rule in rules]
    assert api.recommend(france, rules[0]["antecedent"])[0]["items"][0]["label"] == "SET/6 RED SPOTTY PAPER CUPS"
