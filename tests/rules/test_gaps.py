"""Unknown values and reasons, against a scorer that reads one rule and one value at a time."""

import csv
import io
import json
import math
import random
from itertools import compress

import numpy as np
import polars as pl
import pytest

import core
from core.data.conditions import InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature, Item, bin_item, missing_item, product_item, set_item, value_item
from core.data.ragged import Ragged
from core.data.table import Column
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput
from core.exports.tables import TABLE_FORMATS
from core.rules.decision import GRID, Classifier, quantise
from core.rules.predict import Predictor
from core.rules.ruleset import Rules, RuleSet, RuleSetInfo
from core.rules.sentences import item_in_words
from core.rules.storage import ITEM_SCHEMA, vocabulary_sections
from tests.rules.support import exported
from tests.support import WEATHER, read, run

CATEGORIES = {"job": ["clerk", "driver, heavy", "nurse"], "city": ["Oslo", "Rome"]}
COLUMNS = ["job", "age", "income", "city"]
ABSENT = object()


def column_of(name, categories=None):
    column_type = "nominal" if categories else "numeric"
    return Column(name, column_type, np.empty(0, np.int32), pl.Series(categories or [], dtype=pl.String))


JOB = column_of("job", CATEGORIES["job"])
CITY = column_of("city", CATEGORIES["city"])
AGE = column_of("age")
INCOME = column_of("income")
ITEMS_BY_COLUMN = [
    [set_item(JOB, [1, 0]), value_item(JOB, 2), value_item(JOB, 0, negated=True), missing_item(JOB)],
    [bin_item(AGE, 30, 45), bin_item(AGE, -math.inf, 40), bin_item(AGE, 50, math.inf)],
    [bin_item(INCOME, 20, math.inf), missing_item(INCOME)],
    [value_item(CITY, 0), value_item(CITY, 1)],
]


def card_of(antecedents, weights, if_unknown, classes=("fraud", "honest")):
    """Make a scorecard whose rules each hold for 200 of 1,000 rows, 28 of them among the 60 of the first class."""
    target = column_of("verdict", list(classes))
    class_items = [value_item(target, code) for code in range(len(classes))]
    items = sorted({item for antecedent in antecedents for item in antecedent}, key=lambda item: item.name)
    items += class_items
    features = [Feature(name, "nominal", values=values) for name, values in CATEGORIES.items()]
    features += [Feature("age", "numeric"), Feature("income", "numeric")]
    features += [Feature("verdict", "nominal", values=list(classes))]
    vocabulary = Vocabulary(items, features)

    n_rules = len(antecedents)
    counts = {"count": 28, "antecedent_count": 200, "consequent_count": 60}
    rules = Rules(
        Ragged.from_lists([sorted(map(items.index, antecedent)) for antecedent in antecedents]),
        Ragged.from_lists([[items.index(class_items[0])]] * n_rules),
        {name: np.full(n_rules, count) for name, count in counts.items()} | {"weights": quantise(weights)},
    )
    even = [1 / len(classes)] * len(classes)
    classifier = Classifier(
        method="scorecard",
        procedure="sum",
        probabilities=True,
        positive_class=classes[0] if len(classes) == 2 else None,
        priors=even,
        intercepts=[0.0] * len(classes),
        if_unknown=if_unknown,
        default_class=classes[0],
        default_scores=even,
        default_basis="intercepts",
    )
    fields = {"kind": "train", "params": {}, "n_rows": 1000, "n_rules": n_rules, "classifier": classifier}
    return RuleSet.of(RuleSetInfo.of(vocabulary, "verdict", **fields), vocabulary, rules)


def random_card(seed, classes=("fraud", "honest")):
    rng = random.Random(seed)
    antecedents = [list(map(rng.choice, rng.sample(ITEMS_BY_COLUMN, rng.randint(1, 4)))) for _ in range(25)]
    weights = [[rng.gauss(0, 1) for _ in classes] for _ in antecedents]
    if_unknown = []
    for antecedent in antecedents:
        if_unknown.append({item.column: rng.choice([0.0, 1.0, rng.random(), rng.random()]) for item in antecedent})
    return card_of(antecedents, weights, if_unknown, classes)


def dirty_rows(seed, may_be_absent, n_rows=200):
    rng = random.Random(seed)
    clean = CATEGORIES | {"age": [20, 30, 35, 45, 60], "income": [10, 25.5]}
    dirty = [None, "", "pilot", ABSENT] if may_be_absent else [None, "", "pilot"]
    rows = []
    for _ in range(n_rows):
        row = {name: rng.choice(dirty if rng.random() < 0.3 else clean[name]) for name in COLUMNS}
        rows.append({name: value for name, value in row.items() if value is not ABSENT})
    return rows


