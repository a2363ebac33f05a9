"""PMML in two outside scorers, against the predictions and recommendations that the service gives."""

import json
import random

import pytest
from lxml import etree

from core.data.conditions import Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature
from core.errors import InvalidInput
from core.jobs.examples import customers_csv, orders_csv
from core.rules.predict import Predictor
from core.rules.recommend import Recommending, recommend
from tests.rules.decision_lists import decision_list
from tests.rules.scorecards import random_row, random_scorecard, scorecard_of
from tests.rules.support import exported, ruleset_of
from tests.servers import program
from tests.support import read, run

SPACES = ["", "", "", " ", "\t", "\r\n", "\u00a0", "\u3000 ", "\ufeff"]
NO_VALUES = [None, "", " ", "(missing)", "(MISSING)", "N/A", "n/a", "NaN", "NULL", "?", "-", "\\N"]
NUMBERS = [
    "0",
    "-0",
    "-0.0",
    "1",
    "1.0",
    "true",
    "TRUE",
    "False",
    "12",
    "12.",
    "+12",
    "012",
    "12-",
    "(12)",
    "−12",
    "-$12",
    "$12",
    "$ 12",
    "12 €",
    "12%",
    "$12%",
    "−1e−5",
    ".5",
    ",5",
    "1,5",
    "1.5",
    "1.200",
    "1,200",
    "1.200,5",
    "1,200.5",
    "1'200",
    "1 200",
    "12,34,567",
    "1,2,3",
    "1e3",
    "1E+3",
    "e5",
    "--12",
    "1e999",
    "-1e999",
    "1e-999",
    "Infinity",
    "inf",
    "1_000",
    "0x10",
    "12d",
    "12f",
    "1 2",
    "many",
    "1500 - 2000",
    "12345678901234567890",
]
CATEGORIES = [
    "tea",
    "Tea",
    "TEA",
    "café",
    "CAFÉ",
    "true",
    "True",
    "TRUE",
    "false",
    "FALSE",
    "501",
    "501.0",
    "501.00",
    "0042",
    "42",
    "42.0",
    "0042.0",
    "<a&b>",
    "new",
]


@pytest.fixture(scope="module")
def jpmml():
    """A function that scores rows with a document. The JVM is a process of its own."""
    program("java")
    package = pytest.importorskip("jpmml_evaluator", reason="jpmml-evaluator is not installed")
    backend = package.make_backend("py4j")

    def score(document, rows):
        evaluator = package.make_evaluator(document, backend=backend).verify()
        if b"<AssociationModel" in document:
            return [score_basket(evaluator, row) for row in rows]
        return [evaluator.evaluate(dict(row)) for row in rows]

    def score_basket(evaluator, row):
        """The Python wrapper passes on no lists, so the Java evaluator is called as a Java program would."""
        arguments = backend.newObject("java.util.HashMap")
        arguments["transaction"] = row["transaction"]
        arguments["item"] = backend.newObject("java.util.ArrayList")
        for item in row["item"]:
            arguments["item"].add(item)
        return evaluator.javaEvaluator.evaluate(arguments)

    yield score
    backend.destroyGateway()


@pytest.fixture(scope="module")
def pypmml():
    program("java")
    package = pytest.importorskip("pypmml", reason="pypmml is not installed")

    def score(document, rows):
        return json.loads(package.Model.fromString(document.decode()).predict(json.dumps(rows)))

    return score


def dirty_rows(texts):
    """Each text as it is and between spaces, and random strings of the characters that numbers have."""
    rng = random.Random(1)
    cells = [*NO_VALUES, *texts]
    cells += [rng.choice(SPACES) + cell + rng.choice(SPACES) for cell in cells if cell is not None]
    cells += ["".join(rng.choices("0011225.,-+e$%() ", k=rng.randint(1, 6))) for _ in range(80)]
    return [{"x": cell} for cell in cells]


