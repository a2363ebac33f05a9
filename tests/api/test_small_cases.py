"""Small inputs that trip tools of this kind, over HTTP, on both deployments."""

import pytest

from tests.client import by_text, ok, problem, repeat, warnings

ORDERS = {"basket_column": "order", "item_column": "item"}


def mine(api, dataset, **params):
    return by_text(api.rules(api.run("apriori", dataset, **{"min_count": 1} | params)))


def measures(rule, *names):
    return tuple(rule["measures"][name] for name in names)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (repeat("tea tea tea jam", 1, "tea jam", 1, "tea", 1, "jam", 1), {}),
        ("order,item\n1,tea\n1,tea\n1,tea\n1,jam\n2,tea\n2,jam\n3,tea\n4,jam\n", ORDERS),
    ],
)
def test_an_item_repeated_in_a_basket_counts_once(api, data, options):
    dataset = api.upload(data, **options)
    assert (dataset["n_rows"], api.items(dataset)) == (4, {"tea": 3, "jam": 3})
    assert warnings(dataset)["repeats_merged"]["count"] == 2
    assert measures(mine(api, dataset)["tea => jam"], "confidence", "lift") == (2 / 3, 8 / 9)


def test_in_a_one_hot_table_above_zero_means_present(api):
    dataset = api.upload("tea,jam\n3,0\n0,2\n1,1\n0,0\n-1,0\n", layout="one_hot")
    assert (dataset["n_rows"], api.items(dataset)) == (5, {"tea": 2, "jam": 2})
    assert warnings(dataset)["negative_amounts"]["count"] == 1
    assert mine(api, dataset)["tea => jam"]["count"] == 1


@pytest.mark.parametrize(
    ("data", "options", "n_blank"),
    [
        ("oat,fig,rye\noat,,\nfig,,\n", {"layout": "baskets"}, 4),
        ("order,item\n1,oat\n1,fig\n2,oat\n2,\n3,fig\n3,\n", ORDERS, 2),
    ],
)
def test_padding_is_no_product(api, data, options, n_blank):
    dataset = api.upload(data, **options)
    assert (dataset["n_rows"], api.items(dataset) | {"rye": 1}) == (3, {"oat": 2, "fig": 2, "rye": 1})
    assert warnings(dataset)["blank_cells"]["count"] == n_blank


def test_codes_that_look_like_numbers_stay_as_spelled(api):
    dataset = api.upload("order,item\n1,0042\n1,7E3\n2,42\n2,NA\n3,0042\n3,7000\n", **ORDERS)
    assert api.items(dataset) == {"0042": 2, "7E3": 1, "42": 1, "NA": 1, "7000": 1}
    for result in api.recommend(api.run("apriori", dataset, min_count=1), ["42"], [42]):
        assert [entry["item"] for entry in result["items"]] == ["NA"]


def test_empty_baskets_count_but_make_no_rule(api):
    rules = mine(api, api.upload("a,b,c\n" + "1,1,0\n" * 2 + "0,0,1\n" + "0,0,0\n" * 5, layout="one_hot"), min_count=2)
    assert {text: measures(rule, "support", "lift") for text, rule in rules.items()} == {
        "a => b": (0.25, 4),
        "b => a": (0.25, 4),
    }


def test_a_byte_order_mark_semicolons_and_quotes(api):
    dataset = api.upload('\ufefforder;item\n1;crème\n1;"nuts; salted"\n2;crème\n2;baker\'s yeast\n', **ORDERS)
    assert (dataset["columns"][0]["name"], dataset["n_rows"]) == ("order", 2)
    assert api.items(dataset) == {"crème": 2, "nuts; salted": 1, "baker's yeast": 1}
    assert "suspect_delimiter" in warnings(api.upload('"a,b"\n"a,b,c"\n"c"\n', layout="baskets"))


def test_a_missing_cell_gives_no_item_unless_asked(api):
    dataset = api.upload("colour,size,fee,note\nred,S,0,\nred,,0,\n,S,0,\nblue,L,,\n", layout="table")
    assert dataset["n_rows"] == 4
    assert [warnings(dataset)[code]["examples"] for code in ("empty_columns", "constant_columns")] == [
        ["note"],
        ["fee"],
    ]
    rules = mine(api, dataset)
    assert measures(rules["colour=red => size=S"], "confidence") == (0.5,)
    assert not any("missing" in text for text in rules)
    assert "colour=red => size=(missing)" in mine(api, dataset, missing_as_value=True)


def test_support_exactly_at_the_threshold_is_enough(api):
    result = api.run("itemsets", api.upload(repeat("p q", 7, "z", 93)), min_support=0.07)
    assert result["min_count"] == 7
    assert [row["items"] for row in api.output(result)] == [["z"], ["p"], ["q"], ["p", "q"]]


def test_confidence_exactly_at_the_threshold_is_enough_in_mining_and_in_queries(api):
    dataset = api.upload(repeat("p q", 3, "p", 1, "z", 1))
    everything = api.run("apriori", dataset, min_count=1, min_confidence=0)
    for threshold, expected in ((0.75, {"p => q", "q => p"}), (0.7500000001, {"q => p"}), (1, {"q => p"})):
        assert set(mine(api, dataset, min_confidence=threshold)) == expected
        assert set(by_text(api.rules(everything, min_confidence=threshold))) == expected


@pytest.mark.parametrize("support", [5, 0, -1])
def test_a_support_that_is_no_share_points_to_min_count(api, support):
    detail = problem(api.submit("apriori", api.upload([["a"]]), min_support=support), 422)
    assert "min_support" in detail and "min_count" in detail