def as_dataset(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", *rows[0]])
    writer.writeheader()
    writer.writerows({"id": number} | row for number, row in enumerate(rows))
    # As categories, the unreadable numbers reach the classifier as they are.
    return read(text.getvalue(), layout="table", categorical=list(rows[0]))[0]


def is_gap(row, name):
    return row.get(name) in (None, "", "pilot")


def holds(condition, row):
    """True or False, or None if that is not known."""
    if isinstance(condition, IsMissing):
        return row[condition.column] in (None, "") if condition.column in row else None
    if is_gap(row, condition.column):
        return None
    value = row[condition.column]
    if isinstance(condition, InInterval):
        return condition.low < value <= condition.high
    if isinstance(condition, NotEquals):
        return value != condition.text
    return value in (getattr(condition, "texts", None) or [condition.text])


def slow_contributions(card, row):
    """The weights that each rule adds, by its rank."""
    rules = card.chunk(0)
    contributions = {}
    for position, item_ids in enumerate(rules.antecedents.to_lists()):
        items = [card.vocabulary.items[item_id] for item_id in item_ids]
        answers = {item.column: holds(item.condition, row) for item in items}
        shares = card.info.classifier.if_unknown[position]
        share = math.prod(shares[name] for name in sorted(answers) if answers[name] is None)
        if False not in answers.values() and share > 0:
            weights = rules.columns["weights"][position].tolist()
            contributions[position + 1] = [round(weight * share * GRID) / GRID for weight in weights]
    return contributions


def assert_agrees_with_slow_scorer(card, row, ranks, scores):
    contributions = slow_contributions(card, row)
    assert ranks == list(contributions)
    odds = [math.exp(sum(weights[label] for weights in contributions.values())) for label in range(len(scores))]
    assert scores == pytest.approx([one / sum(odds) for one in odds], rel=1e-12)


def output_of(card, dataset, **params):
    outcome = run("predict", dataset, ruleset=card, ruleset_id="card", **params)
    return pl.concat(outcome.output), outcome.result.warnings


@pytest.mark.parametrize("classes", [("fraud", "honest"), ("a", "b", "c")])
@pytest.mark.parametrize("seed", range(3))
def test_rows_with_gaps_are_scored_as_the_slow_scorer_does(seed, classes):
    card = random_card(seed, classes)
    rows = dirty_rows(seed, may_be_absent=True)
    loaded = core.load_ruleset(exported(card, "rulemine"))
    predictions = loaded.predict(rows)
    assert any(prediction["rules"] for prediction in predictions)
    assert predictions[:30] == [loaded.predict([row])[0] for row in rows[:30]]
    for row, prediction in zip(rows, predictions, strict=True):
        ranks = [rule["rank"] for rule in prediction["rules"]]
        assert_agrees_with_slow_scorer(card, row, ranks, list(prediction["scores"].values()))
        assert prediction["default"] == (not ranks)


def test_a_data_set_is_scored_as_the_slow_scorer_does_in_batches_with_and_without_gaps(monkeypatch):
    monkeypatch.setattr("core.rules.predict._MAX_BATCH_SIZE", 1)
    card = random_card(4)
    rows = dirty_rows(4, may_be_absent=False)
    decisions = Predictor(card).decide_dataset(as_dataset(rows))
    assert 0 < (decisions.shares < 1).sum() < len(decisions.rules.values) == len(decisions.shares)
    for row, rules, scores in zip(rows, decisions.rules.to_lists(), decisions.scores.tolist(), strict=True):
        assert_agrees_with_slow_scorer(card, row, [rule + 1 for rule in rules], scores)


def test_without_if_unknown_an_unknown_value_meets_no_condition():
    card = card_of([[bin_item(AGE, 30, 45)]], [[1, 0]], if_unknown=None)
    (prediction,) = Predictor(card).predict_rows([{"age": None}])
    assert prediction["default"]
    assert prediction["scores"] == {"fraud": 0.5, "honest": 0.5}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"if_unknown": []}, "an entry for each rule"),
        ({"if_unknown": [{}]}, "own columns"),
        ({"if_unknown": [{"age": 0.5, "job": 0.5}]}, "own columns"),
        ({"if_unknown": [{"age": 1.5}]}, "out of range"),
        ({"probabilities": False}, "no probabilities"),
    ],
)
def test_an_import_refuses_shares_that_do_not_fit_the_rules(changes, fault):
    card = card_of([[bin_item(AGE, 30, 45)]], [[1, 0]], [{"age": 0.5}])
    info = card.info.model_copy(update={"classifier": card.info.classifier.model_copy(update=changes)})
    with pytest.raises(InvalidInput, match=fault):
        core.load_ruleset(exported(RuleSet.of(info, card.vocabulary, card.chunk(0)), "rulemine"))