def numbers(decimal_mark):
    conditions = [IsMissing("x"), *(Equals("x", str(number), number) for number in (0.0, 1.0, 12.0, -12.0, 1200.0))]
    conditions += [InInterval("x", 1.0, 1.2), InInterval("x", 1.2, 100.0), InInterval("x", 100.0, 1200.5)]
    conditions += [InInterval("x", -float("inf"), 1.0), NotEquals("x", "0", 0.0)]
    return decision_list(Feature("x", "numeric", decimal_mark), conditions), dirty_rows(NUMBERS)


def categories(values, fold_case=False):
    conditions = [IsMissing("x"), *(Equals("x", value) for value in values[1:]), NotEquals("x", values[0])]
    return decision_list(Feature("x", "nominal", values=values), conditions, fold_case), dirty_rows(CATEGORIES)


def sets():
    groups = [("501.0", "Café", "a b", "x, <y>"), ("True", 'say "no"', "z\\"), ("0042", "]]>")]
    values = [value for group in groups for value in group]
    ruleset = decision_list(Feature("x", "nominal", values=[*values, "tea"]), [InSet("x", group) for group in groups])
    return ruleset, dirty_rows([*CATEGORIES, *values, "a", "b"])


CASES = {
    "sets": sets,
    "decimal point": lambda: numbers("."),
    "decimal comma": lambda: numbers(","),
    "categories": lambda: categories(["false", "Tea", "tea", "True", "501.0", "0042", "42", "<a&b>", "N/A"]),
    "fold_case": lambda: categories(["false", "Tea", "Café", "501"], fold_case=True),
    "two spellings": lambda: categories(["tea", "true", "True", "501", "501.0", "(missing)"]),
}


def labels(ruleset, rows):
    return [prediction["label"] for prediction in Predictor(ruleset).predict_rows(rows)]


def check_labels(ruleset, rows, jpmml, pypmml):
    document = exported(ruleset, "pmml")
    target = ruleset.info.target
    expected = labels(ruleset, rows)
    for score, output in ((jpmml, target), (pypmml, f"predicted_{target}")):
        results = zip(rows, expected, score(document, rows), strict=True)
        differences = [(row, label, found[output]) for row, label, found in results if found[output] != label]
        assert not differences, f"{output}: {differences}"


@pytest.mark.parametrize("case", CASES)
def test_scorers_read_dirty_cells_as_predict_does(jpmml, pypmml, case):
    ruleset, rows = CASES[case]()
    assert set(labels(ruleset, rows)) == set(ruleset.info.classes)  # Every rule decides some row, as does the default.
    check_labels(ruleset, rows, jpmml, pypmml)


@pytest.mark.parametrize("case", ["decimal point", "categories"])
def test_scorers_take_numbers_and_booleans_that_are_not_text(jpmml, pypmml, case):
    ruleset, _ = CASES[case]()
    rows = [{"x": cell} for cell in (0, 12, -12.0, 1.1, 501, 501.0, 1200.25, 1e-7, 1e30, True, False)]
    check_labels(ruleset, rows, jpmml, pypmml)


def test_a_trained_classifier_scores_though_a_column_is_named_like_a_derived_field(jpmml, pypmml):
    dataset, _ = read(customers_csv(200).replace("calls", "value(months)"), fold_case=True)
    ruleset = run("train", dataset, target="churned", method="cba").ruleset
    rows = [
        {"plan": plan, "months": months, "value(months)": calls, "region": "East"}
        for plan in ("MONTHLY ", "yearly", None)
        for months in ("3", "40", "N/A")
        for calls in ("0", "9", "many")
    ]
    assert set(labels(ruleset, rows)) == {"no", "yes"}
    check_labels(ruleset, rows, jpmml, pypmml)


