"""Significant rules, training and predicting, over HTTP."""

import csv
import io

import pytest

from core.jobs.examples import customers_csv
from tests.client import by_text, ok, problem, repeat, table, warnings
from tests.servers import Deployment


def test_a_rule_has_its_one_sided_p_and_the_set_its_number_of_hypotheses(api):
    dataset = api.upload(repeat("a b", 4, "c", 4))
    result = api.run("significant", dataset, correction="none")
    rule = by_text(api.rules(result, max_p_value=0.02, sort="p_value"))["a => b"]
    assert (rule["p_value"], rule["adjusted_p_value"], 10 ** rule["log10_p"]) == pytest.approx((1 / 70,) * 3)
    described = ok(api.get(f"/v1/rulesets/{result['ruleset_id']}"))
    assert (described["correction"], described["n_hypotheses"]) == ("none", 6)
    assert "6 possible rules" in api.run("significant", dataset, correction="bonferroni")["empty_reason"]


def test_the_best_k_do_not_depend_on_the_order_of_rows(local):
    lists = repeat("a b", 3, "c d", 2, "e f", 2, "g", 3)
    for dataset in (local.upload(lists), local.upload(lists[::-1])):
        by_leverage = by_text(local.rules(local.run("top_rules", dataset, k=2, min_count=2)))
        assert {text: rule["measures"]["leverage"] for text, rule in by_leverage.items()} == {
            "a => b": 0.21,
            "b => a": 0.21,
        }
        assert list(by_text(local.rules(local.run("top_rules", dataset, k=2, min_count=2, by="lift")))) == [
            "c => d",
            "d => c",
        ]
    assert "min_count" in problem(local.submit("top_rules", dataset, by="lift"), 422)


def test_bins_are_stored_with_the_rules_and_the_outer_ones_are_open(api):
    dataset = api.upload("x,y\n10,lo\n20,lo\n30,hi\n40,hi\n")
    result = api.run("train", dataset, target="y", method="cba", discretize={"method": "equal_width", "bins": 2})
    rows = [{"x": x} for x in (-5, 10, "24.999", 25.0, 1_000_000)]
    assert [prediction["label"] for prediction in api.predict(result, *rows)] == ["lo", "lo", "lo", "lo", "hi"]
    assert api.rules(result)[0]["antecedent"] == ["x=(-inf, 25]"]


def test_one_percent_of_fraud_is_found_without_tuning(api):
    dataset = api.upload(table("device,label", "new,fraud", 8, "new,ok", 12, "old,fraud", 2, "old,ok", 978))
    result = api.run("train", dataset, target="label", method="significant")
    rule = by_text(api.rules(result))["device=new => label=fraud"]
    assert [rule["measures"][name] for name in ("support", "confidence", "lift")] == [0.008, 0.4, 40]
    assert rule["p_value"] == pytest.approx(2.30e-13, rel=0.01, abs=0)
    evaluation = api.run("evaluate", dataset, ruleset_id=result["ruleset_id"])["evaluation"]
    assert (evaluation["accuracy"], evaluation["baseline_accuracy"]) == (0.986, 0.99)
    assert (evaluation["balanced_accuracy"], evaluation["roc_auc"]) == pytest.approx((0.894, 0.894), abs=5e-4)
    assert evaluation["per_class"]["fraud"] == {
        "n_rows": 10,
        "precision": 0.4,
        "recall": 0.8,
        "f1": pytest.approx(8 / 15),
    }
    assert evaluation["confusion_matrix"] == [[8, 2], [12, 978]]
    assert api.predict(result, {"device": "new"}, threshold=0.9)[0]["label"] == "ok"


def test_a_prediction_says_why_and_what_it_did_not_know(api):
    result = api.run(
        "train",
        api.upload(table("tier,label", "hi,block", 3, "hi,allow", 1, "lo,allow", 6)),
        target="label",
        method="significant",
    )
    high, middle, other = api.predict(result, {" TIER": "hi"}, {"tier": "mid"}, {"level": 1})
    assert (high["label"], high["default"], [(r["count"], r["antecedent_count"]) for r in high["rules"]]) == (
        "block",
        False,
        [(3, 4)],
    )
    assert (middle["label"], middle["default"], middle["scores"]["allow"]) == ("allow", True, 0.7)
    assert "all training rows" in middle["default_basis"]
    assert (middle["unknown"], other["unknown"], other["missing"]) == (
        [{"column": "tier", "value": "mid"}],
        [{"column": "level", "value": "1"}],
        ["tier"],
    )
    strict = api.post(f"/v1/rulesets/{result['ruleset_id']}/predict", json={"rows": [{"tier": "mid"}], "strict": True})
    assert "tier=mid" in problem(strict, 422, "unknown_values")


def test_old_and_new_measures_stand_side_by_side(api):
    mined = api.run("apriori", api.upload(repeat("a b", 3, "c", 3)), min_count=1)

    def on(lists):
        return by_text(api.output(api.run("evaluate", api.upload(lists), ruleset_id=mined["ruleset_id"])))["a => b"]

    rule = on(repeat("b a", 1, "a", 3, "b", 1, "d", 1))
    assert [(rule[when]["confidence"], rule[when]["lift"]) for when in ("old", "new")] == [(1, 2), (0.25, 0.75)]
    assert on([["b"]])["new"]["confidence"] is None
    assert api.output(api.run("predict", api.upload([["a"], ["c"]]), ruleset_id=mined["ruleset_id"])) == [
        {"row": 1, "items": ["b"], "scores": [1], "rules": [1]},
        {"row": 2, "items": [], "scores": [], "rules": []},
    ]