@pytest.mark.parametrize("classes", [("fraud", "honest"), ("a", "b", "c")])
def test_the_reasons_are_the_three_rules_with_the_most_points(classes):
    card = random_card(5, classes)
    rows = dirty_rows(5, may_be_absent=True)
    predictions = Predictor(card).predict_rows(rows)
    assert any(len(prediction["rules"]) > 3 for prediction in predictions)
    for row, prediction in zip(rows, predictions, strict=True):
        label = 0 if len(classes) == 2 else classes.index(prediction["label"])
        points = {}
        for rank, weights in slow_contributions(card, row).items():
            points[rank] = weights[label] - np.mean(np.delete(weights, label))
        strongest = sorted(points, key=lambda rank: -abs(points[rank]))[:3]
        assert [reason["rank"] for reason in prediction["reasons"]] == strongest
        for reason in prediction["reasons"]:
            assert reason["points"] == pytest.approx(points[reason["rank"]], abs=1e-6)
        assert set(prediction["gaps"]) == {name for name in COLUMNS if is_gap(row, name)}


def test_a_reason_is_a_sentence_and_says_when_its_rule_counted_in_part():
    antecedent = [bin_item(AGE, 30, 45), set_item(JOB, [0, 1])]
    card = card_of([antecedent], [[2, 0]], [{"age": 0.25, "job": 0.5}])
    rows = [{"age": 40, "job": "clerk"}, {"age": None, "job": "clerk"}, {}, {"age": None, "job": "nurse"}]
    full, one_gap, two_gaps, failed = (prediction["reasons"] for prediction in Predictor(card).predict_rows(rows))
    text = (
        'age is over 30 and at most 45 and job is clerk or "driver, heavy": '
        "verdict was fraud in 14% of these 200 training rows, against 6% of all."
    )
    assert full == [{"rank": 1, "text": text, "points": 2, "rate": 0.14, "share": 1}]
    partial_text = f"age is unknown, so this rule counts for 25% of its points. If {text}"
    assert one_gap == [{"rank": 1, "text": partial_text, "points": 0.5, "rate": 0.14, "share": 0.25}]
    assert two_gaps[0]["text"].startswith("age and job are unknown, so this rule counts for 12% of")
    assert failed == []


def test_dates_and_products_are_put_into_words():
    day = 86400
    dates = bin_item(column_of("filed"), day, 2 * day)
    assert item_in_words(dates, is_date=True) == "filed is after 1970-01-02 and no later than 1970-01-03"
    assert item_in_words(product_item("85123A", "Lantern"), is_date=False) == "the basket has Lantern (85123A)"


def assert_job_agrees_with_rows(card, rows):
    output, _ = output_of(card, as_dataset(rows))
    predictions = Predictor(card).predict_rows(rows)
    for name in ("label", "scores", "default", "gaps", "reasons"):
        assert output[name].to_list() == [prediction[name] for prediction in predictions]
    return predictions


@pytest.mark.parametrize("classes", [("fraud", "honest"), ("a", "b", "c")])
def test_the_job_gives_the_gaps_and_reasons_that_single_rows_get(classes, monkeypatch):
    monkeypatch.setattr("core.jobs.predict.CHUNK_RECORDS", 64)
    predictions = assert_job_agrees_with_rows(random_card(6, classes), dirty_rows(6, may_be_absent=False))
    assert any(reason["share"] < 1 for prediction in predictions for reason in prediction["reasons"])