def test_no_rules_is_a_success_that_says_why(api):
    result = api.run("apriori", api.upload([["a"], ["b"], ["c"], ["d"]]), min_support=0.5)
    assert result["n_rules"] == 0
    assert "0.25" in result["empty_reason"] and "No basket holds two items" in result["empty_reason"]
    assert api.rules(result) == api.rules(result, sort="-lift", item="a") == api.export(result) == []
    assert api.recommend(result, ["a"]) == [{"items": [], "unknown": []}]
    for format in ("csv", "parquet"):
        assert api.get(f"/v1/rulesets/{result['ruleset_id']}/export", params={"format": format}).status_code == 200


def test_infinite_and_undefined_conviction_are_told_apart(api):
    result = api.run("apriori", api.upload(repeat("p q w", 2, "q w", 1, "w", 1)), min_count=1, max_length=2)
    for rules in (by_text(api.rules(result)), by_text(api.export(result))):
        assert (measures(rules["p => q"], "conviction"), measures(rules["q => w"], "conviction")) == (
            ("Infinity",),
            (None,),
        )
    assert next(iter(by_text(api.rules(result, sort="-conviction")))) == "p => q"
    assert list(by_text(api.rules(result, min_conviction=1e300))) == ["p => q"]


def test_a_longer_rule_that_is_no_more_confident_is_redundant(api):
    dataset = api.upload(repeat("a b c", 2, "a b", 1, "a c", 2, "a", 1, "b", 2))
    result = api.run("apriori", dataset, min_count=1)
    assert "a, b => c" in by_text(api.rules(result, redundant=True))
    kept = mine(api, dataset, drop_redundant=True)
    assert "a => c" in kept and "a, b => c" not in kept
    assert list(kept) == list(by_text(api.rules(result, redundant=False)))


@pytest.mark.parametrize("kind", ["apriori", "itemsets"])
def test_one_long_basket_stops_at_the_limit_and_the_next_job_runs(api, kind):
    dataset = api.upload([[f"item{number}" for number in range(30)]])
    job = api.job(kind, dataset, min_count=1)
    assert (job["state"], job["error"]["code"], job["result"]) == ("failed", "limit_exceeded", None)
    assert "max_length" in job["error"]["detail"]
    result = api.run("apriori", dataset, min_count=1, max_length=2)
    assert (result["n_itemsets"], result["n_rules"]) == (465, 870)


def test_no_default_cuts_a_result_short(api):
    dataset = api.upload([list("abcdefghijkl")] * 2)
    job = api.job("itemsets", dataset, min_count=2)
    assert (job["result"]["n_itemsets"], job["params"]["max_length"], job["limits"]["max_results"]) == (
        4095,
        None,
        20_000_000,
    )
    assert api.run("itemsets", dataset, min_count=2, max_length=10)["n_itemsets"] == 4082


def test_a_cart_gets_each_missing_item_once_by_its_best_rule(api):
    dataset = api.upload(repeat("pen ink pad", 2, "pen ink", 2, "pen", 1, "pad", 3))
    result = api.run("apriori", dataset, min_count=1, min_confidence=0.3, min_lift=1.01)
    one, two, full = api.recommend(result, ["pen"], ["pen", "pad", "new"], ["pen", "ink", "pad"])
    assert [(e["item"], e["score"], e["rule"]["measures"]["lift"]) for e in one["items"]] == [("ink", 0.8, 1.6)]
    assert [(e["item"], e["score"], e["rule"]["antecedent"]) for e in two["items"]] == [("ink", 1, ["pad", "pen"])]
    assert (two["unknown"], full["items"]) == (["new"], [])
    (filled,) = api.recommend(result, ["pen"], fill="popular")
    assert [(e["item"], e["source"]) for e in filled["items"]] == [("ink", "rule"), ("pad", "popular")]
    assert api.recommend(result, ["pen"], fill="popular", exclude=["ink", "pad"])[0]["items"] == []


def test_weights_count_as_that_many_baskets(api):
    dataset = api.upload("order,item,n\n1,a,30\n1,b,30\n2,a,10\n3,b,20\n4,c,40\n", weight_column="n", **ORDERS)
    rules = mine(api, dataset)
    assert rules == mine(api, api.upload(repeat("a b", 30, "a", 10, "b", 20, "c", 40)))
    assert measures(rules["a => b"], "support", "confidence", "lift") == (0.3, 0.75, 1.5)
    assert "money" in problem(api.send_file("order,item,n\n1,a,9.99\n", weight_column="n", **ORDERS), 422)


def test_a_target_is_the_only_consequent_and_changes_the_defaults(api):
    dataset = api.upload("colour,size,sold\nred,S,yes\nred,L,yes\nblue,S,no\nblue,L,\n")
    job = api.job("apriori", dataset, min_count=1, target=" SOLD")
    assert (job["params"]["target"], job["params"]["max_length"], job["params"]["drop_redundant"]) == ("sold", 4, True)
    assert (job["result"]["n_rows"], warnings(job["result"])["unlabelled_rows"]["count"]) == (3, 1)
    assert {rule["consequent"][0] for rule in api.rules(job["result"])} == {"sold=yes", "sold=no"}
    assert ok(api.get(f"/v1/rulesets/{job['result']['ruleset_id']}"))["classes"] == ["no", "yes"]


def test_a_parameter_that_takes_one_value_refuses_two(api):
    assert "delimiter" in problem(api.send_file("a;b\n1;2\n", delimiter=[";", ","]), 422, "invalid_parameter")
    assert api.upload("a;b\nx;y\n", delimiter=[";", ";"])["n_rows"] == 1
    problem(api.get("/v1/datasets", params={"limit": [1, 2]}), 422, "invalid_parameter")