def test_an_item_that_adds_nothing_passes_only_under_min(local):
    dataset = local.upload(repeat("a b y", 9, "a b", 1, "a y", 9, "a", 1, "b y", 1, "b", 9, "z", 70))
    options = {"correction": "none", "max_antecedent_length": 2, "consequent_items": ["y"]}
    lenient, sound = (
        by_text(local.rules(local.run("significant", dataset, combine=c, **options))) for c in ("min", "max")
    )
    assert lenient["a, b => y"]["p_value"] == pytest.approx(0.00055, rel=0.01)
    assert "a, b => y" not in sound and "a => y" in sound


def test_order_lines_with_a_class_give_class_rules_and_a_classifier(local):
    baskets = [
        "F Bread Milk",
        "M Bread Diaper Beer Eggs",
        "M Milk Diaper Beer Coke",
        "M Bread Milk Diaper Beer",
        "F Bread Milk Diaper Coke",
    ]
    lines = [f"t{n},{item},{basket[0]}" for n, basket in enumerate(baskets) for item in basket.split()[1:]]
    dataset = local.upload("\n".join(["tid,item,gender", *lines]), basket_column="tid", item_column="item")
    rules = by_text(local.rules(local.run("apriori", dataset, min_support=0.6, target="gender", drop_redundant=False)))
    assert [rules["Beer, Diaper => gender=M"]["measures"][name] for name in ("support", "confidence")] == [0.6, 1]
    result = local.run("train", dataset, target="gender", method="cba")
    assert [p["label"] for p in local.predict(result, ["Beer", "Diaper"], ["Bread", "Milk"])] == ["M", "F"]
    output = local.output(local.run("predict", dataset, ruleset_id=result["ruleset_id"]))
    assert [(row["id"], row["label"]) for row in output] == [(f"t{n}", basket[0]) for n, basket in enumerate(baskets)]
    problem(local.submit("train", dataset, target="item"), 422, "varies_within_baskets")


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({}, "invalid_parameter"),
        ({"target": "absent"}, "unknown_column"),
        ({"target": "same"}, "single_class"),
        ({"target": "amount"}, "continuous_target"),
        ({"target": "name"}, "id_target"),
        ({"target": "y", "positive_class": "maybe"}, "invalid_parameter"),
        ({"target": "y", "folds": 30}, "invalid_parameter"),
        ({"target": "y", "method": "cba", "options": {"alpha": 0.1}}, "invalid_parameter"),
        ({"target": "y", "method": "cba", "objective": "balanced"}, "invalid_parameter"),
    ],
)
def test_an_unusable_target_or_option_is_refused_at_submission(local, params, code):
    dataset = local.upload([{"name": f"n{i}", "amount": i * 1.5, "same": "k", "y": "ab"[i % 2]} for i in range(40)])
    problem(local.submit("train", dataset, **params), 422, code)


def test_ids_copies_of_the_target_and_rows_with_no_label_are_reported(local):
    rows = [{"id": i, "copy": ["no", "yes"][i % 2], "noise": i % 3, "y": i % 2 if i < 58 else None} for i in range(60)]
    result = local.run("train", local.upload(rows), target="y", method="cba")
    found = warnings(result)
    assert (found["id_columns"]["examples"], found["target_leak"]["examples"]) == (["id"], ["copy"])
    assert (found["unlabelled_rows"]["count"], result["n_rows"]) == (2, 58)
    problem(
        local.submit("predict", local.upload("noise,z\n1,a\n"), ruleset_id=result["ruleset_id"]), 422, "missing_columns"
    )


def test_a_prediction_is_the_same_alone_in_a_batch_in_a_job_and_after_a_restart(tmp_path):
    rows = list(csv.DictReader(io.StringIO(customers_csv(150))))
    with Deployment(tmp_path) as deployment:
        api = deployment.api
        dataset = api.upload(customers_csv(150))
        results = [api.run("train", dataset, target="churned", method=method) for method in ("cba", "significant")]
        batches = [api.predict(result, *rows) for result in results]
        for result, batch in zip(results, batches, strict=True):
            typed = [row | {"months": float(row["months"]), "calls": int(row["calls"])} for row in rows[:30]]
            assert [api.predict(result, row)[0] for row in typed] == batch[:30]
            output = api.output(api.run("predict", dataset, ruleset_id=result["ruleset_id"]))
            assert [(o["label"], o["scores"], o["rules"]) for o in output] == [
                (p["label"], p["scores"], [rule["rank"] for rule in p["rules"]]) for p in batch
            ]
        deployment.server.stop()
        deployment.server.start()
        deployment.wait()
        assert [api.predict(result, *rows) for result in results] == batches


def test_public_tables_end_to_end(api, shared):
    trained = api.run("train", api.upload(shared / "data/tables/monk1-train.csv"), target="class", method="cba")
    test = api.upload(shared / "data/tables/monk1-test.csv")
    assert api.run("evaluate", test, ruleset_id=trained["ruleset_id"])["evaluation"]["confusion_matrix"] == [
        [216, 0],
        [0, 216],
    ]
    titanic = api.run(
        "train", api.upload(shared / "data/real/titanic.csv"), target="survived", method="significant", folds=3
    )
    assert (warnings(titanic)["target_leak"]["examples"], titanic["evaluation"]["accuracy"]) == (["alive"], 1)