@pytest.mark.parametrize(("classes", "has_shares"), [("ab", True), ("abc", True), ("ab", False)])
def test_scorers_give_a_scorecards_labels_and_probabilities(jpmml, pypmml, classes, has_shares):
    rng = random.Random(3)
    ruleset = random_scorecard(rng, classes, has_shares)
    rows = [random_row(rng) for _ in range(60)]
    predictions = Predictor(ruleset).predict_rows(rows)
    assert {prediction["label"] for prediction in predictions} == set(classes)
    for score in (jpmml, pypmml):
        for row, found, prediction in zip(rows, score(exported(ruleset, "pmml"), rows), predictions, strict=True):
            assert found["predicted_class"] == prediction["label"], row
            scores = {name: found[f"probability({name})"] for name in classes}
            assert scores == pytest.approx(prediction["scores"], rel=1e-12, abs=0), row


def test_a_scorecards_tie_goes_to_the_same_class_as_in_a_prediction(jpmml):
    rules = [([InInterval("x", 0, 5)], [0, 1], {"x": 0.5})]
    ruleset = scorecard_of([Feature("x", "numeric")], rules, intercepts=[0, 0], offsets=[0.5, 0])
    rows = [{"x": "9"}, {"x": None}, {"x": "3"}]
    assert [found["class"] for found in jpmml(exported(ruleset, "pmml"), rows)] == labels(ruleset, rows) == list("aab")


def test_a_classifier_with_no_rules_gives_its_default(jpmml):
    ruleset = decision_list(Feature("x", "numeric"), [])
    assert jpmml(exported(ruleset, "pmml"), [{}])[0]["class"] == "default"


def shop_rules(**params):
    dataset, _ = read(orders_csv(200), basket_column="order", item_column="product")
    return run("apriori", dataset, min_confidence=0.3, **params).ruleset


def as_transactions(baskets):
    return [{"transaction": str(number), "item": basket} for number, basket in enumerate(baskets)]


@pytest.mark.parametrize("max_consequent_length", [1, 2])
def test_jpmml_recommends_what_the_service_does(jpmml, max_consequent_length):
    ruleset = shop_rules(min_support=0.04, max_consequent_length=max_consequent_length)
    rng = random.Random(2)
    baskets = [rng.sample([*ruleset.vocabulary.names, "unknown"], rng.randint(1, 5)) for _ in range(25)]
    results = recommend(ruleset, baskets, Recommending(limit=100))
    scored = jpmml(exported(ruleset, "pmml"), as_transactions(baskets))
    assert any(len(result["items"]) > 1 for result in results)
    for basket, result, found in zip(baskets, results, scored, strict=True):
        items = [item for consequent in found["recommendations"] for item in consequent if item not in basket]
        assert list(dict.fromkeys(items)) == [entry["item"] for entry in result["items"]]
        if result["items"]:
            best = result["items"][0]
            assert list(found["recommendation_1"]) == best["rule"]["consequent"]
            assert found["confidence_1"] == best["score"]
            assert found["rule_1"] == str(best["rule"]["rank"])
        else:
            assert found["recommendation_1"] is None


def test_an_association_model_with_no_rules_recommends_nothing(jpmml):
    [found] = jpmml(exported(shop_rules(min_support=1), "pmml"), as_transactions([["tea"]]))
    assert found["recommendation_1"] is None


def test_an_association_model_refuses_to_lose_fold_case():
    words, _ = read([["Tea", "jam"], ["tea", "JAM"]], fold_case=True)
    with pytest.raises(InvalidInput, match="fold_case"):
        exported(run("apriori", words, min_count=1).ruleset, "pmml")
    codes, _ = read([["501", "502"]], fold_case=True)
    assert b"<AssociationRule" in exported(run("apriori", codes, min_count=1).ruleset, "pmml")


def test_the_documents_follow_the_schema(shared):
    schema = etree.XMLSchema(file=str(shared / "data/real/pmml-4-4.xsd"))
    classifiers = [make()[0] for make in CASES.values()]
    classifiers.append(random_scorecard(random.Random(1), "ab"))
    never_seen = ruleset_of([("a", "b", 0)], antecedent_count=[0])
    for ruleset in [*classifiers, decision_list(Feature("x", "numeric"), []), shop_rules(min_support=0.1), never_seen]:
        schema.assertValid(etree.fromstring(exported(ruleset, "pmml")))