@pytest.mark.parametrize("method", ["cba", "cmar", "arc_pan", "rcbt"])
def test_other_methods_give_reasons_whose_rates_are_those_of_the_training_rows(method):
    rows = list(csv.DictReader(io.StringIO(WEATHER)))
    ruleset = run("train", read(WEATHER)[0], target="play", method=method).ruleset
    positive_class = ruleset.info.classifier.positive_class
    predictions = assert_job_agrees_with_rows(ruleset, [*rows, rows[0] | {"outlook": None}])
    assert predictions[-1]["gaps"] == ["outlook"]
    assert any(prediction["reasons"] for prediction in predictions)

    baskets = ruleset.vocabulary.encode(read(WEATHER)[0]).items.to_lists()
    for prediction in predictions:
        rules = {rule["rank"]: rule for rule in prediction["rules"]}
        for reason in prediction["reasons"]:
            antecedent = set(ruleset.chunk(0).antecedents.at(reason["rank"] - 1))
            is_negated = rules[reason["rank"]].get("antecedent_negated", False)
            fires = [antecedent.issubset(basket) != is_negated for basket in baskets]
            hits = [row["play"] == positive_class for row in compress(rows, fires)]
            assert reason["rate"] == pytest.approx(np.mean(hits))
            assert reason["text"].startswith(("It is not true", "Not all")) == is_negated


@pytest.mark.parametrize("file_format", TABLE_FORMATS)
def test_each_format_holds_the_reasons_even_after_a_chunk_without_any(file_format, monkeypatch):
    monkeypatch.setattr("core.jobs.predict.CHUNK_RECORDS", 1)
    card = card_of([[bin_item(AGE, 30, 45)]], [[1, 0]], [{"age": 0.5}])
    rows = [{"age": 20}, {"age": None}, {"age": 40}]
    frames = run("predict", as_dataset(rows), ruleset=card, ruleset_id="card").output
    readers = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
    table = readers[file_format](b"".join(TABLE_FORMATS[file_format].write(frames)))
    for name in ("gaps", "reasons"):
        found = [json.loads(cell) for cell in table[name]] if file_format == "csv" else table[name].to_list()
        assert found == [prediction[name] for prediction in Predictor(card).predict_rows(rows)]


def test_the_job_takes_an_absent_column_as_a_gap_and_warns():
    card = random_card(7)
    rows = [{"job": "clerk", "age": 35, "city": "Rome"}, {"job": "nurse", "age": 60, "city": "Oslo"}]
    output, warnings = output_of(card, as_dataset(rows), id_column="id")
    assert [(warning.code, warning.examples) for warning in warnings] == [("missing_columns", ["income"])]
    assert output["gaps"].to_list() == [["income"], ["income"]]
    assert output["scores"].to_list() == [prediction["scores"] for prediction in Predictor(card).predict_rows(rows)]


@pytest.mark.parametrize(
    "row", [{"job": "clerk", "age": 35, "city": "Rome", "incme": 10}, {"job": "clerk", "age": 35}], ids=str
)
def test_the_job_refuses_a_file_with_a_misspelt_column_or_too_few(row):
    with pytest.raises(InvalidInput, match="'income'"):
        output_of(random_card(7), as_dataset([row]), id_column="id")


@pytest.mark.parametrize("typed", ['job in {clerk, "driver, heavy"}', 'JOB IN{"driver, heavy",clerk }'])
def test_a_set_is_found_however_it_is_typed(typed):
    card = card_of([[set_item(JOB, [1, 0])]], [[1, 0]], if_unknown=None)
    assert card.vocabulary.names[0] == 'job in {clerk, "driver, heavy"}'
    assert card.vocabulary.resolve(typed) == [0]
    assert card.vocabulary.resolve("job in {clerk, driver, heavy}") == []


def test_only_a_rule_set_with_a_set_stores_a_column_for_sets():
    without_sets = card_of([[value_item(JOB, 0)]], [[1, 0]], if_unknown=None)
    assert pl.read_parquet(vocabulary_sections(without_sets.vocabulary)["items"]).schema == ITEM_SCHEMA


@pytest.mark.parametrize(
    ("condition", "fault"),
    [
        (InSet("job", ("clerk",)), "fewer than two"),
        (InSet("job", ("nurse", "clerk")), "not in order"),
        (InSet("job", ("clerk", "pilot")), "none of its"),
        (InSet("age", ("30", "40")), "has a set"),
    ],
)
def test_an_import_refuses_a_malformed_set(condition, fault):
    card = card_of([[Item("set", condition)]], [[1, 0]], if_unknown=None)
    with pytest.raises(InvalidInput, match=fault):
        core.load_ruleset(exported(card, "rulemine"))


def test_an_import_refuses_rules_whose_sentences_would_fill_the_memory(monkeypatch):
    file = exported(random_card(0), "rulemine")
    monkeypatch.setattr("core.rules.import_check._MAX_SENTENCE_CHARACTERS", 1000)
    with pytest.raises(InvalidInput, match="expands too far"):
        core.load_ruleset(file)
